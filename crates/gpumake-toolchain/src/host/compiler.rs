//! Identifies a host compiler from what it prints about itself.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use gpumake_engine::Command;
use serde::Serialize;

use super::{HostError, msvc};
use crate::{Dialect, Environment, Platform, Version, folder, program};

/// A C++ compiler, with the C compiler that belongs to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HostCompiler {
    #[serde(rename = "family")]
    pub(super) dialect: Dialect,
    pub(super) version: Version,
    /// The target's triple, such as `x86_64-linux-gnu`.
    pub(crate) triple: String,
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    pub(super) cxx: PathBuf,
    #[serde(skip)]
    pub(super) cc: PathBuf,
    #[serde(skip)]
    pub(super) args: Vec<String>,
    #[serde(skip)]
    pub(super) cc_args: Vec<String>,
    /// Whether `NVCC_PREPEND_FLAGS` or `NVCC_APPEND_FLAGS` names it. nvcc warns of a second
    /// `-ccbin`.
    #[serde(skip)]
    pub(crate) is_in_nvcc_flags: bool,
    /// Set for the dialect of MSVC.
    #[serde(skip)]
    pub(crate) msvc: Option<msvc::Driver>,
    /// What Visual Studio's tools need, outside its developer prompt.
    #[serde(skip)]
    pub(crate) variables: Vec<(OsString, OsString)>,
}

impl HostCompiler {
    /// Finds out what the C++ compiler at this path is.
    pub fn at(cxx: &Path, environment: &Environment) -> Result<Self, HostError> {
        Self::with_args(cxx, Vec::new(), environment)
    }

    /// As [`Self::at`], with arguments for each of its runs.
    pub(super) fn with_args(
        cxx: &Path,
        args: Vec<String>,
        environment: &Environment,
    ) -> Result<Self, HostError> {
        let msvc = msvc::Driver::of(cxx);
        let identity = match msvc {
            Some(_) => msvc::identify(cxx, &args, environment)
                .map(|found| found.map(|(version, triple)| (Dialect::Msvc, version, triple))),
            None => program::probe_once(environment, cxx, &["-v"]).map(|it| read_banner(&it)),
        };
        let identity = identity.map_err(|source| HostError::Run {
            program: cxx.to_owned(),
            source,
        })?;
        let (dialect, version, triple) =
            identity.ok_or_else(|| HostError::Unknown(cxx.to_owned()))?;
        // nvcc's own variables usually name the C driver, which links without the C++ library.
        let as_cxx = sibling(cxx, &[("gcc", "g++"), ("clang", "clang++")]);
        let as_c = sibling(cxx, &[("clang++", "clang"), ("g++", "gcc"), ("c++", "cc")]);
        let compiles_c = as_cxx.is_some() || msvc.is_some();
        let fallback_c = if compiles_c { cxx } else { Path::new("cc") };
        Ok(Self {
            dialect,
            version,
            triple,
            cc: as_c.unwrap_or_else(|| fallback_c.to_owned()),
            cxx: as_cxx.unwrap_or_else(|| cxx.to_owned()),
            cc_args: msvc.map(|_| args.clone()).unwrap_or_default(),
            args,
            is_in_nvcc_flags: false,
            msvc,
            variables: Vec::new(),
        })
    }

    /// How its flags are spelled.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Its version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// What it builds for. [`Self::choose`] refuses a target that is neither Linux nor Windows.
    pub fn platform(&self) -> Platform {
        Platform::of_triple(&self.triple).unwrap_or(Platform::NATIVE)
    }

    /// Whether it builds for this machine's processor and operating system.
    pub fn is_native(&self) -> bool {
        self.processor() == std::env::consts::ARCH && self.platform().has_native_os()
    }

    /// `command` with the variables that this compiler and its tools need.
    pub fn with_variables(&self, mut command: Command) -> Command {
        command.variables.extend_from_slice(&self.variables);
        command
    }

    /// The folders in which Microsoft's tools look for headers or libraries: `INCLUDE` or `LIB`.
    pub fn msvc_folders(&self, variable: &str, environment: &Environment) -> Vec<PathBuf> {
        let own = self.variables.iter().find(|(name, _)| name == variable);
        let value = own.map(|(_, value)| value.clone());
        let value = value.or_else(|| environment.get(variable));
        let value = value.unwrap_or_default().to_string_lossy().into_owned();
        let folders = value.split(Platform::Msvc.path_separator());
        Vec::from_iter(folders.filter(|it| !it.is_empty()).map(PathBuf::from))
    }

