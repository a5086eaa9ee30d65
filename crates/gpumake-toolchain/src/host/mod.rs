//! Host compilers: what each one is, and which one a build should use.
//!
//! Choosing starts no process, except the first time that a compiler is seen and each time that
//! it is a wrapper.

mod choose;
mod limits;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::Serialize;

pub use choose::HostRequest;
pub use limits::Limits;

use crate::{Dialect, Environment, Version, program};

/// A C++ compiler, with the C compiler that belongs to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HostCompiler {
    #[serde(rename = "family")]
    dialect: Dialect,
    version: Version,
    triple: String,
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    cxx: PathBuf,
    #[serde(skip)]
    cc: PathBuf,
    #[serde(skip)]
    args: Vec<String>,
    #[serde(skip)]
    cc_args: Vec<String>,
    #[serde(skip)]
    is_in_nvcc_flags: bool,
}

/// No usable host compiler.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum HostError {
    #[error(
        "{variable} is `{value}`, which names no compiler\nhint: set it to a name on PATH or a path, such as g++"
    )]
    BadVariable {
        variable: &'static str,
        value: String,
    },
    #[error("cannot run {program}")]
    Run { program: PathBuf, source: io::Error },
    #[error("{0} is neither gcc nor clang\nhint: set CXX to g++ or clang++")]
    Unknown(PathBuf),
    #[error("`{0}` is not a Linux target\nhint: write a triple such as aarch64-linux-gnu")]
    BadTarget(String),
    #[error("{problem}\nhint: {hint}")]
    NoneFits { problem: String, hint: String },
    #[error(transparent)]
    NotText(#[from] crate::text::NotText),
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
        Ok(Self {
            dialect,
            version,
            triple: triple.to_owned(),
            cc: as_c.unwrap_or_else(|| {
                if as_cxx.is_some() {
                    cxx.to_owned()
                } else {
                    "cc".into()
                }
            }),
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

    /// The platform that it builds for, such as `x86_64-linux-gnu`.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// The first part of [`Self::triple`].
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

    /// A program of the binutils for this compiler's target, such as `ar`.
    pub fn tool(&self, name: &str, environment: &Environment) -> PathBuf {
        let prefixed = format!("{}-{name}", self.triple);
        let candidates = [self.cxx.with_file_name(&prefixed), prefixed.into()];
        let mut found = candidates
            .iter()
            .flat_map(|path| program::find_all(environment, path));
        found.next().unwrap_or_else(|| name.into())
    }
}

fn processor(triple: &str) -> &str {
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
