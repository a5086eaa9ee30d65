//! Lets root build in another user's output folder, as `sudo gpumake install` and `bench` do.
//!
//! The process becomes that user before it reads the manifest. So it finds the user's cache and
//! toolkits, and everything that it or a compiler writes belongs to the user, even if it is killed.

#![allow(
    unsafe_code,
    reason = "the standard library sets a variable only unsafely"
)]

use std::ffi::CString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use nix::unistd::{self, Gid, Uid, User};

const ROOT: (Uid, Gid) = (Uid::from_raw(0), Gid::from_raw(0));

/// The user who builds, if root has become one.
#[derive(Default)]
pub(crate) struct Owner {
    ids: Option<(Uid, Gid)>,
    roots_groups: Vec<Gid>,
    /// What `HOME` was, if it has changed.
    pub(crate) roots_home: Option<PathBuf>,
}

impl Owner {
    /// Becomes the owner of `output_folder` if this process is root. No other thread may have
    /// started yet.
    pub(crate) fn become_if_root(output_folder: &Path) -> anyhow::Result<Self> {
        let Some((uid, folder_group)) = other_owner(output_folder) else {
            return Ok(Self::default());
        };
        let account = User::from_uid(uid).ok().flatten();
        let gid = account.as_ref().map_or(folder_group, |account| account.gid);
        let mut owner = Self {
            ids: Some((uid, gid)),
            roots_groups: unistd::getgroups()?,
            roots_home: None,
        };
        let home = std::env::home_dir();
        switch_to(uid, gid, account.as_ref()).with_context(|| {
            let folder = output_folder.display();
            format!("cannot build as user {uid}, who owns {folder}")
        })?;
        let found = home.as_ref().and_then(|home| home.metadata().ok());
        if let Some(account) = account
            && found.is_none_or(|home| home.uid() != uid.as_raw())
        {
            // SAFETY: the process has one thread, so nothing reads the environment meanwhile.
            unsafe { std::env::set_var("HOME", account.dir) };
            owner.roots_home = home;
        }
        Ok(owner)
    }

    /// Becomes root again, to run what was built. Other threads exist by now, so `HOME` cannot be
    /// set back: each program must be given [`Self::roots_home`].
    pub(crate) fn return_to_root(&self) -> nix::Result<()> {
        if self.ids.is_some() {
            unistd::setresuid(ROOT.0, ROOT.0, ROOT.0)?;
            unistd::setresgid(ROOT.1, ROOT.1, ROOT.1)?;
            unistd::setgroups(&self.roots_groups)?;
        }
        Ok(())
    }

    /// Runs `work` with root's access to files. Other threads stay the user's.
    pub(crate) fn as_root<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(owner) = self.ids else {
            return work();
        };
        let access_files_as = |(uid, gid)| (unistd::setfsuid(uid), unistd::setfsgid(gid));
        access_files_as(ROOT);
        let outcome = work();
        access_files_as(owner);
        outcome
    }
}

/// The owner of `folder`, if root should become that user. For a folder that does not exist yet,
/// only the user who called sudo counts: in a container, root often builds a tree that another id
/// owns, with tools that only root can read.
fn other_owner(folder: &Path) -> Option<(Uid, Gid)> {
    if !unistd::geteuid().is_root() {
        return None;
    }
    let nearest = folder.ancestors().find_map(|path| path.metadata().ok())?;
    let has_called_sudo = std::env::var("SUDO_UID").is_ok_and(|id| id.parse() == Ok(nearest.uid()));
    let ids = (Uid::from_raw(nearest.uid()), Gid::from_raw(nearest.gid()));
    (!ids.0.is_root() && (folder.exists() || has_called_sudo)).then_some(ids)
}

/// Root's ids remain as the saved ids, which the programs that this process starts do not inherit.
fn switch_to(uid: Uid, gid: Gid, account: Option<&User>) -> anyhow::Result<()> {
    match account {
        Some(account) => unistd::initgroups(&CString::new(&*account.name)?, gid)?,
        None => unistd::setgroups(&[gid])?,
    }
    unistd::setresgid(gid, gid, ROOT.1)?;
    Ok(unistd::setresuid(uid, uid, ROOT.0)?)
}
