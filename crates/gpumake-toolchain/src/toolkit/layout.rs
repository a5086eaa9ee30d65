//! Where each kind of package puts nvcc, the headers and the libraries.

use std::env::consts::ARCH;
use std::fmt;
use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths;
use serde::Serialize;

use super::ToolkitError;
use crate::folder::entries;
use crate::{Environment, Platform, Version, program};

/// The folder of a conda environment that is the prefix of its packages on Windows.
pub(super) const CONDA_ON_WINDOWS: &str = "Library";

/// How a toolkit was packaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// NVIDIA's installer or system packages, as in `/usr/local/cuda`.
    System,
    /// Debian's and Ubuntu's own package, with headers and libraries among the system's.
    Debian,
    /// A conda environment.
    Conda,
    /// NVIDIA's wheels, installed by the user.
    Pip,
    /// NVIDIA's wheels, installed by gpumake, which may add more of them.
    Gpumake,
}

impl Layout {
    pub(super) fn of(root: &Path, environment: &Environment) -> Self {
        if wheels_folder(root).is_some() {
            let is_own = installation_of(root, environment).is_some();
            if is_own { Self::Gpumake } else { Self::Pip }
        } else if root.join("conda-meta").is_dir() || is_in_conda_on_windows(root) {
            Self::Conda
        } else if root.ends_with("lib/nvidia-cuda-toolkit") {
            Self::Debian
        } else {
            Self::System
        }
    }

    pub(super) fn include(self, root: &Path) -> Result<PathBuf, ToolkitError> {
        let mut bases = target_folders(root, ARCH);
        bases.push(match self {
            Self::Debian => "/usr".into(),
            _ => root.to_owned(),
        });
        (bases.into_iter().map(|base| base.join("include")))
            .find(|folder| folder.join("cuda_runtime.h").is_file())
            .ok_or_else(|| ToolkitError::NoHeaders(root.to_owned()))
    }

    /// The folders that may hold libraries for a processor, the most specific first.
    pub(super) fn library_folders(self, root: &Path, processor: &str) -> Vec<PathBuf> {
        if self == Self::Debian {
            return vec![format!("/usr/lib/{processor}-linux-gnu").into()];
        }
        let targets = target_folders(root, processor).into_iter();
        let mut folders: Vec<_> = targets.map(|target| target.join("lib")).collect();
        folders.extend(windows_libraries(root, processor));
        if processor == ARCH {
            folders.extend([root.join("lib"), root.join("lib64")]);
        }
        folders
    }
}

/// The folder below a prefix in which NVIDIA keeps a processor's libraries, on Windows.
pub(super) fn windows_libraries(prefix: &Path, processor: &str) -> Option<PathBuf> {
    let name = if processor == "aarch64" {
        "arm64"
    } else {
        "x64"
    };
    (Platform::NATIVE.has_dlls()).then(|| prefix.join("lib").join(name))
}

/// The folders from which a program loads the shared libraries that it links from `folder`.
pub(super) fn loaded_from(folder: &Path, platform: Platform) -> Vec<PathBuf> {
    if !platform.has_dlls() {
        return vec![folder.to_owned()];
    }
    let libraries = folder.ancestors().find(|folder| folder.ends_with("lib"));
    let bin = libraries.unwrap_or(folder).with_file_name("bin");
    // Those of CUDA 13's wheels, of its installer, and of earlier releases.
    let folders = [bin.join("x86_64"), bin.join("x64"), bin];
    folders.into_iter().filter(|it| it.is_dir()).collect()
}

/// The nvcc of the toolkit at `root`.
pub(super) fn nvcc_in(root: &Path) -> PathBuf {
    root.join("bin").join(Platform::NATIVE.program("nvcc"))
}

/// The folder that pip installed into, if the toolkit at `root` is from wheels.
pub(super) fn wheels_folder(root: &Path) -> Option<&Path> {
    root.parent().filter(|it| it.ends_with("nvidia"))?.parent()
}

fn is_in_conda_on_windows(root: &Path) -> bool {
    root.ends_with(CONDA_ON_WINDOWS) && root.with_file_name("conda-meta").is_dir()
}

/// The `site-packages` folders of a Python or conda environment.
pub(super) fn python_folders(prefix: &Path) -> Vec<PathBuf> {
    let pythons = match Platform::NATIVE {
        Platform::Linux => entries(&prefix.join("lib"), "python3"),
        Platform::MinGw | Platform::Msvc => vec![prefix.join("Lib")],
    };
    Vec::from_iter(pythons.iter().map(|python| python.join("site-packages")))
}

/// The folder of all installations, and this one's version, if gpumake installed `root`.
pub(super) fn installation_of(
    root: &Path,
    environment: &Environment,
) -> Option<(PathBuf, Version)> {
    let folder = root.ancestors().nth(2)?;
    let version = program::file_name(folder)
        .strip_prefix("cuda-")?
        .parse()
        .ok()?;
    let home = paths::real(environment.toolkits_directory()?).ok()?;
    (folder.parent() == Some(&home)).then_some((home, version))
}

/// The folders under `targets` in which NVIDIA puts the files for a processor.
pub(super) fn target_folders(root: &Path, processor: &str) -> Vec<PathBuf> {
    let server = (processor == "aarch64").then_some("sbsa");
    let names = server.into_iter().chain([processor]);
    names
        .map(|name| root.join(format!("targets/{name}-linux")))
        .collect()
}

/// The program to run for this nvcc, and its toolkit's root.
///
/// nvcc looks for `nvcc.profile` beside the path that it was started by, so a link is replaced by
/// its target. A wrapper may add flags, so it remains the program to run, and its dry run shows
/// where the real nvcc is.
pub(super) fn locate(
    nvcc: &Path,
    environment: &Environment,
) -> Result<(PathBuf, PathBuf), ToolkitError> {
    let real = paths::real(nvcc)?;
    let is_real = real.with_file_name("nvcc.profile").is_file()
        && program::runs_alone(environment.cache, &real);
    let (program, binary) = if is_real {
        (real.clone(), real)
    } else {
        (nvcc.to_owned(), behind_wrapper(nvcc)?)
    };
    let root = binary.ancestors().nth(2);
    let root = root.ok_or_else(|| ToolkitError::NotNvcc(nvcc.to_owned()))?;
    Ok((program, root.to_owned()))
}

fn behind_wrapper(wrapper: &Path) -> Result<PathBuf, ToolkitError> {
    let plan = program::probe(wrapper, &["--dryrun", "-E", "-x", "cu", paths::NULL_DEVICE]);
    let plan = plan.map_err(|source| ToolkitError::Run {
        program: wrapper.to_owned(),
        source,
    })?;
    let mut lines = plan.lines();
    let here = lines.find_map(|line| line.strip_prefix("#$ _HERE_="));
    let here = here.ok_or_else(|| ToolkitError::NotNvcc(wrapper.to_owned()))?;
    Ok(paths::real(
        Path::new(here).join(Platform::NATIVE.program("nvcc")),
    )?)
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::System => "system",
            Self::Debian => "debian",
            Self::Conda => "conda",
            Self::Pip => "pip",
            Self::Gpumake => "gpumake",
        })
    }
}
