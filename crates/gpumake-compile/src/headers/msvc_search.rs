//! Where `cl`, or a clang that imitates it, may have looked for headers.
//!
//! They look for a quoted name beside every file that is open, not only beside the one that asks. So
//! each quoted name is looked for beside all files that were read.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use gpumake_engine::sys::paths;
use gpumake_engine::{Observer, Snapshot, search};

use super::scan::{HeaderName, IncludeScan};

/// What a call's runs of the preprocessor read, and where they could look.
pub(super) struct MsvcSearch<'a> {
    pub(super) include_folders: &'a [PathBuf],
    pub(super) before: &'a Snapshot,
    pub(super) files: &'a [&'a Path],
    /// Each file's folder and directives.
    pub(super) scans: &'a [(PathBuf, Arc<IncludeScan>)],
    /// The names that macros test for.
    pub(super) in_macros: &'a [HeaderName],
    /// Whether `#pragma include_alias` may have put another name in a directive's place.
    pub(super) has_aliases: bool,
}

impl MsvcSearch<'_> {
    /// Looks for every name wherever it could be, and gives what it found of the included ones.
    pub(super) fn run(&self, observer: &mut Observer<'_>) -> Vec<PathBuf> {
        let scans = || self.scans.iter().map(|(_, scan)| scan);
        let included = Vec::from_iter(scans().flat_map(|scan| &scan.included));
        let tested = Vec::from_iter(scans().flat_map(|scan| &scan.tested).chain(self.in_macros));
        let unclear = (included.iter().chain(&tested)).find(|it| !it.path.as_os_str().is_ascii());
        if let Some(name) = unclear.filter(|_| cfg!(windows)) {
            let name = name.path.display();
            observer.mark_uncacheable(format!("the file that {name} names depends on a code page"));
        }

        let search_path = distinct(self.include_folders.iter().map(PathBuf::as_path));
        let beside = distinct(self.scans.iter().map(|(folder, _)| folder.as_path()));
        let mut found = Vec::new();
        for (folders, is_beside) in [(&search_path, false), (&beside, true)] {
            let names = |all: &[&HeaderName]| {
                let wanted = all.iter().filter(|name| name.is_quoted || !is_beside);
                BTreeSet::from_iter(wanted.flat_map(|name| spellings(&name.path)))
            };
            observer.search_tested(folders, &borrowed(&names(&tested)), self.before);
            found.extend(observer.search(folders, &borrowed(&names(&included))));
        }
        if self.has_aliases || scans().any(|scan| scan.has_computed_include) {
            // A name that is in no directive ends as the path of a file that was read does. The
            // compiler may have taken each `..` out of that path, so the folders above count too.
            let folders = search_path.iter().chain(&beside);
            let folders = distinct(folders.flat_map(|folder| folder.ancestors()));
            let endings = distinct(self.files.iter().flat_map(|file| endings(file)));
            found.extend(observer.search(&folders, &endings));
        }
        found
    }
}

/// The name as it is, and with a slash for each backslash, as clang-cl reads it on any system.
fn spellings(name: &Path) -> [PathBuf; 2] {
    let slashed = search::replace(name.as_os_str().as_encoded_bytes(), "\\", "/");
    [name.to_owned(), paths::from_vec(slashed)]
}

/// `a/b/c.h`, `b/c.h` and `c.h`, for `/a/b/c.h`.
fn endings(file: &Path) -> impl Iterator<Item = &Path> {
    let rests = (file.ancestors().skip(1)).filter_map(|folder| file.strip_prefix(folder).ok());
    rests.take_while(|rest| matches!(rest.components().next(), Some(Component::Normal(_))))
}

fn distinct<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<&'a Path> {
    Vec::from_iter(BTreeSet::from_iter(paths))
}

fn borrowed(names: &BTreeSet<PathBuf>) -> Vec<&Path> {
    names.iter().map(PathBuf::as_path).collect()
}
