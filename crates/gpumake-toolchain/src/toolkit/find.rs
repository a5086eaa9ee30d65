//! The search for a toolkit, in the order of precedence.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use super::layout::{CONDA_ON_WINDOWS, nvcc_in, python_folders};
use super::{Toolkit, ToolkitError};
use crate::folder::entries;
use crate::gpu::Driver;
use crate::{CompilerKind, Environment, Notice, Notify, Platform, Version, program};

const OVERRIDE: &str = "GPUMAKE_CUDA";

/// Where a toolkit was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A variable that names a toolkit's root.
    Root(&'static str),
    /// `CUDACXX`, which names an nvcc.
    Compiler,
    /// `PATH`.
    SearchPath,
    /// The active conda or Python environment, `/usr/local`, `/opt` or `Program Files`.
    UsualPlace,
    /// gpumake's own folder of toolkits.
    Installed,
}

const SOURCES: [Source; 7] = [
    Source::Root(OVERRIDE),
    Source::Compiler,
    Source::Root("CUDA_HOME"),
    Source::Root("CUDA_PATH"),
    Source::SearchPath,
    Source::UsualPlace,
    Source::Installed,
];

/// A toolkit of this machine.
#[derive(Debug, Serialize)]
pub struct FoundToolkit {
    /// The toolkit.
    #[serde(flatten)]
    pub toolkit: Toolkit,
    /// Where it was found.
    pub source: Source,
    /// Whether it is used when no version is asked for.
    pub chosen: bool,
}

impl FoundToolkit {
    /// The toolkits that work, in the order of precedence, and what is wrong with the others.
    pub fn all(environment: &Environment) -> (Vec<Self>, Vec<ToolkitError>) {
        let (mut working, mut broken) = (Vec::new(), Vec::new());
        let default = Toolkit::find(None, environment, &|_| ());
        let default_nvcc = default.as_ref().ok().map(Toolkit::nvcc);
        for (source, candidate) in Toolkit::candidates(environment) {
            match candidate {
                Ok(toolkit) => working.push(Self {
                    chosen: default_nvcc == Some(toolkit.nvcc()),
                    toolkit,
                    source,
                }),
                Err(error) => broken.push(error),
            }
        }
        if let Err(error @ ToolkitError::BadRoot(_)) = default {
            broken.push(error);
        }
        (working, broken)
    }
}

