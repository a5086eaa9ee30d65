//! Installs libraries, headers and programs, with the files by which other builds find them.
//!
//! Every path that an installed file holds into the prefix is relative to that file, so the prefix
//! can be moved.

mod cmake;
mod cmake_properties;
mod files;
mod interface;
mod pkg_config;
mod superseded;

use std::path::{Component, Path, PathBuf};

use gpumake_engine::{Digest, Engine, Lock, copy_atomically, sys, write_atomically};
use gpumake_toolchain::{Notice, Notify};
use indexmap::IndexMap;

use files::Contents;

use crate::manifest::Mistake;
use crate::plan::Purpose;
use crate::project::folder_to_make;
use crate::{Configured, Error, Goals, Progress, Project, Summary};

/// Where to install.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The folder that gets `bin`, `include` and the library folder.
    pub prefix: PathBuf,
    /// The library folder's path below the prefix, such as `lib64`.
    pub libraries: PathBuf,
    /// A folder to put in front of the prefix, for packagers.
    pub staging_root: Option<PathBuf>,
}

/// A project that has been planned to be installed.
pub struct Installation<'a> {
    /// The project, as it is planned.
    pub configured: Configured<'a>,
    goals: Goals,
    root: PathBuf,
    /// The library folder, with `root` in front.
    libraries: PathBuf,
    /// Each file, by its path below the prefix.
    files: IndexMap<PathBuf, Contents>,
}

/// A finished build. It keeps its output folder locked until it is dropped.
pub struct Built {
    /// How its steps went.
    pub summary: Summary,
    _lock: Lock,
}

impl Project {
    /// Plans the build and the installation. Nothing is built or written.
    pub fn installation<'a>(
        &'a self,
        destination: &Destination,
        engine: &'a Engine,
        notify: Notify<'a>,
    ) -> Result<Installation<'a>, Error> {
        let locate = |mistake| self.locate(mistake);
        let prefix = folder_to_make(&destination.prefix)?;
        let libraries = library_folder(&destination.libraries, &prefix).map_err(locate)?;
        let configured = Configured::new(self, engine, notify, Purpose::Install(&libraries));
        let configured = configured.map_err(locate)?;
        let files = configured.installed_files(&libraries).map_err(locate)?;
        let goals = configured.goals_for(files.values().filter_map(|contents| match contents {
            Contents::Built { step, .. } | Contents::ImportLibrary { step } => Some(*step),
            Contents::Text(_) | Contents::PkgConfig(..) | Contents::Link(_) => None,
        }))?;
        let root = match &destination.staging_root {
            Some(staging) => staging.join(without_root(&prefix)),
            None => prefix,
        };
        Ok(Installation {
            configured,
            goals,
            libraries: root.join(libraries),
            root,
            files,
        })
    }
}

