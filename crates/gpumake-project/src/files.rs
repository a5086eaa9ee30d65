//! Turns the paths and globs of a manifest into files that exist.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use crate::glob::{self, Glob, GlobCache};
use crate::machine::Machine;
use crate::manifest::{Located, Mistake, Text};
use crate::scope::Scope;

/// The files that one manifest names. The paths that it gives start at the project's root.
#[derive(Clone, Copy)]
pub(crate) struct Files<'a> {
    /// The manifest's folder.
    pub(crate) folder: &'a Path,
    /// That folder as commands name it, which is empty for the project's own manifest. It may lead
    /// through a link that is made only when the build starts.
    pub(crate) base: &'a Path,
    pub(crate) globs: &'a GlobCache,
    pub(crate) machine: &'a dyn Machine,
}

/// What one entry of a list of files does.
pub(crate) enum Selection {
    Add(Vec<Located<PathBuf>>),
    /// An entry that starts with `!` removes files that earlier entries added.
    Remove(HashSet<PathBuf>),
}

impl Files<'_> {
    /// The path from the project's root for one from the manifest's folder.
    pub(crate) fn for_commands(self, path: PathBuf) -> PathBuf {
        match self.base.as_os_str().is_empty() {
            true => path,
            false => normalize(self.base.join(path)),
        }
    }

    /// Where a path that [`Self::for_commands`] gave can be read now.
    pub(crate) fn on_disk(self, path: &Path) -> PathBuf {
        self.folder
            .join(path.strip_prefix(self.base).unwrap_or(path))
    }

    /// The files that a path or a glob gives, each with its path below the glob's fixed folders.
    pub(crate) fn with_names(self, entry: &Text) -> Result<Vec<(PathBuf, PathBuf)>, Mistake> {
        let fixed = self.for_commands(glob::fixed_folders(&normalize(&entry.value)));
        let name = |file: &Path| match file.strip_prefix(&fixed) {
            Ok(below) if !below.as_os_str().is_empty() => below.to_owned(),
            _ => file.file_name().unwrap_or_default().into(),
        };
        let files = self.matching(entry)?.into_iter();
        Ok(files.map(|file| (file.clone(), name(&file))).collect())
    }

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

    pub(crate) fn select(self, scope: &Scope<'_>, entry: &Text) -> Result<Selection, Mistake> {
        let Some(excluded) = entry.strip_prefix('!') else {
            let found = self.matching(entry)?;
            scope.count_files(found.len(), entry)?;
            let located = found.into_iter().map(|file| entry.with(file));
            return Ok(Selection::Add(located.collect()));
        };
        // An exclusion that matches no file is an error, since the file that it was meant for would
        // be built.
        let found = self.matching(&entry.with(excluded.to_owned()))?;
        Ok(Selection::Remove(found.into_iter().collect()))
    }

    /// The files that a path or a glob gives: at least one.
    fn matching(self, entry: &Text) -> Result<Vec<PathBuf>, Mistake> {
        let path = normalize(&entry.value);
        if self.folder.join(&path).is_file() {
            return Ok(vec![self.for_commands(path)]);
        }
        if !glob::is_glob(entry) {
            return Err(self.missing(entry, "file"));
        }
        let found = self.globs.matching(self.folder, &path, entry)?;
        self.machine.note_glob(Glob::new(self.folder, &path));
        let fixed = glob::fixed_folders(&path);
        if found.is_empty() || path.parent() != Some(&fixed) {
            self.machine.note_folder(self.folder.join(fixed));
        }
        if found.is_empty() {
            return Err(entry
                .mistake(format!("`{entry}` matches no file"))
                .hint("`*` stays in one folder, and `**/` goes below it"));
        }
        Ok(found.into_iter().map(|it| self.for_commands(it)).collect())
    }

    /// One file, which must exist.
    pub(crate) fn file(self, entry: &Text) -> Result<PathBuf, Mistake> {
        let path = normalize(&entry.value);
        let found = self
            .folder
            .join(&path)
            .is_file()
            .then(|| self.for_commands(path));
        found.ok_or_else(|| self.missing(entry, "file"))
    }

    /// One folder, which must exist.
    pub(crate) fn folder(self, entry: &Text) -> Result<PathBuf, Mistake> {
        let path = normalize(&entry.value);
        let found = self
            .folder
            .join(&path)
            .is_dir()
            .then(|| self.for_commands(path));
        found.ok_or_else(|| self.missing(entry, "folder"))
    }

    pub(crate) fn folders(
        self,
        scope: &Scope<'_>,
        entries: &[Text],
    ) -> Result<Vec<PathBuf>, Mistake> {
        // An empty entry, as from a variable that is not set, names no folder.
        let mut entries = scope.all(entries)?;
        entries.retain(|entry| !entry.is_empty());
        entries.iter().map(|entry| self.folder(entry)).collect()
    }

    fn missing(self, entry: &Text, noun: &str) -> Mistake {
        let path = normalize(&entry.value);
        let absolute = self.folder.join(&path);
        if entry.is_empty() {
            return entry.mistake(format!("an empty entry names no {noun}"));
        }
        if absolute.is_dir() {
            let hint = format!("write a glob, such as \"{}\"", path.join("*").display());
            let mistake = entry.mistake(format!("`{entry}` is a folder, not a file"));
            return mistake.hint(hint);
        }
        if absolute.exists() {
            return entry.mistake(format!("`{entry}` is not a {noun}"));
        }
        self.machine.note_folder(absolute);
        let mistake = entry.mistake(format!("the {noun} `{entry}` does not exist"));
        if entry.contains('\\') {
            return mistake.hint("separate folders with `/`");
        }
        let folder = path.parent().unwrap_or(&path);
        let listed = std::fs::read_dir(self.folder.join(folder));
        let siblings = listed.into_iter().flatten().flatten();
        let siblings = siblings.map(|sibling| sibling.file_name().to_string_lossy().into_owned());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let distance = |sibling: &String| {
            strsim::damerau_levenshtein(&sibling.to_lowercase(), &name.to_lowercase())
        };
        let nearest = siblings.map(|sibling| (distance(&sibling), sibling)).min();
        mistake.hint(match nearest {
            Some((..=2, sibling)) => format!("did you mean `{}`?", folder.join(sibling).display()),
            _ => "paths start at the manifest's folder".to_owned(),
        })
    }
}

/// A path without `.` parts, so that one file has one spelling.
pub(crate) fn normalize(written: impl AsRef<Path>) -> PathBuf {
    let parts = written.as_ref().components();
    let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
    match path.components().next() {
        Some(_) => path,
        None => ".".into(),
    }
}

/// A path that the manifest gives for a place inside one of the build's folders, if it stays there.
pub(crate) fn inside(written: &str) -> Option<PathBuf> {
    let path = normalize(written);
    let is_below = |part| matches!(part, Component::Normal(_));
    path.components().all(is_below).then_some(path)
}
