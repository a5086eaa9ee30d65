//! Turns the paths and globs of a manifest into files that exist.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::{DirEntry, WalkDir};

use crate::layout::is_output_folder;
use crate::manifest::{Located, Mistake, Text};
use crate::scope::Scope;

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

/// The files below, or named from, a project's root.
#[derive(Clone, Copy)]
pub(crate) struct Files<'a> {
    pub(crate) root: &'a Path,
}

/// What one entry of a list of files does.
pub(super) enum Selection {
    Add(Vec<Located<PathBuf>>),
    /// An entry that starts with `!` takes back what earlier ones gave.
    Remove(Exclusion),
}

pub(super) struct Exclusion {
    path: PathBuf,
    glob: GlobMatcher,
}

impl Exclusion {
    pub(super) fn covers(&self, path: &Path) -> bool {
        path == self.path || self.glob.is_match(path)
    }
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
                Selection::Remove(exclusion) => files.retain(|file| !exclusion.covers(file)),
            }
        }
        Ok(files.into_iter().collect())
    }

    pub(super) fn select(self, scope: &Scope<'_>, entry: &Text) -> Result<Selection, Mistake> {
        if let Some(excluded) = entry.strip_prefix('!') {
            let path = tidy(excluded);
            let glob = matcher(&path, entry)?;
            return Ok(Selection::Remove(Exclusion { path, glob }));
        }
        let path = tidy(entry);
        if self.root.join(&path).is_file() {
            return Ok(Selection::Add(vec![entry.with(path)]));
        }
        if !entry.contains(GLOB_CHARACTERS) {
            return Err(self.missing(entry, "file"));
        }
        let found = self.glob(&path, entry)?;
        scope.count_files(found.len(), entry)?;
        if found.is_empty() {
            return Err(entry
                .mistake(format!("`{entry}` matches no file"))
                .hint("`*` stays in one folder, and `**/` goes below it"));
        }
        Ok(Selection::Add(
            found.into_iter().map(|file| entry.with(file)).collect(),
        ))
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

    fn glob(self, pattern: &Path, entry: &Text) -> Result<Vec<PathBuf>, Mistake> {
        let matcher = matcher(pattern, entry)?;
        let is_plain =
            |part: &Component<'_>| !part.as_os_str().to_string_lossy().contains(GLOB_CHARACTERS);
        let base: PathBuf = pattern.components().take_while(is_plain).collect();
        let wild: Vec<_> = pattern.components().skip_while(is_plain).collect();
        let depth = if entry.contains("**") {
            usize::MAX
        } else {
            wild.len()
        };
        let wants_hidden = wild.iter().any(|part| is_hidden(part.as_os_str()));
        let start = self.root.join(&base);
        let enters = |found: &DirEntry| {
            let is_output = || found.file_type().is_dir() && is_output_folder(found.path());
            found.depth() == 0 || ((wants_hidden || !is_hidden(found.file_name())) && !is_output())
        };
        let mut files = Vec::new();
        for found in WalkDir::new(&start)
            .follow_links(true)
            .max_depth(depth)
            .into_iter()
            .filter_entry(enters)
        {
            match found {
                Ok(found) if found.file_type().is_file() => {
                    let path = base.join(found.path().strip_prefix(&start).unwrap_or(found.path()));
                    files.extend(matcher.is_match(&path).then_some(path));
                }
                Err(error) if is_refusal(&error) => {
                    return Err(Mistake::of_machine(format!(
                        "cannot search for `{entry}`: {error}"
                    ))
                    .at(entry.place));
                }
                // Folders, dangling links and links that loop hold no more files.
                _ => {}
            }
        }
        files.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        Ok(files)
    }

    fn missing(self, entry: &Text, noun: &str) -> Mistake {
        let path = tidy(entry);
        let absolute = self.root.join(&path);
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

fn matcher(pattern: &Path, entry: &Text) -> Result<GlobMatcher, Mistake> {
    let pattern = pattern.to_string_lossy();
    match GlobBuilder::new(&pattern).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(entry.mistake(format!("`{entry}` is not a glob: {}", error.kind()))),
    }
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_refusal(error: &walkdir::Error) -> bool {
    (error.io_error()).is_some_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied)
}