    /// The folders that hold the DLLs of MinGW's runtimes, such as `libstdc++-6.dll`.
    pub fn runtime_folders(&self, environment: &Environment) -> Vec<PathBuf> {
        if self.platform() != Platform::MinGw {
            return Vec::new();
        }
        let args = self.args.iter().map(String::as_str);
        let args = Vec::from_iter(args.chain(["-print-search-dirs"]));
        let printed = program::probe_once(environment, &self.cxx, &args).unwrap_or_default();
        let lists = (printed.lines()).filter_map(|line| line.strip_prefix("libraries: ="));
        // Debian keeps the DLLs among the libraries, and other distributions in `bin`.
        let folders =
            (lists.flat_map(std::env::split_paths)).flat_map(|it| [it.join("../bin"), it]);
        let has_dlls = |folder: &PathBuf| {
            (folder::entries(folder, "lib").iter())
                .any(|file| file.extension() == Some("dll".as_ref()))
        };
        let own = self.cxx.parent().map(Path::to_owned);
        folders.chain(own).filter(has_dlls).collect()
    }

    /// The first part of the target's triple, such as `x86_64`.
    pub fn processor(&self) -> &str {
        processor(&self.triple)
    }

    /// The C++ compiler, which also links.
    pub fn cxx(&self) -> &Path {
        &self.cxx
    }

    /// The C compiler.
    pub fn cc(&self) -> &Path {
        &self.cc
    }

    /// Arguments for every run of [`Self::cxx`]: the target, the sysroot, and any that `CXX` holds.
    pub fn args(&self) -> &[String] {
        &self.args
    }

    /// Arguments for every run of [`Self::cc`]: the target, the sysroot, and any that `CC` holds.
    pub fn cc_args(&self) -> &[String] {
        &self.cc_args
    }

    /// The folder that stands for the target's `/`, if it is not this machine's.
    pub(crate) fn sysroot(&self) -> Option<&Path> {
        let mut latest_first = self.args.iter().rev();
        latest_first.find_map(|arg| arg.strip_prefix("--sysroot=").map(Path::new))
    }

    /// The linker, for a compiler that does not run one itself.
    pub(crate) fn linker(&self, environment: &Environment) -> Option<PathBuf> {
        Some(self.msvc?.linker(&self.cxx, environment))
    }

    /// The program that makes static libraries for this compiler's target.
    pub(crate) fn archiver(&self, environment: &Environment) -> PathBuf {
        if let Some(driver) = self.msvc {
            return driver.archiver(&self.cxx, environment);
        }
        let prefixed = format!("{}-ar", self.triple);
        let candidates = [self.cxx.with_file_name(&prefixed), prefixed.into()];
        let mut found = candidates
            .iter()
            .flat_map(|path| program::find_all(environment, path));
        found.next().unwrap_or_else(|| "ar".into())
    }
}

pub(super) fn processor(triple: &str) -> &str {
    triple.split('-').next().unwrap_or(triple)
}

/// The dialect, version and target in what `-v` prints.
fn read_banner(banner: &str) -> Option<(Dialect, Version, String)> {
    let triple = banner
        .lines()
        .find_map(|line| line.strip_prefix("Target: "))?;
    [Dialect::Clang, Dialect::Gcc]
        .into_iter()
        .find_map(|dialect| {
            let (_, rest) = banner.split_once(&format!("{dialect} version "))?;
            Some((dialect, Version::leading(rest)?, triple.trim().to_owned()))
        })
}

/// The program beside `compiler` whose name differs by the first replacement that applies.
fn sibling(compiler: &Path, replacements: &[(&str, &str)]) -> Option<PathBuf> {
    let name = program::file_name(compiler);
    let (from, to) = replacements.iter().find(|(from, _)| name.contains(from))?;
    Some(compiler.with_file_name(name.replacen(from, to, 1))).filter(|path| path.is_file())
}

/// Such as `gcc 12.2.0 (/usr/bin/g++)`.
impl fmt::Display for HostCompiler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{} {} ({})",
            self.dialect,
            self.version,
            self.cxx.display()
        )
    }
}
