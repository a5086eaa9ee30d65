//! Identifies a host compiler from what it prints for `-v`.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::HostError;
use crate::{Dialect, Environment, Platform, Version, program};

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
}

impl HostCompiler {
    /// Finds out what the C++ compiler at this path is.
    pub fn at(cxx: &Path, environment: &Environment) -> Result<Self, HostError> {
        let banner = program::probe_once(environment, cxx, &["-v"]);
        let banner = banner.map_err(|source| HostError::Run {
            program: cxx.to_owned(),
            source,
        })?;
        let (dialect, version, triple) =
            read_banner(&banner).ok_or_else(|| HostError::Unknown(cxx.to_owned()))?;
        // nvcc's own variables usually name the C driver, which links without the C++ library.
        let as_cxx = sibling(cxx, &[("gcc", "g++"), ("clang", "clang++")]);
        let as_c = sibling(cxx, &[("clang++", "clang"), ("g++", "gcc"), ("c++", "cc")]);
        let fallback_c = as_cxx.as_ref().map_or(Path::new("cc"), |_| cxx);
        Ok(Self {
            dialect,
            version,
            triple: triple.to_owned(),
            cc: as_c.unwrap_or_else(|| fallback_c.to_owned()),
            cxx: as_cxx.unwrap_or_else(|| cxx.to_owned()),
            args: Vec::new(),
            cc_args: Vec::new(),
            is_in_nvcc_flags: false,
        })
    }

    /// gcc or clang.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Its version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// What it builds for. [`Self::choose`] refuses a target that is not Linux.
    pub fn platform(&self) -> Platform {
        Platform::Linux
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

    /// A program of the binutils for this compiler's target, such as `ar`.
    pub(crate) fn tool(&self, name: &str, environment: &Environment) -> PathBuf {
        let prefixed = format!("{}-{name}", self.triple);
        let candidates = [self.cxx.with_file_name(&prefixed), prefixed.into()];
        let mut found = candidates
            .iter()
            .flat_map(|path| program::find_all(environment, path));
        found.next().unwrap_or_else(|| name.into())
    }
}

pub(super) fn processor(triple: &str) -> &str {
    triple.split('-').next().unwrap_or(triple)
}

/// The dialect, version and target in what `-v` prints.
fn read_banner(banner: &str) -> Option<(Dialect, Version, &str)> {
    let triple = banner
        .lines()
        .find_map(|line| line.strip_prefix("Target: "))?;
    [Dialect::Clang, Dialect::Gcc]
        .into_iter()
        .find_map(|dialect| {
            let (_, rest) = banner.split_once(&format!("{dialect} version "))?;
            Some((dialect, Version::leading(rest)?, triple.trim()))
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
