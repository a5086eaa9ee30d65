//! Finds ROCm: HIP's headers and libraries, a clang, and the device libraries that it links into
//! kernels. AMD's packages keep all of them in one folder, and distributions among their own files.

use std::cmp::Reverse;
use std::env::consts::ARCH;
use std::fmt;
use std::path::{Path, PathBuf};

use gpumake_engine::json_path;
use gpumake_engine::sys::paths;
use serde::Serialize;

use super::{Clang, ClangError};
use crate::arch::AmdArchs;
use crate::{Environment, Version, folder, program, text};

const VERSION_HEADER: &str = "include/hip/hip_version.h";

/// The prefix whose folders every compiler, linker and loader searches by itself.
const SYSTEM: &str = "/usr";

const DEVICE_LIBRARY_VARIABLE: &str = "HIP_DEVICE_LIB_PATH";
const DEVICE_LIBRARY_FOLDER: &str = "amdgcn/bitcode";

/// How the name of a processor's own device library starts.
const PROCESSOR_LIBRARY: &str = "oclc_isa_version_";

/// An installation of ROCm.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rocm {
    #[serde(serialize_with = "json_path::as_text")]
    root: PathBuf,
    /// HIP's, whose first two numbers are ROCm's.
    version: Version,
}

impl Rocm {
    /// HIP's runtime, by its name for `-l`.
    pub const RUNTIME: &str = "amdhip64";

    /// The one that `ROCM_PATH` or `HIP_PATH` names; or else the one around `HIPCXX` or `hipcc`; or
    /// else one in `/opt` or among the system's files.
    pub fn find(environment: &Environment) -> Result<Self, ClangError> {
        for variable in ["ROCM_PATH", "HIP_PATH"] {
            if let Some(value) = environment.exact_text(variable)? {
                let root = std::path::absolute(&value).unwrap_or_default();
                // Before ROCm 6, HIP had a folder of its own.
                let above = root.parent().filter(|_| root.ends_with("hip"));
                let found = above.and_then(Self::at).or_else(|| Self::at(&root));
                return found.ok_or_else(|| {
                    ClangError::unfit(
                        format!("{variable} is `{value}`, which has no {VERSION_HEADER}"),
                        "set it to ROCm's folder, such as /opt/rocm, or unset it",
                    )
                });
            }
        }
        let named = environment.exact_text("HIPCXX")?;
        let named = named.and_then(|value| Some(program::split_variable(&value)?.0));
        let programs = (named.into_iter().chain(["hipcc".into()]))
            .filter_map(|name| paths::real(program::find_all(environment, &name).next()?).ok());
        let mut around = programs.filter_map(|program| program.ancestors().find_map(Self::at));
        let versioned = || {
            let roots = folder::entries(Path::new("/opt"), "rocm-").into_iter();
            (roots.filter_map(|root| Self::at(&root))).min_by_key(|it| Reverse(it.version))
        };
        let found = (around.next().or_else(|| Self::at("/opt/rocm".as_ref())))
            .or_else(versioned)
            .or_else(|| Self::at(SYSTEM.as_ref()));
        let found = found.ok_or(ClangError::NoRocm)?;
        text::require("ROCm's folder", &found.root)?;
        Ok(found)
    }

    fn at(root: &Path) -> Option<Self> {
        let header = std::fs::read_to_string(root.join(VERSION_HEADER)).ok()?;
        let number = |part: &str| {
            let (_, rest) = header.split_once(&format!("#define HIP_VERSION_{part} "))?;
            rest.split_whitespace().next()?.parse().ok()
        };
        let version = Version {
            patch: number("PATCH"),
            ..Version::new(number("MAJOR")?, number("MINOR")?)
        };
        let root = root.to_owned();
        Some(Self { root, version })
    }

    /// The folder that holds `include/hip`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// HIP's version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Whether compilers and the loader find its files unaided. Naming the system's folders would put
    /// them before others, which breaks the C++ library's `#include_next`.
    pub fn is_among_system_files(&self) -> bool {
        self.root == Path::new(SYSTEM)
    }

    /// The flags with which any compiler of gcc's dialect reads HIP's headers.
    pub fn header_flags(&self) -> Vec<String> {
        let include = format!("-isystem{}", self.root.join("include").display());
        let include = Some(include).filter(|_| !self.is_among_system_files());
        Vec::from_iter(
            include
                .into_iter()
                .chain(["-D__HIP_PLATFORM_AMD__=1".into()]),
        )
    }

