//! Finds the files that a glob matches. A folder is listed once, however many targets search it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use gpumake_engine::Cache;
use gpumake_fetch::Checkouts;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::manifest::{Mistake, Text};
use crate::output_folder;

/// A glob that has been expanded, apart from its manifest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Glob {
    /// Its folders before the first wildcard, as an absolute path.
    folder: PathBuf,
    pattern: PathBuf,
}

impl Glob {
    pub(crate) fn new(root: &Path, glob: &Path) -> Self {
        Self {
            folder: root.join(fixed_folders(glob)),
            pattern: glob.components().skip_while(is_plain).collect(),
        }
    }

    /// `file` is a real path, which need not exist.
    pub(crate) fn matches(&self, file: &Path) -> bool {
        let folder = self.folder.canonicalize().ok();
        let below = folder.and_then(|folder| file.strip_prefix(folder).ok());
        below.is_some_and(|below| {
            (FolderWalk::of(&self.pattern).wants_hidden || !below.iter().any(is_hidden))
                && matcher(&self.pattern).is_ok_and(|it| it.is_match(below))
        })
    }
}

/// The sorted files that each walk of a folder has found.
#[derive(Default)]
pub(crate) struct GlobCache(RefCell<HashMap<FolderWalk, Vec<PathBuf>>>);

/// Where a glob has to look.
#[derive(PartialEq, Eq, Hash)]
struct FolderWalk {
    base: PathBuf,
    depth: usize,
    wants_hidden: bool,
}

pub(crate) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

/// A glob's folders before its first wildcard.
pub(crate) fn fixed_folders(glob: &Path) -> PathBuf {
    glob.components().take_while(is_plain).collect()
}

fn matcher(glob: &Path) -> Result<GlobMatcher, globset::Error> {
    let glob = GlobBuilder::new(&glob.to_string_lossy())
        .literal_separator(true)
        .build()?;
    Ok(glob.compile_matcher())
}

fn is_plain(part: &Component<'_>) -> bool {
    !is_glob(&part.as_os_str().to_string_lossy())
}

impl GlobCache {
    /// `entry` is the glob as it is written.
    pub(crate) fn matching(
        &self,
        root: &Path,
        glob: &Path,
        entry: &Text,
    ) -> Result<Vec<PathBuf>, Mistake> {
        let matcher = matcher(glob)
            .map_err(|error| entry.mistake(format!("`{entry}` is not a glob: {}", error.kind())))?;
        let mut globs = self.0.borrow_mut();
        let files = match globs.entry(FolderWalk::of(glob)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                let files = vacant.key().files(root).map_err(|error| {
                    let message = format!("cannot search for `{entry}`: {error}");
                    Mistake::of_machine(message).at(entry.offset)
                })?;
                vacant.insert(files)
            }
        };
        // Comparing the glob's literal suffix first is faster than the matcher, and rules out most
        // files.
        let suffix = entry.rsplit(['*', '?', ']', '}', '/', '\\']).next();
        let suffix = suffix.unwrap_or_default().as_bytes();
        let matches = |file: &&PathBuf| {
            file.as_os_str().as_encoded_bytes().ends_with(suffix) && matcher.is_match(file)
        };
        Ok(files.iter().filter(matches).cloned().collect())
    }
}

impl FolderWalk {
    fn of(glob: &Path) -> Self {
        let wild: Vec<_> = glob.components().skip_while(is_plain).collect();
        let is_deep = glob.to_string_lossy().contains("**");
        Self {
            base: fixed_folders(glob),
            depth: if is_deep { usize::MAX } else { wild.len() },
            wants_hidden: wild.iter().any(|part| is_hidden(part.as_os_str())),
        }
    }

    fn files(&self, root: &Path) -> walkdir::Result<Vec<PathBuf>> {
        let start = root.join(&self.base);
        let enters = |found: &DirEntry| {
            let is_shown = self.wants_hidden || !is_hidden(found.file_name());
            let is_output = || found.file_type().is_dir() && holds_outputs(found.path());
            found.depth() == 0 || (is_shown && !is_output())
        };
        let walk = WalkDir::new(&start).follow_links(true);
        let mut files = Vec::new();
        for found in walk.max_depth(self.depth).into_iter().filter_entry(enters) {
            match found {
                Ok(found) if found.file_type().is_file() => {
                    let below = found.path().strip_prefix(&start);
                    files.push(self.base.join(below.unwrap_or(found.path())));
                }
                Err(error) if is_permission_denied(&error) => return Err(error),
                // Folders, dangling links and links that loop hold no more files.
                _ => {}
            }
        }
        files.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        Ok(files)
    }
}

/// Some CI services keep only a cache that is inside the project.
fn holds_outputs(folder: &Path) -> bool {
    output_folder::is_marked(folder) || Cache::is_in(folder) || Checkouts::are_in(folder)
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_permission_denied(error: &walkdir::Error) -> bool {
    (error.io_error()).is_some_and(|error| error.kind() == ErrorKind::PermissionDenied)
}
