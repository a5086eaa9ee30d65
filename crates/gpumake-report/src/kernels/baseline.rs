//! The file that `kernels --save` writes and `kernels --check` reads.
//!
//! It is JSON with one kernel on each line, in a fixed order and free of absolute paths and module
//! ids, so that a diff shows only the kernels that changed.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use gpumake_toolchain::binary::{self, Architecture};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use super::{Launch, Metric, Row};

/// Version 2 adds AMD's kernels. A baseline without any is written as version 1, which every release
/// reads.
const VERSION: u32 = 2;

/// The saved metrics of a set of kernels.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(super) struct Baseline {
    /// The launch that occupancy was worked out for.
    pub(super) launch: Launch,
    /// The kernels.
    pub(super) kernels: Vec<Record>,
}

/// One kernel in a baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The demangled name, free of module ids.
    pub name: String,
    /// The architecture.
    pub arch: Architecture,
    /// Its file, if another kernel has the same name and architecture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Its metrics.
    #[serde(flatten, serialize_with = "integers_where_whole")]
    pub figures: BTreeMap<Metric, f64>,
}

/// Why a baseline cannot be read, written or checked.
#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    /// The file cannot be read.
    #[error("{0}\nhint: `gpumake kernels --save FILE` writes a baseline")]
    Unreadable(io::Error),
    /// The file cannot be written.
    #[error(transparent)]
    Unwritable(io::Error),
    /// The file is something else.
    #[error(
        "this is not a baseline of kernels: {problem}\n  --> {}:{}:{}\n\
         hint: `gpumake kernels --save FILE` writes one",
        path.display(), problem.line(), problem.column()
    )]
    Malformed {
        /// The file.
        path: PathBuf,
        /// What the JSON reader found.
        problem: serde_json::Error,
    },
    /// Another release of gpumake wrote it.
    #[error(
        "{} is a baseline of version {version}, and this gpumake reads versions up to {VERSION}\n\
         hint: save it again, or use the gpumake that wrote it",
        path.display()
    )]
    Version {
        /// The file.
        path: PathBuf,
        /// Its version.
        version: u32,
    },
    /// The flags ask for another launch than the file records.
    #[error(
        "{0} was saved for another block size or other dynamic shared memory\n\
         hint: leave those flags out to check at the baseline's launch, or save it again"
    )]
    OtherLaunch(PathBuf),
    /// A built file cannot be read.
    #[error(transparent)]
    Binary(#[from] binary::Error),
    /// These files and folders hold no kernel that the filter keeps.
    #[error(
        "found no kernels in {}\nhint: build first, for an architecture with machine code",
        Vec::from_iter(.0.iter().map(|input| input.to_string_lossy())).join(", ")
    )]
    NoKernels(Vec<PathBuf>),
    /// A check would compare nothing, and so could never fail.
    #[error(
        "none of the baseline's kernels is in this build\n\
         hint: build for the same architectures, or save a new baseline"
    )]
    NothingInCommon,
}

impl BaselineError {
    /// Whether the arguments or the baseline's file are at fault, and not the build.
    pub fn is_usage(&self) -> bool {
        use BaselineError::{Malformed, OtherLaunch, Unreadable, Version};
        matches!(
            self,
            Unreadable(_) | Malformed { .. } | Version { .. } | OtherLaunch(_)
        )
    }
}

impl Baseline {
    /// The baseline of `rows`, which were surveyed for `launch`.
    pub(super) fn new(rows: &[Row], launch: Launch) -> Self {
        let mut groups = BTreeMap::<_, Vec<&Row>>::new();
        for row in rows {
            groups.entry((&row.name, row.arch)).or_default().push(row);
        }
        let mut kernels = Vec::new();
        for mut group in groups.into_values() {
            group.sort_by_key(|row| &row.file);
            kernels.extend(group.iter().map(|row| Record::new(row, group.len() > 1)));
        }
        Self { launch, kernels }
    }

    /// Reads a baseline.
    pub(super) fn load(path: &Path) -> Result<Self, BaselineError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let text = fs_err::read_to_string(path).map_err(BaselineError::Unreadable)?;
        let text = text.trim_start_matches('\u{feff}');
        let path = path.to_owned();
        match serde_json::from_str(text) {
            Ok(Versioned { version }) if !(1..=VERSION).contains(&version) => {
                Err(BaselineError::Version { path, version })
            }
            versioned => versioned
                .and_then(|_| serde_json::from_str(text))
                .map_err(|problem| BaselineError::Malformed { path, problem }),
        }
    }

    /// Writes the baseline. A file that is there keeps its links and permissions.
    pub(super) fn save(&self, path: &Path) -> Result<(), BaselineError> {
        let write = || {
            let lines = self.kernels.iter().map(serde_json::to_string);
            let kernels = lines.collect::<Result<Vec<_>, _>>()?.join(",\n    ");
            let launch = json!(self.launch);
            let is_amd = |record: &Record| matches!(record.arch, Architecture::Amd(_));
            let version = if self.kernels.iter().any(is_amd) {
                VERSION
            } else {
                1
            };
            let text = format!(
                "{{\n  \"version\": {version},\n  \"launch\": {launch},\n  \
                 \"kernels\": [\n    {kernels}\n  ]\n}}\n"
            );
            gpumake_engine::sys::user_file::rewrite(path, text)
        };
        write().map_err(BaselineError::Unwritable)
    }
}

impl Record {
    fn new(row: &Row, is_ambiguous: bool) -> Self {
        let figure = |figure: Metric| Some((figure, figure.of(row)?));
        Self {
            name: row.name.clone(),
            arch: row.arch,
            file: is_ambiguous.then(|| row.file.display().to_string()),
            figures: Metric::ALL.into_iter().filter_map(figure).collect(),
        }
    }
}

/// Writes 32 rather than 32.0.
fn integers_where_whole<S: Serializer>(
    figures: &BTreeMap<Metric, f64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        figures
            .iter()
            .map(|(figure, &value)| match value.fract() == 0.0 {
                true => (figure, json!(value as u64)),
                false => (figure, json!(value)),
            }),
    )
}
