//! Installs NVIDIA's wheels with pip, and completes them to the layout that build tools expect.
//!
//! An installation is a folder `cuda-VERSION`, named after the version of the `cuda-toolkit` wheel.
//! It is made under a temporary name and then renamed, so it is either complete or absent.

use std::path::Path;

use gpumake_engine::sys::files::symlink;

use super::error::FIRST_WITH_WHEELS;
use super::find::{Source, nvcc_under};
use super::layout::installation_of;
use super::pip::{self, LICENCE, TOOLKIT_RECORD};
use super::{Library, Toolkit, ToolkitError, lto, stub};
use crate::folder::entries;
use crate::gpu::Driver;
use crate::host::{HostCompiler, HostRequest};
use crate::{Environment, Notice, Notify, Platform, Version, program};

const COMPILER_WHEELS: &str = "nvcc,cudart,cccl,crt,nvvm";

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
        let _lock = pip::lock(&home, notify)?;
        if let Some(toolkit) = installed(wanted, environment) {
            return Ok(toolkit);
        }
        // The wheels for Windows lack nothing. Those for Linux need links, and a compiled stub.
        let host = (Library::DRIVER.is_made_from_headers(Platform::NATIVE))
            .then(|| HostCompiler::choose(&HostRequest::default(), environment))
            .transpose()?;
        notify(Notice::Progress(format!(
            "Installing CUDA {wanted} into {}, under {LICENCE}",
            home.display()
        )));
        let requirement = requirement(wanted, Driver::version().ok());
        let staging = pip::download(&[], &[requirement], &home, environment)?;
        let toolkit = in_folder(staging.path(), environment)?;
        if let Some(host) = host {
            complete(&toolkit, &host)?;
        }

        let version = wheel_version(staging.path()).unwrap_or(toolkit.version.release());
        let folder = home.join(format!("cuda-{version}"));
        fs_err::rename(staging.path(), &folder)?;
        in_folder(&folder, environment)
    }
}

fn complete(toolkit: &Toolkit, host: &HostCompiler) -> Result<(), ToolkitError> {
    pip::add_unversioned_links(&toolkit.root.join("lib"))?;
    // nvcc 13.0 and CMake look in `lib64`.
    symlink("lib", toolkit.root.join("lib64"))?;
    lto::place_library(&toolkit.root)?;
    let stubs = toolkit.root.join("lib/stubs");
    stub::build(Library::DRIVER, &toolkit.include, host, &stubs).map(drop)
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

fn wheel_version(folder: &Path) -> Option<Version> {
    let record = entries(folder, TOOLKIT_RECORD).pop()?;
    Version::leading(program::file_name(&record).strip_prefix(TOOLKIT_RECORD)?)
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