impl Toolkit {
    /// The toolkit at `GPUMAKE_CUDA`, or else the first found whose release is `wanted`.
    pub fn find(
        wanted: Option<Version>,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<Self, ToolkitError> {
        if let Some(root) = environment.get(OVERRIDE) {
            return Self::at_override(root.into(), wanted, environment, notify);
        }
        let (mut found, mut broken) = (Vec::new(), None);
        for (_, candidate) in Self::candidates(environment) {
            match candidate {
                Ok(toolkit) if toolkit.fits(wanted) => return Ok(toolkit),
                Ok(toolkit) => found.push(toolkit.version),
                Err(error) => broken = broken.or(Some(error)),
            }
        }
        Err(match wanted {
            Some(wanted) => ToolkitError::NoneFits { wanted, found },
            None => broken.unwrap_or(ToolkitError::NotFound),
        })
    }

    /// Every toolkit on this machine, working or not, once each, in the order of precedence.
    fn candidates(
        environment: &Environment,
    ) -> impl Iterator<Item = (Source, Result<Self, ToolkitError>)> {
        let mut seen = HashSet::new();
        let programs = SOURCES.into_iter().flat_map(|source| {
            (source.programs(environment).into_iter()).map(move |nvcc| (source, nvcc))
        });
        programs
            .filter(move |(_, nvcc)| nvcc.canonicalize().is_ok_and(|real| seen.insert(real)))
            .map(|(source, nvcc)| (source, Self::of_nvcc(&nvcc, environment)))
    }

    /// nvcc's third number is not the toolkit's, so only the first two are compared.
    fn fits(&self, wanted: Option<Version>) -> bool {
        wanted.is_none_or(|mut wanted| {
            wanted.patch = None;
            wanted.contains(self.version)
        })
    }

    fn at_override(
        root: PathBuf,
        wanted: Option<Version>,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<Self, ToolkitError> {
        let nvcc = nvcc_under(&root, environment).pop();
        let toolkit = Self::of_nvcc(&nvcc.ok_or(ToolkitError::BadRoot(root))?, environment)?;
        if let Some(wanted) = wanted.filter(|_| !toolkit.fits(wanted)) {
            notify(Notice::Warning(format!(
                "{OVERRIDE} chooses CUDA {}, although the project asks for CUDA {wanted}",
                toolkit.version.release()
            )));
        }
        Ok(toolkit)
    }
}

impl Source {
    /// The nvcc programs that this source offers, the preferred one first.
    pub(super) fn programs(self, environment: &Environment) -> Vec<PathBuf> {
        let roots = match self {
            Self::Root(variable) => Vec::from_iter(environment.get(variable).map(PathBuf::from)),
            Self::UsualPlace => usual_places(environment),
            Self::Installed => newest_first(
                environment.toolkits_directory().unwrap_or_default(),
                "cuda-",
            ),
            Self::SearchPath => return program::find_all(environment, "nvcc".as_ref()).collect(),
            Self::Compiler => {
                let named = match environment.exact_text("CUDACXX") {
                    Ok(value) => value.and_then(|value| Some(program::split_variable(&value)?.0)),
                    Err(_) => environment.get("CUDACXX").map(PathBuf::from),
                };
                // It may name the clang that compiles CUDA, which is no part of a toolkit.
                let named = named.filter(|name| CompilerKind::of(name) != Some(CompilerKind::Cc));
                let found = named.and_then(|name| program::find_all(environment, &name).next());
                return Vec::from_iter(found);
            }
        };
        roots
            .iter()
            .flat_map(|root| nvcc_under(root, environment))
            .collect()
    }
}

/// The nvcc of a toolkit's root, or of a folder that pip installed one into.
pub(super) fn nvcc_under(root: &Path, environment: &Environment) -> Vec<PathBuf> {
    let mut roots = entries(&root.join("nvidia"), "cu");
    roots.push(root.to_owned());
    let find = |root: &PathBuf| program::find_all(environment, &nvcc_in(root));
    roots.iter().flat_map(find).collect()
}

fn usual_places(environment: &Environment) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        if let Some(prefix) = environment.get(variable).map(PathBuf::from) {
            let pythons = python_folders(&prefix);
            roots.push(prefix.clone());
            roots.extend(
                (Platform::NATIVE != Platform::Linux).then(|| prefix.join(CONDA_ON_WINDOWS)),
            );
            roots.extend(pythons);
        }
    }
    match Platform::NATIVE {
        Platform::Linux => {
            for parent in ["/usr/local", "/opt"].map(PathBuf::from) {
                roots.push(parent.join("cuda"));
                roots.extend(newest_first(parent, "cuda-"));
            }
        }
        Platform::MinGw | Platform::Msvc => {
            if let Some(programs) = environment.get("ProgramFiles").map(PathBuf::from) {
                let parent = programs.join("NVIDIA GPU Computing Toolkit").join("CUDA");
                roots.extend(newest_first(parent, "v"));
            }
        }
    }
    roots
}

/// The folders named by `prefix` and a version: the newest first, but those too new for the driver last.
fn newest_first(parent: PathBuf, prefix: &str) -> Vec<PathBuf> {
    let version = |root: &Path| Version::leading(program::file_name(root).strip_prefix(prefix)?);
    let mut roots = entries(&parent, prefix);
    let driver = (roots.len() > 1).then(Driver::version).and_then(Result::ok);
    roots.sort_by_key(|root| {
        let release = version(root).map(Version::release);
        (driver.is_some() && release > driver, Reverse(version(root)))
    });
    roots
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Root(variable) => variable,
            Self::Compiler => "CUDACXX",
            Self::SearchPath => "PATH",
            Self::UsualPlace => "usual place",
            Self::Installed => "installed",
        })
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string().replace(' ', "_"))
    }
}
