//! The results file, `tuning.toml`, which a project commits.
//!
//! It has one `[[result]]` for each kernel, device and size, in sorted order and with one
//! configuration a line, so that a diff shows what changed and results from different machines
//! land in different places. Runners-up are kept, since the choice for a group of devices is the
//! configuration that does best on all of them.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_toolchain::user_file;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Values, editing};
use crate::manifest::{ManifestError, ManifestFile, Mistake, Offset};
use crate::resolve::is_identifier;

/// The name of the results file, beside the manifest.
pub const RESULTS_FILE: &str = "tuning.toml";

const VERSION: u32 = 1;

/// The file's last digit. Times are divided by each other, so none counts as shorter.
const SHORTEST_MICROSECONDS: f64 = 0.001;

/// The contents of a results file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results(Vec<Record>);

/// The best configurations of one kernel, on one device, at one size.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Record {
    /// The name of the `[[tune]]` table.
    pub name: String,
    /// The device's maker.
    pub vendor: String,
    /// Such as `sm_90`; or `gpu` or `cpu`, where the driver tells no more.
    pub architecture: String,
    /// The device's name.
    pub device: String,
    /// The driver's version.
    pub driver: String,
    /// The problem's dimensions.
    pub size: Values,
    /// How many configurations were tried.
    pub evaluations: usize,
    /// The fastest configurations and the default, the winner first.
    pub finalists: Vec<Timing>,
}

/// A configuration that gave the right answer, and its time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// The median time of a launch.
    #[serde(deserialize_with = "time")]
    pub microseconds: f64,
    /// The configuration.
    pub parameters: Values,
}

/// Why a results file cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum ResultsError {
    /// The file's text is at fault.
    #[error(transparent)]
    Malformed(#[from] ManifestError),
    /// The file is of another version of the format.
    #[error(
        "{} has version {version} of the format, and this gpumake reads {VERSION}\n\
         hint: update gpumake", path.display()
    )]
    Version {
        /// The file.
        path: PathBuf,
        /// The version that it states.
        version: u32,
    },
    /// The file system refused.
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
        let locate = |error| ManifestFile::new(path, text).locate(mistake(&error, text));
        let Outline { version } = toml::from_str(text).map_err(locate)?;
        if version != VERSION {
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

    /// Changes the results of the project in `root`, losing nothing to another process or a kill.
    pub fn update<T>(root: &Path, change: impl FnOnce(&mut Self) -> T) -> Result<T, ResultsError> {
        let path = root.join(RESULTS_FILE);
        // Projects that link to one file take turns too.
        let lock = user_file::resolve(&path).with_added_extension("lock");
        let _only_writer = gpumake_engine::Lock::exclusive(&lock, || ())?;
        let text = match read_text(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                format!(
                    "# Written by `gpumake tune`, read by `gpumake build`.\nversion = {VERSION}\n"
                )
            }
            text => text?,
        };
        let written = Self::parse(&path, &text)?;
        let mut results = Self::sorted(written.clone());
        let outcome = change(&mut results);
        let text = editing::edit(&text, &written, &results.0).map_err(io::Error::other)?;
        user_file::rewrite(&path, text)?;
        Ok(outcome)
    }

    /// Adds `others` to the results of the project in `root`, and gives how many records it took.
    pub fn merge_into_project(root: &Path, others: Vec<Self>) -> Result<usize, ResultsError> {
        Self::update(root, |ours| {
            others.into_iter().map(|other| ours.merge(other)).sum()
        })
    }

    /// The records of one kernel.
    pub fn of_kernel<'a>(&'a self, kernel: &'a str) -> impl Iterator<Item = &'a Record> {
        self.0.iter().filter(move |record| record.name == kernel)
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
            let rival = self.position(&record).ok();
            if rival.is_none_or(|index| record.fastest() < self.0[index].fastest()) {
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

impl Record {
    /// The fastest finalist, wherever an edit has put it.
    pub fn winner(&self) -> Option<&Timing> {
        let finalists = self.finalists.iter();
        finalists.min_by(|left, right| left.microseconds.total_cmp(&right.microseconds))
    }

    pub(super) fn fastest(&self) -> f64 {
        self.winner()
            .map_or(f64::INFINITY, |timing| timing.microseconds)
    }

    pub(super) fn key(&self) -> ([&str; 4], Vec<(&String, &i64)>) {
        let names = [&self.name, &self.vendor, &self.architecture, &self.device];
        (names.map(String::as_str), sorted(&self.size))
    }

    pub(super) fn to_text(&self) -> String {
        let strings = [
            ("name", &self.name),
            ("vendor", &self.vendor),
            ("architecture", &self.architecture),
            ("device", &self.device),
            ("driver", &self.driver),
        ];
        let strings = strings
            .map(|(key, text)| format!("{key} = {}\n", quoted(text)))
            .concat();
        let line = |timing: &Timing| {
            let (time, table) = (timing.microseconds, inline_table(&timing.parameters));
            format!("    {{ microseconds = {time:.3}, parameters = {table} }},\n")
        };
        let finalists: String = self.finalists.iter().map(line).collect();
        let (size, evaluations) = (inline_table(&self.size), self.evaluations);
        format!(
            "\n[[result]]\n{strings}size = {size}\nevaluations = {evaluations}\nfinalists = [\n{finalists}]\n"
        )
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let text = fs_err::read_to_string(path)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let microseconds = f64::deserialize(deserializer)?;
    if microseconds.is_finite() && microseconds >= 0.0 {
        Ok(microseconds.max(SHORTEST_MICROSECONDS))
    } else {
        Err(D::Error::custom(
            "a time is a finite number, and not negative",
        ))
    }
}

fn sorted(values: &Values) -> Vec<(&String, &i64)> {
    let mut pairs: Vec<_> = values.0.iter().collect();
    pairs.sort();
    pairs
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn inline_table(values: &Values) -> String {
    let pair = |(name, value): (&String, &i64)| {
        if is_identifier(name) {
            format!(" {name} = {value}")
        } else {
            format!(" {} = {value}", quoted(name))
        }
    };
    let pairs: Vec<_> = sorted(values).into_iter().map(pair).collect();
    format!("{{{} }}", pairs.join(","))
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
