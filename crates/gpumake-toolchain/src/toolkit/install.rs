//! Installs NVIDIA's wheels with pip, and completes them to the layout that build tools expect.
//!
//! An installation is a folder `cuda-VERSION`, named after the version of the `cuda-toolkit` wheel.
//! It is made under a temporary name and then renamed, so it is either complete or absent.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpumake_engine::Lock;
use gpumake_engine::sys::files::symlink;
use tempfile::TempDir;

use super::error::FIRST_WITH_WHEELS;
use super::find::{Source, nvcc_under};
use super::layout::installation_of;
use super::{Toolkit, ToolkitError, lto, stub};
use crate::folder::entries;
use crate::gpu::Driver;
use crate::host::{HostCompiler, HostRequest};
use crate::{Environment, Notice, Notify, Platform, Version, program};

/// The terms under which NVIDIA's wheels are installed.
const LICENCE: &str =
    "NVIDIA's CUDA Toolkit End User License Agreement, https://docs.nvidia.com/cuda/eula/";

const COMPILER_WHEELS: &str = "nvcc,cudart,cccl,crt,nvvm";

/// How many of pip's last lines an error shows.
const PIP_LINES: usize = 6;

impl Toolkit {
    /// [`Self::find`], which installs the release `fallback` if it finds none that fits.
    pub fn find_or_install(
        wanted: Option<Version>,
        fallback: Option<Version>,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<Self, ToolkitError> {
        match (Self::find(wanted, environment, notify), fallback) {
            (Err(ToolkitError::NotFound | ToolkitError::NoneFits { .. }), Some(release)) => {
                Self::install(release, environment, notify)
            }
            (found, _) => found,
        }
    }

    /// Installs a release into the user's data folder, unless it is there already.
    ///
    /// For a major version alone, that is the newest release that this machine's driver can run.
    pub fn install(
        wanted: Version,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<Self, ToolkitError> {
        if wanted.major < FIRST_WITH_WHEELS {
            return Err(ToolkitError::NoWheels(wanted));
        }
        let home = (environment.toolkits_directory()).ok_or(ToolkitError::NoHome)?;
        let _lock = lock(&home, notify)?;
        if let Some(toolkit) = installed(wanted, environment) {
            return Ok(toolkit);
        }
        let host = HostCompiler::choose(&HostRequest::default(), environment)?;
        notify(Notice::Progress(format!(
            "Installing CUDA {wanted} into {}, under {LICENCE}",
            home.display()
        )));
        let requirement = requirement(wanted, Driver::version().ok());
        let staging = download(&requirement, &home, environment)?;
        let toolkit = in_folder(staging.path(), environment)?;
        add_unversioned_links(&toolkit.root.join("lib"))?;
        // nvcc 13.0 and CMake look in `lib64`.
        symlink("lib", toolkit.root.join("lib64"))?;
        lto::place_library(&toolkit.root)?;
        stub::build(&toolkit, &host, &toolkit.root.join("lib/stubs"))?;

        let version = wheel_version(staging.path()).unwrap_or(toolkit.version.release());
        let folder = home.join(format!("cuda-{version}"));
        fs_err::rename(staging.path(), &folder)?;
        in_folder(&folder, environment)
    }

    /// Adds one of `cuda-toolkit`'s extras to a toolkit that gpumake installed.
    pub(super) fn add_wheel(
        &self,
        extra: &str,
        library: &str,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<(), ToolkitError> {
        let (home, version) =
            installation_of(&self.root, environment).ok_or(ToolkitError::NoHome)?;
        let _lock = lock(&home, notify)?;
        let file_name = Platform::NATIVE.shared_library(library);
        if !entries(&self.root.join("lib"), &file_name).is_empty() {
            return Ok(());
        }
        notify(Notice::Progress(format!(
            "Installing {extra} for CUDA {version}, under {LICENCE}"
        )));
        let requirement = format!("cuda-toolkit[{extra}]=={version}.*");
        let staging = download(&requirement, &home, environment)?;
        let added = (staging.path().join("nvidia")).join(program::file_name(&self.root));
        add_unversioned_links(&added.join("lib"))?;
        let mut moves = Vec::new();
        plan_merge(&added, &self.root, &mut moves);
        // The library moves last, because its presence marks the wheel as installed.
        moves.sort_by_key(|(from, _)| program::file_name(from).starts_with(&file_name));
        for (from, to) in moves {
            fs_err::rename(from, to)?;
        }
        Ok(())
    }
}

fn installed(wanted: Version, environment: &Environment) -> Option<Toolkit> {
    let programs = Source::Installed.programs(environment);
    let mut toolkits = programs
        .iter()
        .flat_map(|nvcc| Toolkit::of_nvcc(nvcc, environment));
    toolkits.find(|toolkit| {
        installation_of(&toolkit.root, environment)
            .is_some_and(|(_, version)| wanted.contains(version))
    })
}

fn in_folder(folder: &Path, environment: &Environment) -> Result<Toolkit, ToolkitError> {
    let nvcc = nvcc_under(folder, environment).pop();
    let nvcc = nvcc.ok_or_else(|| ToolkitError::NotNvcc(folder.to_owned()))?;
    Toolkit::of_nvcc(&nvcc, environment)
}

/// Waits for other installs, then removes the partial folders that killed ones have left.
fn lock(home: &Path, notify: Notify<'_>) -> Result<Lock, ToolkitError> {
    fs_err::create_dir_all(home)?;
    let lock = Lock::exclusive(&home.join(".installing"), || {
        let message = format!("waiting for another install in {}", home.display());
        notify(Notice::Progress(message));
    })?;
    entries(home, ".partial")
        .iter()
        .try_for_each(fs_err::remove_dir_all)?;
    Ok(lock)
}

/// pip's requirement is a range, so that pip can fall back from a release that does not resolve.
fn requirement(wanted: Version, driver: Option<Version>) -> String {
    let ceiling = driver.filter(|driver| wanted.minor.is_none() && driver.major == wanted.major);
    let bound =
        ceiling.map(|driver| format!(",<{}.{}", driver.major, driver.minor.unwrap_or(0) + 1));
    format!(
        "cuda-toolkit[{COMPILER_WHEELS}]=={wanted}.*{}",
        bound.unwrap_or_default()
    )
}

fn download(
    requirement: &str,
    home: &Path,
    environment: &Environment,
) -> Result<TempDir, ToolkitError> {
    let python = program::find_all(environment, "python3".as_ref()).next();
    let staging = tempfile::Builder::new()
        .prefix(".partial")
        .tempdir_in(home)?;
    let output = Command::new(python.ok_or(ToolkitError::NoPip)?)
        // `-m` imports from the working folder, which must not be the user's project.
        .current_dir(staging.path())
        .args(["-m", "pip", "install", "--quiet", "--no-input"])
        .args(["--disable-pip-version-check", "--only-binary=:all:"])
        .args(["--no-compile", "--no-user", "--target"])
        .arg(staging.path())
        .arg(requirement)
        .stdin(Stdio::null())
        .output()?;
    if output.status.success() {
        return Ok(staging);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    if stderr.contains("No module named pip") {
        return Err(ToolkitError::NoPip);
    }
    let lines: Vec<_> = stderr.lines().map(|line| format!("  {line}")).collect();
    Err(ToolkitError::Pip {
        requirement: requirement.to_owned(),
        output: lines[lines.len().saturating_sub(PIP_LINES)..].join("\n"),
    })
}

fn wheel_version(folder: &Path) -> Option<Version> {
    const PREFIX: &str = "cuda_toolkit-";
    let record = entries(folder, PREFIX).pop()?;
    Version::leading(program::file_name(&record).strip_prefix(PREFIX)?)
}

/// Links `libx.so` to `libx.so.N`: wheels cannot hold links, and `-lx` needs one.
fn add_unversioned_links(folder: &Path) -> Result<(), ToolkitError> {
    for library in entries(folder, "lib") {
        let name = program::file_name(&library);
        if let Some(stem) = Platform::NATIVE.versioned_library_name(name) {
            let plain = folder.join(Platform::NATIVE.shared_library(stem));
            if !plain.exists() {
                symlink(name, plain)?;
            }
        }
    }
    Ok(())
}

/// Lists the renames that move into `to` every file of `from` that `to` lacks.
fn plan_merge(from: &Path, to: &Path, moves: &mut Vec<(PathBuf, PathBuf)>) {
    for entry in entries(from, "") {
        let target = to.join(program::file_name(&entry));
        if target.is_dir() {
            plan_merge(&entry, &target, moves);
        } else if !target.exists() {
            moves.push((entry, target));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(wanted: &str, driver: Option<Version>) -> String {
        let requirement = requirement(wanted.parse().unwrap(), driver);
        requirement.split_once(']').unwrap().1.to_owned()
    }

    #[test]
    fn a_major_version_means_the_newest_that_the_driver_runs() {
        assert_eq!(range("13", Some(Version::new(13, 1))), "==13.*,<13.2");
        assert_eq!(range("13", Some(Version::new(14, 0))), "==13.*");
        assert_eq!(range("13", None), "==13.*");
        assert_eq!(range("13.4", Some(Version::new(13, 1))), "==13.4.*");
    }
}