impl Installation<'_> {
    /// Builds what the installation needs. This writes nothing into the prefix.
    pub fn build(&self, keep_going: bool, progress: &dyn Progress) -> Result<Built, Error> {
        let build = self.configured.builder();
        let lock = build.lock(self.configured.notify)?;
        Ok(Built {
            summary: build.run(&lock, &self.goals.0, keep_going, progress)?,
            _lock: lock,
        })
    }

    /// Installs, unless a step failed, and gives the paths of the installed files. This writes
    /// nothing but the prefix.
    pub fn install(&self, built: &Built) -> Result<Vec<PathBuf>, Error> {
        if !built.summary.failed.is_empty() {
            return Ok(Vec::new());
        }
        for contents in self.files.values() {
            if let Contents::PkgConfig(_, library) = contents
                && library.is_of_dependency
            {
                (library.names.iter()).try_for_each(|name| self.check_is_replaceable(name))?;
            }
        }
        let files = self.files.iter();
        files
            .map(|(path, contents)| self.write(path, contents))
            .collect()
    }

    /// A dependency may also be installed by itself, with other options and with headers to match.
    fn check_is_replaceable(&self, library: &str) -> Result<(), Error> {
        let own = |path: &Path| self.files.get(path.strip_prefix(&self.root).ok()?);
        let (path, Configured { project, plan, .. }) =
            (self.libraries.join(library), &self.configured);
        let (Some(Contents::Built { step, .. }), Ok(present)) =
            (own(&path), Digest::of_file(&path))
        else {
            return Ok(());
        };
        if present == Digest::of_file(project.layout.root().join(plan.step(*step).output()))? {
            return Ok(());
        }
        let records = superseded::files_that_record(self.libraries.join("pkgconfig"), present);
        let (ours, others): (Vec<_>, Vec<_>) = records.partition(|it| own(it).is_some());
        if !ours.is_empty() && others.is_empty() {
            return Ok(());
        }
        let path = path.display();
        let message =
            format!("{path} belongs to another installation, and differs from this build's");
        let hint =
            "install into another prefix, or declare the installed library as the dependency";
        Err(project.locate(Mistake::of_machine(message).hint(hint)))
    }

    /// Files are replaced, never overwritten in place, so a running program keeps its old
    /// libraries. An unchanged file keeps its time, so that its users are not built again.
    fn write(&self, below_prefix: &Path, contents: &Contents) -> Result<PathBuf, Error> {
        let path = self.root.join(below_prefix);
        sys::files::make_public_folder(path.parent().unwrap_or(&self.root))?;
        let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
        let present = is_file.then(|| Digest::of_file(&path).ok()).flatten();
        let write_text = |text: &str| {
            if present != Some(Digest::of(text)) {
                write_atomically(&path, text)?;
            }
            sys::files::make_public(&path, false)
        };
        let copy = |built: &Path, executable: bool| {
            let built = self.configured.project.layout.root().join(built);
            // A script among a program's data stays one.
            let is_script = below_prefix.starts_with("bin")
                && sys::files::is_executable(&fs_err::metadata(&built)?);
            if present.is_none() || present != Some(Digest::of_file(&built)?) {
                copy_atomically(built, &path)?;
            }
            sys::files::make_public(&path, executable || is_script)
        };
        let plan = &self.configured.plan;
        match contents {
            Contents::Built { step, executable } => copy(plan.step(*step).output(), *executable)?,
            Contents::ImportLibrary { step } => copy(plan.step(*step).linked_file(), false)?,
            Contents::Text(text) => write_text(text)?,
            Contents::PkgConfig(text, files) => {
                files.remove_superseded(&self.libraries, &path)?;
                write_text(&(text.clone() + &files.record(&self.libraries)?))?;
                let is_foreign =
                    |file: &PathBuf| !self.files.keys().any(|it| self.root.join(it) == *file);
                if let Some(conflicting_file) =
                    files.conflicting_file(&self.libraries).filter(is_foreign)
                    && !files.is_of_dependency
                {
                    (self.configured.notify)(Notice::Warning(format!(
                        "`-l{}` can link {}, which gpumake has no record of installing\n\
                         hint: remove it if it is left from an earlier installation",
                        files.library,
                        conflicting_file.display()
                    )));
                }
            }
            Contents::Link(target) => sys::files::replace_link(&path, target.as_ref())?,
        }
        Ok(path)
    }
}

/// An absolute path without its drive and its first separator.
fn without_root(path: &Path) -> PathBuf {
    let is_root = |part: &Component<'_>| matches!(part, Component::Prefix(_) | Component::RootDir);
    path.components().skip_while(is_root).collect()
}

/// The name goes unquoted into a run path, a pkg-config file and CMake code, so few characters are
/// allowed.
fn library_folder(written: &Path, prefix: &Path) -> Result<PathBuf, Mistake> {
    let folder: PathBuf = written
        .strip_prefix(prefix)
        .unwrap_or(written)
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect();
    let is_plain = |part: Component<'_>| {
        let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte);
        matches!(part, Component::Normal(name) if name.as_encoded_bytes().iter().all(is_allowed))
    };
    if folder.components().next().is_some() && folder.components().all(is_plain) {
        return Ok(folder);
    }
    Err(Mistake::unlocated(format!(
        "`{}` cannot be the library folder",
        written.display()
    ))
    .hint("give a plain path below the prefix, such as lib64 or lib/x86_64-linux-gnu"))
}
