//! Mistakes in a manifest, and how they are shown: what is wrong, where, and what to do.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A position in a manifest, in bytes. Each manifest of a build has its own range of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offset(pub usize);

/// Why a project cannot be planned. `ManifestFiles::locate` adds the file, line and column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    offset: Option<Offset>,
    message: String,
    hint: Option<String>,
    blames_machine: bool,
}

impl Mistake {
    /// A mistake in the manifest. A `hint:` line in `message` becomes the hint.
    pub(crate) fn new(offset: Offset, message: impl Into<String>) -> Self {
        Self::unlocated(message.into()).at(offset)
    }

    /// A mistake outside the manifest: in a flag or a variable.
    pub(crate) fn unlocated(message: impl fmt::Display) -> Self {
        let message = message.to_string();
        let (message, hint) = match message.split_once("\nhint: ") {
            Some((message, hint)) => (message.to_owned(), Some(hint.to_owned())),
            None => (message, None),
        };
        Self {
            offset: None,
            message,
            hint,
            blames_machine: false,
        }
    }

    /// Not a mistake in the user's input: this machine lacks something that the project needs.
    pub(crate) fn of_machine(message: impl fmt::Display) -> Self {
        Self {
            blames_machine: true,
            ..Self::unlocated(message)
        }
    }

    pub(crate) fn blames_machine(&self) -> bool {
        self.blames_machine
    }

    /// Sets the location.
    #[must_use]
    pub(crate) fn at(mut self, offset: impl Into<Option<Offset>>) -> Self {
        self.offset = offset.into();
        self
    }

    /// Sets the location, unless it has one.
    #[must_use]
    pub(crate) fn or_at(self, offset: Offset) -> Self {
        let offset = self.offset.unwrap_or(offset);
        self.at(offset)
    }

    /// Adds why the thing that is wrong is needed.
    #[must_use]
    pub(crate) fn because(mut self, reason: &str) -> Self {
        self.message = format!("{reason}, but {}", self.message);
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at the known name nearest to the one that was written.
    #[must_use]
    pub(crate) fn suggest<'a>(
        mut self,
        written: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        self.hint = suggestion(written, known).or(self.hint);
        self
    }
}

/// Names the known name nearest to `written`, or the choices where none is near.
fn suggestion<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const SIMILAR: f64 = 0.8;
    const LONGEST_NAME: usize = 64;
    const MOST_LISTED: usize = 40;

    let known: Vec<&str> = known.into_iter().collect();
    let written: String = written.chars().take(LONGEST_NAME).collect();
    let written = written.to_lowercase();
    let nearest = known
        .iter()
        .map(|name| (similarity(&written, &name.to_lowercase()), name))
        .filter(|(similarity, _)| *similarity >= SIMILAR)
        .max_by(|left, right| left.0.total_cmp(&right.0));
    match nearest {
        Some((_, name)) => Some(format!("did you mean `{name}`?")),
        None if known.is_empty() || known.len() > MOST_LISTED => None,
        None => Some(format!("the choices are `{}`", known.join("`, `"))),
    }
}

/// Jaro-Winkler matches a name that is cut short, and the edit distance a typo at its start.
fn similarity(left: &str, right: &str) -> f64 {
    strsim::jaro_winkler(left, right).max(strsim::normalized_damerau_levenshtein(left, right))
}

/// A manifest's path and text.
#[derive(Debug)]
pub(crate) struct ManifestFile {
    path: PathBuf,
    /// The offset of the file's first byte.
    pub(super) start: usize,
    /// The file's text after `start` spaces, so that the parser's positions are offsets.
    pub(super) text: String,
}

impl ManifestFile {
    /// The line and the column of an offset, counted from 1.
    fn position(&self, offset: Offset) -> (usize, usize) {
        let before = self.text.get(self.start..offset.0).unwrap_or(&self.text);
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }
}

/// The manifests that have been read: the project's, and those of its dependencies.
#[derive(Debug, Default)]
pub(crate) struct ManifestFiles(Mutex<Vec<Arc<ManifestFile>>>);

impl ManifestFiles {
    /// A byte-order mark is dropped, and every kind of line ending is accepted.
    pub(crate) fn add(&self, path: impl Into<PathBuf>, text: &str) -> Arc<ManifestFile> {
        let mut files = self.files();
        let start = files.last().map_or(0, |last| last.text.len() + 1);
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let file = Arc::new(ManifestFile {
            path: path.into(),
            start,
            text: " ".repeat(start) + &text.replace('\r', "\n"),
        });
        files.push(file.clone());
        file
    }

    /// Whether one of them has `text` in it.
    pub(crate) fn mention(&self, text: &str) -> bool {
        self.files().iter().any(|file| file.text.contains(text))
    }

    /// Gives a mistake its file, line and column.
    pub(crate) fn locate(&self, mistake: Mistake) -> ManifestError {
        let mut text = mistake.message;
        if let Some(offset) = mistake.offset
            && let Some(file) = self.files().iter().rfind(|file| file.start <= offset.0)
        {
            let (line, column) = file.position(offset);
            text += &format!("\n  --> {}:{line}:{column}", file.path.display());
        }
        text.extend(mistake.hint.map(|hint| format!("\nhint: {hint}")));
        let is_usage = !mistake.blames_machine;
        ManifestError { text, is_usage }
    }

    fn files(&self) -> MutexGuard<'_, Vec<Arc<ManifestFile>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A [`Mistake`], ready to print.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct ManifestError {
    text: String,
    /// Whether the manifest or the arguments are at fault, and not the machine.
    pub(crate) is_usage: bool,
}
