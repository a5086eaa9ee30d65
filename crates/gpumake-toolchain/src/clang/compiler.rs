//! Finds a clang, and asks it which architectures it knows.

use std::fmt;
use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths;
use serde::Serialize;

use super::ClangError;
use crate::host::{HostCompiler, HostError};
use crate::toolkit::Toolkit;
use crate::{CompilerKind, Dialect, Environment, Version, folder, program};

/// For each major release of CUDA, the oldest clang whose own headers and commands fit it. CUDA 12
/// removed texture references, and 13 changed the options of fatbinary.
const OLDEST_FOR_CUDA: [(u32, u32); 2] = [(13, 21), (12, 16)];

const GET_CLANG: &str = "install a recent clang, or set CUDACXX to its clang++";

/// A clang that compiles device code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Clang {
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    program: PathBuf,
    version: Version,
    #[serde(skip)]
    args: Vec<String>,
}

impl Clang {
    /// The clang that `CUDACXX` names, or else the newest on `PATH`.
    pub fn for_cuda(environment: &Environment) -> Result<Self, ClangError> {
        let named = environment.exact_text("CUDACXX")?;
        let named = named.filter(|value| {
            let split = program::split_variable(value);
            split.is_some_and(|(name, _)| CompilerKind::of(&name) == Some(CompilerKind::Cc))
        });
        match named {
            Some(value) => Self::named("CUDACXX", value, environment),
            None => Self::newest(environment)
                .ok_or_else(|| ClangError::unfit("found no clang to compile CUDA", GET_CLANG)),
        }
    }

    /// Fails if it is too old for `toolkit`.
    pub fn check_toolkit(&self, toolkit: &Toolkit) -> Result<(), ClangError> {
        let release = toolkit.version().release();
        let mut limits = OLDEST_FOR_CUDA.into_iter();
        match limits.find(|&(cuda, _)| release.major >= cuda) {
            Some((_, oldest)) if self.version.major < oldest => Err(ClangError::unfit(
                format!("CUDA {release} needs clang {oldest} or later, not {self}"),
                GET_CLANG,
            )),
            _ => Ok(()),
        }
    }

    /// The program and arguments in a variable. `hipcc` stands for the clang that it runs.
    pub(super) fn named(
        variable: &'static str,
        value: String,
        environment: &Environment,
    ) -> Result<Self, ClangError> {
        let (name, args) = program::split_variable(&value).unwrap_or_default();
        let Some(path) = program::find_all(environment, &name).next() else {
            let problem = format!("{variable} is `{value}`, which names no program");
            return Err(ClangError::unfit(problem, "set it to a clang++"));
        };
        let clang = match program::name(&path) {
            "hipcc" => Self::behind(&path, environment),
            _ => match Self::at(&path, environment) {
                Err(HostError::Unknown(_)) => None,
                found => found?,
            },
        };
        let problem = format!("{variable} names {}, which is not clang", path.display());
        let clang = clang.ok_or_else(|| ClangError::unfit(problem, "set it to a clang++"))?;
        Ok(Self { args, ..clang })
    }

    /// `None` for another compiler.
    pub(super) fn at(path: &Path, environment: &Environment) -> Result<Option<Self>, HostError> {
        let compiler = HostCompiler::at(path, environment)?;
        Ok((compiler.dialect() == Dialect::Clang).then(|| Self {
            program: among_its_tools(compiler.cxx()),
            version: compiler.version(),
            args: Vec::new(),
        }))
    }

    /// The clang that a `hipcc` runs. A distribution builds ROCm's device libraries with that one,
    /// and its plain `clang++` may be too old to read them.
    pub(super) fn behind(hipcc: &Path, environment: &Environment) -> Option<Self> {
        // Without an architecture, hipcc would search for GPUs.
        let args = ["--version", "--offload-arch=gfx900"];
        let variables = ["HIP_CLANG_PATH", "HIP_PATH", "HIP_PLATFORM", "ROCM_PATH"];
        let banner = program::probe_wrapper(environment, hipcc, &args, &variables).ok()?;
        let major = Version::leading(banner.split_once("clang version ")?.1)?.major;
        let mut lines = banner.lines();
        let folder = Path::new(lines.find_map(|line| line.strip_prefix("InstalledDir: "))?);
        let names = [format!("clang++-{major}"), "clang++".to_owned()].into_iter();
        let mut found = names.filter_map(|name| Self::at(&folder.join(name), environment).ok()?);
        found.find(|clang| clang.version.major == major)
    }

    /// Of several of the same version, the first on `PATH`.
    pub(super) fn newest(environment: &Environment) -> Option<Self> {
        let folders = environment.search_path();
        let programs = (folders.iter()).flat_map(|it| folder::entries(it, "clang++"));
        let programs = programs.flat_map(|path| program::find_all(environment, &path));
        let found = programs.filter_map(|path| Self::at(&path, environment).ok()?);
        found.min_by_key(|clang| std::cmp::Reverse(clang.version))
    }

    /// The program to run.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Its version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The arguments that follow it in the variable that names it.
    pub fn args(&self) -> &[String] {
        &self.args
    }

    /// What it prints for these arguments, which must depend on nothing but the program.
    pub(super) fn answer(&self, args: &[&str], environment: &Environment) -> Option<String> {
        program::probe_once(environment, &self.program, args).ok()
    }

    /// Fails unless it can compile `language`, as `-x` names it, for all of `archs` at once.
    pub fn check_archs(
        &self,
        language: &str,
        archs: &[String],
        environment: &Environment,
    ) -> Result<(), ClangError> {
        let accepts = |archs: &[String]| {
            let flags = Vec::from_iter(archs.iter().map(offload_arch));
            let mut args = vec!["-###", "-nogpuinc", "-nogpulib", "-c", "-x", language];
            args.extend(flags.iter().map(String::as_str).chain([paths::NULL_DEVICE]));
            // Some releases end a dry run with status 0 after an error.
            (self.answer(&args, environment)).is_some_and(|it| !it.contains(": error: "))
        };
        if accepts(archs) {
            return Ok(());
        }
        let mut each = archs.iter();
        Err(match each.find(|it| !accepts(std::slice::from_ref(it))) {
            Some(arch) => ClangError::unsupported(
                format!("{self} cannot build for {arch}"),
                "check the name and its features; a recent GPU needs a recent clang",
            ),
            None => ClangError::unsupported(
                format!("clang cannot put {} in one binary", archs.join(", ")),
                "give a feature such as `xnack` in all entries of a processor, or in none",
            ),
        })
    }
}

/// The argument that has clang compile device code for an architecture.
pub(crate) fn offload_arch(name: impl fmt::Display) -> String {
    format!("--offload-arch={name}")
}

/// clang runs the `lld` in the folder that it was started from, and in `/usr/bin` that may belong to
/// another release. So a link gives way to the `clang++` beside the real file.
fn among_its_tools(program: &Path) -> PathBuf {
    let real = paths::real(program).ok();
    let beside = real.as_ref().map(|real| real.with_file_name("clang++"));
    let same = beside.filter(|beside| paths::real(beside).ok() == real);
    same.unwrap_or_else(|| program.to_owned())
}

/// Such as `clang 15.0.6 (/usr/lib/llvm-15/bin/clang++)`.
impl fmt::Display for Clang {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (version, program) = (self.version, self.program.display());
        write!(formatter, "clang {version} ({program})")
    }
}
