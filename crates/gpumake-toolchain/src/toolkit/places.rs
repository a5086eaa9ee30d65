//! Finds a library's header and files: in the toolkit or, if NVIDIA releases it separately, where
//! users and package managers put it. It starts no process.

use std::path::{Path, PathBuf};

use super::layout::{python_folders, wheels_folder, windows_libraries};
use super::packages::{Package, Release};
use super::{Library, LinkKind, Toolkit};
use crate::folder::entries;
use crate::host::HostCompiler;
use crate::{Environment, Platform};

/// Folders of headers, and the folders of libraries that belong to them.
pub(super) struct Place {
    includes: Vec<PathBuf>,
    libraries: Vec<PathBuf>,
}

/// What a place has of a library.
pub(super) struct Held {
    /// The folder with its header.
    pub(super) include: Option<PathBuf>,
    /// Its files in link order. A stub may be missing, since one can be made from the header.
    pub(super) files: Vec<PathBuf>,
}

impl Place {
    /// The library, if both its header and its file are here.
    pub(super) fn holds(&self, library: Library, platform: Platform) -> Option<Held> {
        let include = match library.package.header {
            Some(header) => Some(self.includes.iter().find(|it| it.join(header).is_file())?),
            None => None,
        };
        let own = self.file(library, platform);
        if own.is_none() && library.stem.is_some() && !library.is_made_from_headers(platform) {
            return None;
        }
        let parts =
            (library.parts.iter()).filter_map(|stem| self.find(stem, library.kind, platform));
        Some(Held {
            include: include.cloned(),
            files: own.into_iter().chain(parts).collect(),
        })
    }

    pub(super) fn file(&self, library: Library, platform: Platform) -> Option<PathBuf> {
        let mut stems = library.without_device_link.into_iter().chain(library.stem);
        stems.find_map(|stem| self.find(stem, library.kind, platform))
    }

    fn find(&self, stem: &str, kind: LinkKind, platform: Platform) -> Option<PathBuf> {
        let existing = |path: PathBuf| path.is_file().then_some(path);
        let versioned = |folder| entries(folder, &platform.versioned_library(stem, "")).into_iter();
        self.libraries.iter().find_map(|folder| match kind {
            // NVIDIA builds for Windows with Microsoft's tools, whose archives MinGW reads too.
            _ if platform.has_dlls() => {
                let stem = if stem == "nvidia-ml" { "nvml" } else { stem };
                existing(folder.join(Platform::Msvc.static_library(stem)))
            }
            LinkKind::Static => existing(folder.join(platform.static_library(stem))),
            LinkKind::Stub => existing(folder.join("stubs").join(platform.shared_library(stem))),
            LinkKind::Shared => existing(folder.join(platform.shared_library(stem)))
                .or_else(|| versioned(folder).next()),
        })
    }

    /// The folders below a prefix, of which a cross build may only use those named for its target
    /// unless the prefix `is_for_target`.
    fn below(prefix: &Path, processor: &str, is_for_target: bool) -> Self {
        let multiarch = format!("{processor}-linux-gnu");
        let mut libraries = vec![prefix.join("lib").join(&multiarch)];
        if is_for_target {
            libraries.extend([prefix.join("lib64"), prefix.join("lib")]);
            libraries.extend(windows_libraries(prefix, processor));
        }
        let include = prefix.join("include");
        Self {
            includes: vec![include.join(multiarch), include],
            libraries,
        }
    }

    /// The place whose folders the compiler and the loader search without being told to.
    pub(super) fn standard(host: &HostCompiler) -> Self {
        Self::of_system("usr", host)
    }

    fn of_system(prefix: &str, host: &HostCompiler) -> Self {
        let prefix = host.sysroot().unwrap_or("/".as_ref()).join(prefix);
        let is_for_target = host.sysroot().is_some() || host.is_native();
        Self::below(&prefix, host.processor(), is_for_target)
    }

    pub(super) fn has_folder(&self, folder: &Path) -> bool {
        (self.includes.iter().chain(&self.libraries)).any(|own| own == folder)
    }
}

impl Toolkit {
    /// The toolkit's own folders for a processor.
    pub(super) fn own_place(&self, processor: &str) -> Place {
        Place {
            // conda puts separate packages into the root's `include`, outside `targets`.
            includes: vec![self.include.clone(), self.root.join("include")],
            libraries: self.layout.library_folders(&self.root, processor),
        }
    }

    /// The library in the first place that has it.
    pub(super) fn search(
        &self,
        library: Library,
        host: &HostCompiler,
        environment: &Environment,
    ) -> Option<Held> {
        let places = self.places(library.package, host, environment);
        (places.iter()).find_map(|place| place.holds(library, host.platform()))
    }

    /// Where a package may be, in the order of precedence.
    fn places(
        &self,
        package: &Package,
        host: &HostCompiler,
        environment: &Environment,
    ) -> Vec<Place> {
        let (processor, is_native) = (host.processor(), host.is_native());
        let Release::Separate { variables, .. } = package.release else {
            // NVIDIA's installer keeps CUPTI apart.
            let extras = Place::below(&self.root.join("extras/CUPTI"), processor, is_native);
            return vec![self.own_place(processor), extras];
        };
        let listed = |variable: &str| {
            let value = environment.get(variable).unwrap_or_default();
            let prefixes = std::env::split_paths(&value).filter(|prefix| prefix.is_absolute());
            Vec::from_iter(prefixes.map(|prefix| Place::below(&prefix, processor, true)))
        };
        let mut places = Vec::from_iter(variables.iter().flat_map(|variable| listed(variable)));
        places.push(self.own_place(processor));
        if is_native {
            let wheels = self.installed_wheels(package, environment);
            places.extend(
                wheels
                    .iter()
                    .map(|wheel| Place::below(wheel, processor, true)),
            );
        }
        places.extend(listed("CMAKE_PREFIX_PATH"));
        places.extend(["usr/local", "usr"].map(|prefix| Place::of_system(prefix, host)));
        places
    }

    /// The folders of the package's wheel beside the toolkit's, and in the active environment.
    /// Wheels for all versions of CUDA use the same folder, so pip's record tells them apart.
    fn installed_wheels(&self, package: &Package, environment: &Environment) -> Vec<PathBuf> {
        let record = format!("{}-", package.wheel_name(self.version).replace('-', "_"));
        let beside = wheels_folder(&self.root).map(Path::to_owned);
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|variable| environment.get(variable));
        let active = (active.iter().flatten()).flat_map(|prefix| python_folders(prefix.as_ref()));
        (beside.into_iter().chain(active))
            .filter(|folder| !entries(folder, &record).is_empty())
            .map(|folder| folder.join(package.wheel_folder(self.version)))
            .collect()
    }
}
