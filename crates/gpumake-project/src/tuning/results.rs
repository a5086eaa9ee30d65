//! The results file, `tuning.toml`, which a project commits.
//!
//! It has one `[[result]]` for each kernel, device and size, in sorted order and with one
//! configuration a line, so that a diff shows what changed and results from different machines
//! land in different places. Runners-up are kept, since the choice for a group of devices is the
//! configuration that does best on all of them.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::sys::user_file;
use serde::Deserialize;

use super::{Record, editing};
use crate::manifest::{ManifestError, ManifestFiles, Mistake, Offset};

/// The name of the results file, beside the manifest.
pub const RESULTS_FILE: &str = "tuning.toml";

/// A file has the lowest version that can hold it, so that earlier releases go on reading it.
const FIRST_VERSION: u32 = 1;
/// A parameter's value may be a word.
const WORDS_VERSION: u32 = 2;

/// The contents of a results file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results(Vec<Record>);

/// Why a results file cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum ResultsError {
    /// The file's text is at fault.
    #[error(transparent)]
    Malformed(#[from] ManifestError),
    /// The file is of another version of the format.
    #[error(
        "{} has version {version} of the format, and this gpumake reads up to {WORDS_VERSION}\n\
         hint: update gpumake", path.display()
    )]
    Version {
        /// The file.
        path: PathBuf,
        /// The version that it states.
        version: u32,
    },
    /// The file cannot be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Results {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self, ResultsError> {
        Ok(Self::sorted(Self::parse(path, &read_text(path)?)?))
    }

    /// The records of the file at `path`, in the order of its `text`.
    fn parse(path: &Path, text: &str) -> Result<Vec<Record>, ResultsError> {
        #[derive(Deserialize)]
        struct Outline {
            version: u32,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Contents {
            #[serde(rename = "version")]
            _version: u32,
            #[serde(default)]
            result: Vec<Record>,
        }
        let files = ManifestFiles::default();
        files.add(path, text);
        let locate = |error| files.locate(mistake(&error, text));
        let Outline { version } = toml::from_str(text).map_err(locate)?;
        if !(FIRST_VERSION..=WORDS_VERSION).contains(&version) {
            let path = path.to_owned();
            return Err(ResultsError::Version { path, version });
        }
        let contents: Contents = toml::from_str(text).map_err(locate)?;
        Ok(contents.result)
    }

    fn sorted(records: Vec<Record>) -> Self {
        let mut results = Self::default();
        results.merge(Self(records));
        results
    }

    /// Reads the results of the project in `root`, which may have none.
    pub fn of_project(root: &Path) -> Result<Self, ResultsError> {
        match Self::read(&root.join(RESULTS_FILE)) {
            Err(ResultsError::Io(error)) if error.kind() == io::ErrorKind::NotFound => {
                Ok(Self::default())
            }
            other => other,
        }
    }

    /// Changes the results of the project in `root`. It is safe against concurrent writers and
    /// against being killed.
    pub fn update<T>(root: &Path, change: impl FnOnce(&mut Self) -> T) -> Result<T, ResultsError> {
        let path = root.join(RESULTS_FILE);
        // The lock is beside the real file, so that projects which link to one file share the lock.
        let lock = user_file::resolve(&path).with_added_extension("lock");
        let _only_writer = gpumake_engine::Lock::exclusive(&lock, || ())?;
        let text = match read_text(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                format!(
                    "# Written by `gpumake tune`, read by `gpumake build`.\nversion = {FIRST_VERSION}\n"
                )
            }
            text => text?,
        };
        let written = Self::parse(&path, &text)?;
        let mut results = Self::sorted(written.clone());
        let outcome = change(&mut results);
        let version = (results.0.iter().any(Record::has_words)).then_some(WORDS_VERSION);
        let text = editing::edit(&text, &written, &results.0, version).map_err(io::Error::other)?;
        user_file::rewrite(&path, text)?;
        Ok(outcome)
    }

    /// Adds `others` to the results of the project in `root`, and returns how many records were
    /// added or replaced.
    pub fn merge_into_project(root: &Path, others: Vec<Self>) -> Result<usize, ResultsError> {
        Self::update(root, |ours| {
            others.into_iter().map(|other| ours.merge(other)).sum()
        })
    }

    /// The records of one kernel.
    pub fn of_kernel<'a>(&'a self, kernel: &'a str) -> impl Iterator<Item = &'a Record> {
        self.0.iter().filter(move |record| record.name == kernel)
    }

    /// The record for the same kernel, device and size as `record`.
    pub fn counterpart(&self, record: &Record) -> Option<&Record> {
        Some(&self.0[self.position(record).ok()?])
    }

    /// Adds `record`, in place of one for the same kernel, device and size.
    pub fn insert(&mut self, record: Record) {
        match self.position(&record) {
            Ok(index) => self.0[index] = record,
            Err(index) => self.0.insert(index, record),
        }
    }

    /// Adds the records of `other`. Of two for the same kernel, device and size, the faster stays.
    /// Gives the number taken.
    fn merge(&mut self, other: Self) -> usize {
        let mut taken = 0;
        for record in other.0 {
            let existing = self.position(&record).ok();
            if existing.is_none_or(|index| record.fastest() < self.0[index].fastest()) {
                self.insert(record);
                taken += 1;
            }
        }
        taken
    }

    fn position(&self, record: &Record) -> Result<usize, usize> {
        self.0.binary_search_by_key(&record.key(), Record::key)
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let text = fs_err::read_to_string(path)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn mistake(error: &toml::de::Error, text: &str) -> Mistake {
    match text.find("\n<<<<<<<") {
        Some(newline) => Mistake::new(Offset(newline + 1), "the results have a merge conflict")
            .hint("keep one side, then add the other with `gpumake tune --merge FILE`"),
        None => Mistake::new(
            Offset(error.span().unwrap_or_default().start),
            error.message(),
        ),
    }
}
