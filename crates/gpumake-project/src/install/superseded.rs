//! Removes what an earlier installation of a library put in the library folder, and this one does
//! not: the other kind of library, which `-l` would prefer, and the files of other versions.
//!
//! A library's pkg-config file ends with a comment for each of its files, giving a digest or a
//! link's target. Only a file that still matches its comment is gpumake's to remove.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::Digest;

const LABEL: &str = "# installed: ";

/// One library's files in the library folder.
pub(super) struct LibraryFiles {
    pub(super) library: String,
    /// A link comes after its target.
    pub(super) names: Vec<String>,
}

impl LibraryFiles {
    /// The comments that describe the files as they are in `folder`.
    pub(super) fn record(&self, folder: &Path) -> io::Result<String> {
        let line = |name: &String| Ok(comment(folder, name)? + "\n");
        self.names.iter().map(line).collect()
    }

    /// Removes the files that `pkg_config_file` records, and that the library no longer has.
    pub(super) fn remove_superseded(
        &self,
        folder: &Path,
        pkg_config_file: &Path,
    ) -> io::Result<()> {
        let record = std::fs::read_to_string(pkg_config_file).unwrap_or_default();
        for line in record.lines() {
            let entry = line.strip_prefix(LABEL);
            let Some(name) = entry.and_then(|entry| entry.split(' ').next()) else {
                continue;
            };
            let is_superseded = !name.contains('/') && !self.has(name);
            let path = folder.join(name);
            // A link whose target has stayed serves a file that is not gpumake's.
            let is_in_use = path.is_symlink() && path.exists() && !self.leads_to_own(&path);
            if is_superseded && !is_in_use && comment(folder, name).is_ok_and(|now| now == line) {
                fs_err::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// A library of this name that is still in `folder`, and that `-l` can take for this one.
    pub(super) fn rival(&self, folder: &Path) -> Option<PathBuf> {
        let names = ["so", "a"].map(|kind| format!("lib{}.{kind}", self.library));
        let others = names.into_iter().filter(|name| !self.has(name));
        let mut paths = others.map(|name| folder.join(name));
        paths.find(|path| !self.names.is_empty() && path.exists())
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    fn leads_to_own(&self, link: &Path) -> bool {
        let target = link.read_link().unwrap_or_default();
        target.to_str().is_some_and(|name| self.has(name))
    }
}

fn comment(folder: &Path, name: &str) -> io::Result<String> {
    let path = folder.join(name);
    Ok(match path.read_link() {
        Ok(target) => format!("{LABEL}{name} -> {}", target.display()),
        Err(_) => format!("{LABEL}{name} {}", Digest::of_file(&path)?),
    })
}
