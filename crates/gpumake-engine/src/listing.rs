//! Shows that many names are absent from a folder by reading it once.
//!
//! A compile that uses Thrust depends on some 5,000 absent paths, nearly all in a dozen folders.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};

use crate::unix::paths;

/// Below this many questions about a folder, asking for each path is quicker.
const WORTH_READING: usize = 8;

/// So it is in a folder with more entries than this.
const MOST_ENTRIES: usize = 2000;

#[derive(Default)]
pub(crate) struct Listings<'a>(HashMap<&'a OsStr, Listing>);

#[derive(Default)]
struct Listing {
    questions: usize,
    /// In lower case, since a file system may ignore it.
    names: Option<HashSet<OsString>>,
}

impl<'a> Listings<'a> {
    /// Whether nothing is at `path` for sure. If not, the file system must be asked.
    pub(crate) fn lacks(&mut self, path: &'a OsStr) -> bool {
        let Some((folder, name)) = paths::split(path) else {
            return false;
        };
        let listing = self.0.entry(folder).or_default();
        listing.questions += 1;
        if listing.questions == WORTH_READING {
            listing.names = names_in(folder);
        }
        let lacks = |names: &HashSet<_>| !names.contains(&name.to_ascii_lowercase());
        name.is_ascii() && listing.names.as_ref().is_some_and(lacks)
    }
}

fn names_in(folder: &OsStr) -> Option<HashSet<OsString>> {
    let mut entries = std::fs::read_dir(folder).ok()?;
    let names = (entries.by_ref().take(MOST_ENTRIES))
        .map(|entry| Some(entry.ok()?.file_name().to_ascii_lowercase()))
        .collect::<Option<_>>()?;
    entries.next().is_none().then_some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_sure_only_of_names_that_no_entry_could_answer_to() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("Here.h"), "").unwrap();
        std::os::unix::fs::symlink("nowhere", folder.path().join("link.h")).unwrap();
        let paths = ["gone.h", "Here.h", "here.H", "link.h", "é.h", "..", ".", ""];
        let paths = paths.map(|name| folder.path().join(name).into_os_string());
        let mut listings = Listings::default();
        assert!((1..WORTH_READING).all(|_| !listings.lacks(&paths[0])));
        let lacking = paths.each_ref().map(|path| listings.lacks(path));
        assert!(lacking[0]);
        assert_eq!(lacking[1..], [false; 7]);
    }
}
