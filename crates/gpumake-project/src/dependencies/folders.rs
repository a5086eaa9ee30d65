//! Finds a header and a library by looking into the usual folders. It starts no process.

use std::path::{Path, PathBuf};

use gpumake_toolchain::host::HostCompiler;
use gpumake_toolchain::{Environment, Platform};

use super::found::first_not_text;
use super::{Found, Search};

const PREFIX_VARIABLE: &str = "CMAKE_PREFIX_PATH";

/// The folders that a build for one platform searches.
pub(crate) struct Folders<'a> {
    pub(crate) environment: &'a Environment<'a>,
    /// The compiler, which decides the platform and the processor.
    pub(crate) host: &'a HostCompiler,
    pub(crate) sysroot: Option<&'a Path>,
}

/// How far a search goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Within {
    /// The manifest's `prefixes` alone.
    Prefixes,
    /// Those, the folders that variables name, and the system's.
    All,
}

/// A folder, and whether the compiler and the loader search it by default.
struct Candidate {
    folder: PathBuf,
    is_standard: bool,
}

impl Folders<'_> {
    pub(super) fn find(&self, search: &Search, within: Within) -> Option<Found> {
        if search.header.is_none() && search.libraries.is_empty() {
            return None;
        }
        let mut found = Found::default();
        if let Some(header) = &search.header {
            let below = self.include_folders();
            let candidate = self.folder_with(&[header], search, within, "CPATH", &below)?;
            if !candidate.is_standard {
                found.not_text = first_not_text([&candidate.folder]);
                found.compile_flags = vec![format!("-I{}", candidate.folder.display())];
            }
        }
        if !search.libraries.is_empty() {
            let mut names = search.libraries.iter();
            names.find_map(|name| self.link(search, within, name, &mut found))?;
        }
        Some(found)
    }

    /// Whether programs of this build can run on this machine, from the folders that they link to.
    pub(super) fn is_native(&self) -> bool {
        self.sysroot.is_none() && self.host.is_native()
    }

    /// `found` with a run path for each folder that it is linked from, unless that holds stubs or the
    /// loader always searches it.
    pub(super) fn with_run_paths(&self, mut found: Found) -> Found {
        let system = self.system_libraries();
        let is_needed = |folder: &&Path| {
            let is_known = |known: &PathBuf| known == folder;
            self.is_native()
                && folder.is_absolute()
                && !folder.ends_with("stubs")
                && !found.run_paths.iter().any(is_known)
                && (folder.starts_with("/usr/local") || !system.iter().any(is_known))
        };
        let needed = Vec::from_iter(found.linked_folders().filter(is_needed).map(Path::to_owned));
        found.run_paths.extend(needed);
        found
    }

    /// The folders in which the target platform keeps its pkg-config files.
    pub(super) fn pkg_config_folders(&self) -> Vec<PathBuf> {
        if self.host.platform() != Platform::Linux {
            return self.modules_under(&self.mingw_prefixes());
        }
        let multiarch = format!("usr/lib/{}/pkgconfig", self.multiarch());
        let own = ["usr/lib/pkgconfig", "usr/lib64/pkgconfig"];
        let own = own.into_iter().filter(|_| self.sysroot.is_some());
        let folders = [&*multiarch, "usr/share/pkgconfig"].into_iter().chain(own);
        folders
            .map(|folder| self.system_root().join(folder))
            .collect()
    }

    /// The folders of pkg-config files that some prefixes have.
    pub(super) fn modules_under(&self, prefixes: &[PathBuf]) -> Vec<PathBuf> {
        let multiarch = format!("lib/{}/pkgconfig", self.multiarch());
        let below = [
            &*multiarch,
            "lib64/pkgconfig",
            "lib/pkgconfig",
            "share/pkgconfig",
        ];
        let mut folders = under(prefixes, &below);
        folders.retain(|folder| folder.is_dir());
        folders
    }

    /// The folders of pkg-config files under the prefixes in `CMAKE_PREFIX_PATH`.
    pub(super) fn modules_from_environment(&self) -> Vec<PathBuf> {
        self.modules_under(&self.listed(PREFIX_VARIABLE))
    }

    /// The prefixes of another platform's CMake packages.
    pub(super) fn cmake_prefixes(&self) -> Vec<PathBuf> {
        match (self.host.platform(), self.sysroot) {
            (Platform::Linux, Some(root)) => under(&[root.into()], &["usr/local", "usr", ""]),
            (Platform::Linux, None) => {
                // Debian keeps these beside this machine's, and `share` serves every processor.
                let own = self.multiarch();
                let packages = format!("lib/{own}/cmake");
                under(
                    &["/usr".into()],
                    &[&*own, &packages, "share", "share/cmake"],
                )
            }
            _ => self.mingw_prefixes(),
        }
    }

    pub(super) fn system_includes(&self) -> Vec<PathBuf> {
        self.system_folders(&self.include_folders())
    }

    pub(crate) fn system_libraries(&self) -> Vec<PathBuf> {
        self.system_folders(&self.library_folders())
    }

    /// Where a prefix has its headers.
    fn include_folders(&self) -> [String; 2] {
        ["include".into(), format!("include/{}", self.multiarch())]
    }

    /// Where a prefix has its libraries.
    fn library_folders(&self) -> [String; 3] {
        [
            format!("lib/{}", self.multiarch()),
            "lib64".into(),
            "lib".into(),
        ]
    }

    fn link(&self, search: &Search, within: Within, name: &str, found: &mut Found) -> Option<()> {
        let platform = self.host.platform();
        let shared = platform.shared_library(name);
        let files = Vec::from_iter(platform.library_files(name));
        let below = self.library_folders();
        let candidate = self.folder_with(&files, search, within, "LIBRARY_PATH", &below)?;
        if !candidate.is_standard {
            found.not_text = (found.not_text.take()).or(first_not_text([&candidate.folder]));
            let flag = platform.library_folder_flag(&candidate.folder);
            found.link_flags.push(flag);
            if self.is_native() && candidate.folder.join(shared).is_file() {
                found.run_paths.push(candidate.folder);
            }
        }
        found.link_flags.push(platform.library_flag(name));
        Some(())
    }

    /// The first folder with one of `files`, `below` the manifest's, user's or system's prefixes.
    fn folder_with(
        &self,
        files: &[impl AsRef<Path>],
        search: &Search,
        within: Within,
        variable: &str,
        below: &[String],
    ) -> Option<Candidate> {
        let (mut own, mut system) = (under(&search.prefixes, below), Vec::new());
        if within == Within::All {
            own.extend(self.listed(variable));
            own.extend(under(&self.listed(PREFIX_VARIABLE), below));
            system = self.system_folders(below);
        }
        let has_one = |folder: &&PathBuf| files.iter().any(|file| folder.join(file).is_file());
        let folder = own.iter().chain(&system).find(has_one)?;
        Some(Candidate {
            is_standard: !own.contains(folder),
            folder: folder.clone(),
        })
    }

    fn system_folders(&self, below: &[String]) -> Vec<PathBuf> {
        match self.host.platform() {
            Platform::Linux => {}
            Platform::MinGw => return under(&self.mingw_prefixes(), below),
            Platform::Msvc => {
                let variable = if below.iter().any(|it| it == "include") {
                    "INCLUDE"
                } else {
                    "LIB"
                };
                return self.host.msvc_folders(variable, self.environment);
            }
        }
        if self.host.is_native() || self.sysroot.is_some() {
            let prefixes = ["usr/local", "usr"].map(|prefix| self.system_root().join(prefix));
            return under(&prefixes, below);
        }
        let multiarch = self.multiarch();
        let mut folders = under(&[Path::new("/usr").join(&multiarch), "/usr".into()], below);
        folders.retain(|folder| {
            folder.ends_with("include") || folder.iter().any(|part| part == &*multiarch)
        });
        folders
    }

    /// The prefixes that MinGW searches by itself: in a sysroot, or else as Debian, Fedora and
    /// MSYS2 lay it out. None may be `/usr`, whose headers are for Linux.
    fn mingw_prefixes(&self) -> Vec<PathBuf> {
        let installed = self
            .host
            .cxx()
            .ancestors()
            .nth(2)
            .unwrap_or(Path::new("/usr"));
        let own = installed.join(self.multiarch());
        match self.sysroot {
            _ if self.host.platform() != Platform::MinGw => Vec::new(),
            Some(root) => vec![root.join("mingw"), root.to_owned()],
            None if self.host.is_native() => vec![own, installed.to_owned()],
            None => vec![own.join("sys-root/mingw"), own],
        }
    }

    /// The absolute folders that a variable lists.
    pub(crate) fn listed(&self, variable: &str) -> Vec<PathBuf> {
        let value = self.environment.get(variable).unwrap_or_default();
        let folders = std::env::split_paths(&value);
        folders.filter(|folder| folder.is_absolute()).collect()
    }

    fn multiarch(&self) -> String {
        self.host.platform().triple(self.host.processor())
    }

    fn system_root(&self) -> &Path {
        self.sysroot.unwrap_or(Path::new("/"))
    }
}

fn under(prefixes: &[PathBuf], below: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    let folders = prefixes
        .iter()
        .flat_map(|prefix| below.iter().map(|folder| prefix.join(folder)));
    folders.collect()
}
