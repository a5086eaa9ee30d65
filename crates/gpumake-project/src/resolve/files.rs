//! Turns the paths and globs of a manifest into files that exist.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use super::glob::{self, Listings};
use crate::manifest::{Located, Mistake, Text};
use crate::scope::Scope;

/// The files below, or named from, a project's root.
#[derive(Clone, Copy)]
pub(crate) struct Files<'a> {
    pub(crate) root: &'a Path,
    pub(super) listings: &'a Listings,
}

/// What one entry of a list of files does.
pub(super) enum Selection {
    Add(Vec<Located<PathBuf>>),
    /// An entry that starts with `!` takes back what earlier ones gave.
    Remove(HashSet<PathBuf>),
}

impl Files<'_> {
    /// The files that a list of paths, globs and exclusions gives, each once.
    pub(crate) fn list(
        self,
        scope: &Scope<'_>,
        entries: &[Text],
    ) -> Result<Vec<Located<PathBuf>>, Mistake> {
        let mut files = indexmap::IndexSet::new();
        for entry in scope.all(entries)? {
            match self.select(scope, &entry)? {
                Selection::Add(found) => files.extend(found),
                Selection::Remove(excluded) => files.retain(|file| !excluded.contains(&file.value)),
            }
        }
        Ok(files.into_iter().collect())
    }

    pub(super) fn select(self, scope: &Scope<'_>, entry: &Text) -> Result<Selection, Mistake> {
        let Some(excluded) = entry.strip_prefix('!') else {
            let found = self.matching(entry)?;
            scope.count_files(found.len(), entry)?;
            let located = found.into_iter().map(|file| entry.with(file));
            return Ok(Selection::Add(located.collect()));
        };
        // One that covers no file is a slip, which would leave in what it is meant to take out.
        let found = self.matching(&entry.with(excluded.to_owned()))?;
        Ok(Selection::Remove(found.into_iter().collect()))
    }

    /// The files that a path or a glob gives: at least one.
    fn matching(self, entry: &Text) -> Result<Vec<PathBuf>, Mistake> {
        let path = tidy(entry);
        if self.root.join(&path).is_file() {
            return Ok(vec![path]);
        }
        if !glob::is_glob(entry) {
            return Err(self.missing(entry, "file"));
        }
        let found = self.listings.matching(self.root, &path, entry)?;
        if found.is_empty() {
            return Err(entry
                .mistake(format!("`{entry}` matches no file"))
                .hint("`*` stays in one folder, and `**/` goes below it"));
        }
        Ok(found)
    }

    /// One file, which must exist.
    pub(crate) fn file(self, entry: &Text) -> Result<PathBuf, Mistake> {
        let path = tidy(entry);
        let exists = self.root.join(&path).is_file();
        exists
            .then_some(path)
            .ok_or_else(|| self.missing(entry, "file"))
    }

    /// One folder, which must exist.
    pub(super) fn folder(self, entry: &Text) -> Result<PathBuf, Mistake> {
        let path = tidy(entry);
        let exists = self.root.join(&path).is_dir();
        exists
            .then_some(path)
            .ok_or_else(|| self.missing(entry, "folder"))
    }

    pub(crate) fn folders(
        self,
        scope: &Scope<'_>,
        entries: &[Text],
    ) -> Result<Vec<PathBuf>, Mistake> {
        // An empty entry, as from a variable that is not set, names no folder.
        let entries = scope
            .all(entries)?
            .into_iter()
            .filter(|entry| !entry.is_empty());
        entries.map(|entry| self.folder(&entry)).collect()
    }

    fn missing(self, entry: &Text, noun: &str) -> Mistake {
        let path = tidy(entry);
        let absolute = self.root.join(&path);
        if entry.is_empty() {
            return entry.mistake(format!("an empty entry names no {noun}"));
        }
        if absolute.is_dir() {
            return entry
                .mistake(format!("`{entry}` is a folder, not a file"))
                .hint(format!(
                    "write a glob, such as \"{}\"",
                    path.join("*").display()
                ));
        }
        if absolute.exists() {
            return entry.mistake(format!("`{entry}` is not a {noun}"));
        }
        let mistake = entry.mistake(format!("the {noun} `{entry}` does not exist"));
        if entry.contains('\\') {
            return mistake.hint("separate folders with `/`");
        }
        let folder = path.parent().unwrap_or(&path);
        let listing = std::fs::read_dir(self.root.join(folder))
            .into_iter()
            .flatten()
            .flatten();
        let siblings = listing.map(|sibling| sibling.file_name().to_string_lossy().into_owned());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let distance = |sibling: &String| {
            strsim::damerau_levenshtein(&sibling.to_lowercase(), &name.to_lowercase())
        };
        let nearest = siblings.map(|sibling| (distance(&sibling), sibling)).min();
        match nearest.filter(|(distance, _)| *distance <= 2) {
            Some((_, sibling)) => mistake.hint(format!(
                "did you mean `{}`?",
                folder.join(sibling).display()
            )),
            None => mistake.hint("paths start at the manifest's folder"),
        }
    }
}

/// A path without `.` parts, so that one file has one spelling.
pub(crate) fn tidy(written: &str) -> PathBuf {
    let parts = Path::new(written).components();
    let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
    if path.as_os_str().is_empty() {
        ".".into()
    } else {
        path
    }
}
