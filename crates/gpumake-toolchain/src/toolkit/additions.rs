//! Adds libraries to a toolkit that gpumake installed.
//!
//! Every wheel goes into the toolkit's own `include` and `lib`, also one that pip would give a
//! folder of its own, so that nvcc, CMake and the libraries themselves find it with no flag.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use super::layout::{installation_of, wheels_folder};
use super::packages::{Package, Release};
use super::pip::{self, LICENCE, TOOLKIT_RECORD};
use super::{Library, Toolkit, ToolkitError, stub};
use crate::folder::entries;
use crate::host::{HostCompiler, HostRequest};
use crate::{Environment, Notice, Notify, Platform, Version, program};

impl Library {
    /// Fails unless one of NVIDIA's wheels holds the library.
    pub fn require_wheel(&self) -> Result<(), ToolkitError> {
        (self.is_in_wheel.then_some(())).ok_or(ToolkitError::NotInWheels(self.name))
    }
}

impl Toolkit {
    /// Installs those of the libraries that this toolkit of gpumake's lacks, and all that they need.
    pub fn add_libraries(
        &self,
        libraries: &[Library],
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<(), ToolkitError> {
        libraries.iter().try_for_each(Library::require_wheel)?;
        let (home, version) =
            installation_of(&self.root, environment).ok_or(ToolkitError::NoHome)?;
        let _lock = pip::lock(&home, notify)?;
        let (place, mut wanted) = (
            self.own_place(ARCH),
            Library::with_needs_and_loads(libraries),
        );
        wanted.retain(|library| library.is_used_on(Platform::NATIVE));
        let held = |library: &Library| place.holds(*library, Platform::NATIVE);
        // What a library needs comes first, so a killed install leaves no library that cannot load.
        let mut packages = Vec::new();
        for library in wanted.iter().rev().filter(|it| held(it).is_none()) {
            if !packages.contains(&library.package) {
                packages.push(library.package);
            }
        }
        for package in packages {
            self.add_package(package, &home, version, environment, notify)?;
        }
        for library in &wanted {
            held(library).ok_or(ToolkitError::NotInWheels(library.name))?;
            if library.is_made_from_headers(Platform::NATIVE) {
                let host = HostCompiler::choose(&HostRequest::default(), environment)?;
                stub::build(*library, &self.include, &host, &self.root.join("lib/stubs"))?;
            }
        }
        Ok(())
    }

    fn add_package(
        &self,
        package: &Package,
        home: &Path,
        version: Version,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<(), ToolkitError> {
        let (name, requirement, licence) = match package.release {
            Release::WithToolkit { extra, .. } => (extra, self.pin(package, version)?, LICENCE),
            Release::Separate { .. } => {
                let requirement = package.runtime_wheel(version).requirement;
                (package.conda, requirement, "NVIDIA's licence for it")
            }
        };
        notify(Notice::Progress(format!(
            "Installing {name} for CUDA {version}, under {licence}"
        )));
        // The wheels require each other without versions, so pip would fetch the newest of each,
        // even of one that is here.
        let staging = pip::download(&["--no-deps"], &[requirement], home, environment)?;
        let added = staging.path().join(package.wheel_folder(version));
        pip::add_unversioned_links(&added.join("lib"))?;
        let mut moves = Vec::new();
        for folder in ["bin", "lib", "include"] {
            plan_merge(&added.join(folder), &self.root.join(folder), &mut moves);
        }
        // The header, or its folder, moves last, because it marks the wheel as installed.
        let header = package.header.map(|header| self.include.join(header));
        moves.sort_by_key(|(_, to)| header.as_ref().is_some_and(|it| it.starts_with(to)));
        for (from, to) in moves {
            fs_err::rename(from, to)?;
        }
        Ok(())
    }

    /// The requirement with which this release's `cuda-toolkit` wheel pins a package.
    fn pin(&self, package: &Package, version: Version) -> Result<String, ToolkitError> {
        let records = wheels_folder(&self.root).map(|folder| entries(folder, TOOLKIT_RECORD));
        let metadata = match records.unwrap_or_default().pop() {
            Some(record) => fs_err::read_to_string(record.join("METADATA"))?,
            None => String::new(),
        };
        let wheel = package.wheel_name(version);
        let pin = requirement_in(&metadata, &wheel, Platform::NATIVE).map(str::to_owned);
        pin.ok_or(ToolkitError::NotInRelease { wheel, version })
    }
}

/// What a wheel's metadata requires of the wheel `name` on a platform, without the markers.
fn requirement_in<'m>(metadata: &'m str, name: &str, platform: Platform) -> Option<&'m str> {
    let system = match platform {
        Platform::Linux => "linux",
        Platform::MinGw | Platform::Msvc => "win32",
    };
    let lines = metadata.lines();
    let mut required = lines.filter_map(|line| line.strip_prefix("Requires-Dist: "));
    required.find_map(|line| {
        let (requirement, markers) = line.split_once(';').unwrap_or((line, ""));
        let is_named = (requirement.strip_prefix(name)?).starts_with(['=', '<', '>', '~']);
        let applies = markers.contains(system) || !markers.contains("sys_platform");
        (is_named && applies).then_some(requirement)
    })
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

    #[test]
    fn a_pin_is_that_of_the_whole_name_on_the_platform() {
        let metadata = "Requires-Dist: nvidia-nvtx-more==1.*; extra == 'all'\n\
                        Requires-Dist: nvidia-nvtx==2.*; sys_platform == 'win32'\n\
                        Requires-Dist: nvidia-nvtx<4,>=3; (sys_platform == 'linux') and extra == 'all'\n";
        assert_eq!(
            requirement_in(metadata, "nvidia-nvtx", Platform::Linux),
            Some("nvidia-nvtx<4,>=3")
        );
        assert_eq!(
            requirement_in(metadata, "nvidia-nvtx", Platform::Msvc),
            Some("nvidia-nvtx==2.*")
        );
        assert_eq!(
            requirement_in(metadata, "nvidia-npp", Platform::Linux),
            None
        );
    }
}
