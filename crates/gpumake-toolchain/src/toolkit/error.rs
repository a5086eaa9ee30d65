//! What can go wrong in finding, installing and linking a toolkit.

use std::io;
use std::path::PathBuf;

use crate::Version;
use crate::host::HostError;

/// The first major version whose wheels hold a whole compiler.
pub(super) const FIRST_WITH_WHEELS: u32 = 13;

/// What to do about a static library with a toolkit from wheels.
pub(super) const NO_ARCHIVES: &str = "the wheels leave out most static libraries; link the shared \
                                      one, or use a toolkit from NVIDIA's installer or conda-forge";

/// A toolkit, or a part of one, that is missing or unusable.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum ToolkitError {
    #[error(
        "found no CUDA toolkit\nhint: run `gpumake toolkit install 13`, or set GPUMAKE_CUDA to a toolkit's root"
    )]
    NotFound,
    #[error("found no CUDA {wanted}{}\nhint: {}", others(.found), how_to_get(.wanted))]
    NoneFits {
        wanted: Version,
        found: Vec<Version>,
    },
    #[error(
        "GPUMAKE_CUDA is `{0}`, which has no bin/nvcc\nhint: set it to a toolkit's root, such as /usr/local/cuda; `gpumake toolkit list` shows them"
    )]
    BadRoot(PathBuf),
    #[error("`{0}` is not NVIDIA's nvcc\nhint: set GPUMAKE_CUDA to a toolkit's root")]
    NotNvcc(PathBuf),
    #[error(
        "the toolkit at {0} has no cuda_runtime.h\nhint: install its runtime too: nvidia-cuda-runtime with pip, cuda-cudart-dev with conda"
    )]
    NoHeaders(PathBuf),
    #[error("cannot run {program}")]
    Run { program: PathBuf, source: io::Error },
    #[error("NVIDIA's wheels of CUDA {0} are not a whole compiler\nhint: {hint}", hint = how_to_get(.0))]
    NoWheels(Version),
    #[error("cannot tell where to install a toolkit\nhint: set HOME or XDG_DATA_HOME")]
    NoHome,
    #[error(
        "installing a toolkit needs Python 3 with pip\nhint: install it, as with `apt install python3-pip`"
    )]
    NoPip,
    #[error(
        "pip cannot install {requirement}\n{output}\nhint: check the version, and that pip can reach its index"
    )]
    Pip { requirement: String, output: String },
    #[error(
        "CUDA has no library called `{name}`\nhint: the libraries are {known}; most have an archive too, as in cublas-static"
    )]
    UnknownLibrary { name: String, known: String },
    #[error("the toolkit at {root} has no {library} for {triple}\nhint: {hint}")]
    MissingLibrary {
        root: PathBuf,
        library: &'static str,
        triple: String,
        hint: String,
    },
    #[error("NVIDIA's wheels do not hold {0}\nhint: {NO_ARCHIVES}")]
    NotInWheels(&'static str),
    #[error("CUDA {version} has no wheel {wheel}\nhint: use a later release")]
    NotInRelease { wheel: String, version: Version },
    #[error("cannot link the device code of {archive}\n{output}")]
    DeviceLink { archive: PathBuf, output: String },
    #[error("cannot build a stand-in for the driver's library\n{0}")]
    Stub(String),
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

fn others(found: &[Version]) -> String {
    let versions = Vec::from_iter(found.iter().map(|version| version.release().to_string()));
    match versions.as_slice() {
        [] => String::new(),
        _ => format!(", only {}", versions.join(", ")),
    }
}

fn how_to_get(version: &Version) -> String {
    if version.major >= FIRST_WITH_WHEELS {
        return format!("run `gpumake toolkit install {version}`, or set GPUMAKE_CUDA to its root");
    }
    format!(
        "get it from conda-forge with `conda create -p DIR -c conda-forge cuda-nvcc={version} \
         cuda-cudart-dev`, then set GPUMAKE_CUDA=DIR"
    )
}