    /// The file of a shared library, by its name for `-l`.
    pub fn library(&self, name: &str) -> Result<PathBuf, ClangError> {
        let file = format!("lib{name}.so");
        let mut places = self.library_folders().map(|it| it.join(&file));
        places.find(|path| path.is_file()).ok_or_else(|| {
            let hint = format!("install its development package, {name}-dev or lib{name}-dev");
            ClangError::unfit(format!("{self} has no {file}"), hint)
        })
    }

    fn library_folders(&self) -> impl Iterator<Item = PathBuf> {
        let names = [&format!("lib/{ARCH}-linux-gnu"), "lib64", "lib"];
        names.map(|name| self.root.join(name)).into_iter()
    }

    /// The clang that `HIPCXX` names, or the one in `HIP_CLANG_PATH`; or else ROCm's own, the one that
    /// its `hipcc` runs, or the newest on `PATH`.
    pub fn clang(&self, environment: &Environment) -> Result<Clang, ClangError> {
        if let Some(value) = environment.exact_text("HIPCXX")? {
            return Clang::named("HIPCXX", value, environment);
        }
        let named = environment.get("HIP_CLANG_PATH").map(PathBuf::from);
        let own = ["lib/llvm/bin", "llvm/bin"].map(|folder| self.root.join(folder));
        let mut programs = named.into_iter().chain(own).map(|it| it.join("clang++"));
        let found = match programs.find(|program| program.is_file()) {
            Some(program) => Clang::at(&program, environment)?,
            None => Clang::behind(&self.root.join("bin/hipcc"), environment),
        };
        found.or_else(|| Clang::newest(environment)).ok_or_else(|| {
            let hint = "install the package hipcc, or set HIPCXX to a clang++";
            ClangError::unfit(format!("found no clang for {self}"), hint)
        })
    }

    /// The folder of the device libraries: `HIP_DEVICE_LIB_PATH`, or else ROCm's or clang's own.
    pub fn device_libraries(
        &self,
        clang: &Clang,
        environment: &Environment,
    ) -> Result<PathBuf, ClangError> {
        let has_them = |folder: &PathBuf| folder.join("ocml.bc").is_file();
        if let Some(value) = environment.exact_text(DEVICE_LIBRARY_VARIABLE)? {
            let mut named = std::env::split_paths(&value).flat_map(std::path::absolute);
            return named.find(has_them).ok_or_else(|| {
                ClangError::unfit(
                    format!("{DEVICE_LIBRARY_VARIABLE} is `{value}`, which has no ocml.bc"),
                    format!("set it to ROCm's folder {DEVICE_LIBRARY_FOLDER}, or unset it"),
                )
            });
        }
        let resources = clang.answer(&["-print-resource-dir"], environment);
        let resources = resources.map(|printed| PathBuf::from(printed.trim_end()));
        let of_clang = resources.into_iter().flat_map(|it| [it.join("lib"), it]);
        let bases =
            (std::iter::once(self.root.clone()).chain(of_clang)).chain(self.library_folders());
        let mut folders = bases.map(|base| base.join(DEVICE_LIBRARY_FOLDER));
        folders.find(has_them).ok_or_else(|| {
            ClangError::unfit(
                format!("{self} has no device libraries"),
                format!("install the package rocm-device-libs, or set {DEVICE_LIBRARY_VARIABLE}"),
            )
        })
    }

    /// Fails unless both clang and the device libraries in `folder` know each of `archs`.
    pub fn check_archs(
        clang: &Clang,
        folder: &Path,
        archs: &AmdArchs,
        environment: &Environment,
    ) -> Result<(), ClangError> {
        let names = Vec::from_iter(archs.iter().map(ToString::to_string));
        clang.check_archs("hip", &names, environment)?;
        let known = Self::processors(folder);
        let mut wanted = archs.iter().map(|arch| arch.processor.name());
        match wanted.find(|it| it.starts_with("gfx") && !known.iter().any(|known| known == it)) {
            Some(processor) if !known.is_empty() => Err(ClangError::unsupported(
                format!(
                    "the device libraries in {} lack {processor}",
                    folder.display()
                ),
                format!("it needs a newer ROCm; these have {}", known.join(", ")),
            )),
            _ => Ok(()),
        }
    }

    /// The processors that have a device library of their own in `folder`.
    pub fn processors(folder: &Path) -> Vec<String> {
        let files = folder::entries(folder, PROCESSOR_LIBRARY);
        let numbers = files.iter().filter_map(|file| {
            (program::file_name(file).strip_prefix(PROCESSOR_LIBRARY))?.strip_suffix(".bc")
        });
        numbers.map(|number| format!("gfx{number}")).collect()
    }
}

/// Such as `ROCm 6.4 (/opt/rocm)`.
impl fmt::Display for Rocm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (release, root) = (self.version.release(), self.root.display());
        write!(formatter, "ROCm {release} ({root})")
    }
}
