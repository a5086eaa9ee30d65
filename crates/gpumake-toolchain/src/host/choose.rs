//! Chooses a host compiler that fits the toolkit, the project and the target.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use super::compiler::processor;
use super::{HostCompiler, HostError, Limits};
use crate::identifier::is_word;
use crate::toolkit::Toolkit;
use crate::{Dialect, Environment, Version, folder, program, text};

/// nvcc reads these after its command line, so nothing overrides them.
const APPENDED_FLAGS: &str = "NVCC_APPEND_FLAGS";
const PREPENDED_FLAGS: &str = "NVCC_PREPEND_FLAGS";

/// The variables that name nvcc's host compiler, in the order of precedence that they have under
/// CMake, which puts `CUDAHOSTCXX` on the command line. Without a toolkit, only the last applies.
const VARIABLES: [&str; 5] = [
    APPENDED_FLAGS,
    "CUDAHOSTCXX",
    PREPENDED_FLAGS,
    "NVCC_CCBIN",
    "CXX",
];

/// What a build needs of its host compiler.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostRequest<'a> {
    /// The toolkit that must accept it, if the build has CUDA sources.
    pub toolkit: Option<&'a Toolkit>,
    /// Whether to ignore the toolkit's limits.
    pub allow_unsupported: bool,
    /// The oldest gcc that the project accepts.
    pub minimum_gcc: Option<Version>,
    /// The oldest clang that the project accepts.
    pub minimum_clang: Option<Version>,
    /// The triple to build for, if not this machine's.
    pub target: Option<&'a str>,
    /// The root of the target's headers and libraries.
    pub sysroot: Option<&'a Path>,
}

impl HostCompiler {
    /// The compiler that a variable names, which must fit; or else the first installed that fits.
    pub fn choose(request: &HostRequest<'_>, environment: &Environment) -> Result<Self, HostError> {
        let chooser = Chooser::new(request, environment)?;
        let mut compiler = match chooser.named()? {
            Some(compiler) => compiler,
            None => chooser.first_installed()?,
        };
        if let Some(target) = request.target
            && compiler.dialect == Dialect::Clang
        {
            compiler.add_for_c_and_cxx(format!("--target={target}"));
            compiler.triple = target.to_owned();
        }
        let cc = environment
            .text("CC")
            .filter(|_| compiler.processor() == ARCH);
        if let Some(value) = cc {
            (compiler.cc, compiler.cc_args) = find_named("CC", value, environment)?;
        }
        if let Some(root) = request.sysroot {
            let root = text::require("the sysroot", root)?;
            compiler.add_for_c_and_cxx(format!("--sysroot={root}"));
        }
        Ok(compiler)
    }

    /// Every gcc and clang on `PATH` or in the toolkit, once each: the default first, then gcc
    /// before clang and newer before older.
    pub fn installed(
        toolkit: Option<&Toolkit>,
        environment: &Environment,
    ) -> impl Iterator<Item = Self> {
        let default = program::find_all(environment, "g++".as_ref()).take(1);
        let default = default.flat_map(move |cxx| Self::at(&cxx, environment));
        // Listing folders is slow, so it happens only if the default compiler does not fit.
        let others = std::iter::once_with(move || {
            let mut folders = environment.search_path();
            folders.extend(toolkit.map(|toolkit| toolkit.root().join("bin")));
            let programs = folders.iter().flat_map(|folder| compilers_in(folder));
            let programs = programs.flat_map(|cxx| program::find_all(environment, &cxx));
            let mut compilers: Vec<_> = programs
                .flat_map(move |cxx| Self::at(&cxx, environment))
                .collect();
            compilers.sort_by_key(|compiler| {
                (
                    compiler.dialect == Dialect::Clang,
                    Reverse(compiler.version),
                )
            });
            compilers
        });
        let mut seen = HashSet::new();
        (default.chain(others.flatten()))
            .filter(move |compiler| seen.insert(compiler.cxx.canonicalize().ok()))
    }

    fn add_for_c_and_cxx(&mut self, arg: String) {
        self.args.push(arg.clone());
        self.cc_args.push(arg);
    }
}

struct Chooser<'a> {
    request: &'a HostRequest<'a>,
    environment: &'a Environment<'a>,
    limits: Limits,
}

/// Why a compiler does not fit, and its dialect if it is older than the project's minimum.
type Objection = (String, Option<Dialect>);

impl<'a> Chooser<'a> {
    fn new(
        request: &'a HostRequest<'a>,
        environment: &'a Environment<'a>,
    ) -> Result<Self, HostError> {
        let is_triple = |target: &str| {
            target.chars().all(|c| is_word(c) || c == '-')
                && target.contains("-linux")
                && !target.starts_with('-')
        };
        if let Some(target) = request.target.filter(|target| !is_triple(target)) {
            return Err(HostError::BadTarget(target.to_owned()));
        }
        let enforcing = request.toolkit.filter(|_| !request.allow_unsupported);
        let limits = enforcing.map(Limits::of).unwrap_or_default();
        Ok(Self {
            request,
            environment,
            limits,
        })
    }

    fn named(&self) -> Result<Option<HostCompiler>, HostError> {
        let applies = |variable: &&str| self.request.toolkit.is_some() || *variable == "CXX";
        for variable in VARIABLES.into_iter().filter(applies) {
            let is_in_nvcc_flags = [APPENDED_FLAGS, PREPENDED_FLAGS].contains(&variable);
            let value = match self.environment.text(variable) {
                Some(flags) if is_in_nvcc_flags => ccbin(&flags),
                value => value,
            };
            let Some(value) = value else {
                continue;
            };
            let (cxx, args) = find_named(variable, value, self.environment)?;
            let compiler = HostCompiler {
                args,
                is_in_nvcc_flags,
                ..HostCompiler::at(&cxx, self.environment)?
            };
            // `--target` outranks a variable that names the compiler for another machine.
            if let Some(target) = self.request.target
                && !self.serves_target(&compiler)
            {
                if variable == APPENDED_FLAGS {
                    let problem = format!("cannot build for {target} with {compiler}");
                    return Err(self.refuse_named(variable, (problem, None)));
                }
                continue;
            }
            return match self.objection(&compiler) {
                None => Ok(Some(compiler)),
                Some(objection) => Err(self.refuse_named(variable, objection)),
            };
        }
        Ok(None)
    }

    fn refuse_named(&self, variable: &str, (problem, too_old): Objection) -> HostError {
        let hint = match self.first_installed() {
            Ok(other) if [APPENDED_FLAGS, PREPENDED_FLAGS].contains(&variable) => format!(
                "take -ccbin out of {variable}, or give it {}",
                other.cxx.display()
            ),
            Ok(other) => format!("unset {variable}, or set it to {}", other.cxx.display()),
            Err(_) => self.what_to_install(),
        };
        HostError::NoneFits {
            problem: format!("{problem}, which {variable} names"),
            hint,
            too_old,
        }
    }

    fn first_installed(&self) -> Result<HostCompiler, HostError> {
        let mut first_objection = None;
        let installed = HostCompiler::installed(self.request.toolkit, self.environment);
        for compiler in installed.filter(|compiler| self.serves_target(compiler)) {
            match self.objection(&compiler) {
                None if self.has_target_libraries(&compiler) => return Ok(compiler),
                objection => first_objection = first_objection.or(objection),
            }
        }
        let target = self.request.target.unwrap_or("this machine");
        let none_found = (format!("found no C++ compiler for {target}"), None);
        let (problem, too_old) = first_objection.unwrap_or(none_found);
        Err(HostError::NoneFits {
            problem,
            too_old,
            hint: self.what_to_install(),
        })
    }

    fn wanted_processor(&self) -> &str {
        self.request.target.map_or(ARCH, processor)
    }

    fn serves_target(&self, compiler: &HostCompiler) -> bool {
        compiler.dialect == Dialect::Clang || compiler.processor() == self.wanted_processor()
    }

    /// clang builds for any processor, but brings no headers or libraries for it.
    fn has_target_libraries(&self, compiler: &HostCompiler) -> bool {
        compiler.processor() == self.wanted_processor() || self.request.sysroot.is_some()
    }

    fn objection(&self, compiler: &HostCompiler) -> Option<Objection> {
        let dialect = compiler.dialect;
        let minimum = match dialect {
            Dialect::Gcc => self.request.minimum_gcc,
            Dialect::Clang => self.request.minimum_clang,
            Dialect::Msvc => None,
        };
        if let Some(minimum) = minimum.filter(|&minimum| compiler.version < minimum) {
            let problem = format!("the project needs {dialect} {minimum} or later, not {compiler}");
            return Some((problem, Some(dialect)));
        }
        let newest = self.limits.newest(dialect)?;
        let release = self.request.toolkit?.version().release();
        let problem = format!("CUDA {release} accepts {dialect} up to {newest}, not {compiler}");
        (!self.limits.accept(compiler)).then_some((problem, None))
    }

    fn what_to_install(&self) -> String {
        let (oldest, newest) = (self.request.minimum_gcc, self.limits.newest(Dialect::Gcc));
        if oldest
            .zip(newest)
            .is_some_and(|(oldest, newest)| oldest.major > newest)
        {
            return "no gcc suits both the project and this toolkit; use a newer toolkit"
                .to_owned();
        }
        let major = newest.or(oldest.map(|oldest| oldest.major));
        let mut package = major.map_or("g++".to_owned(), |major| format!("g++-{major}"));
        if self.wanted_processor() != ARCH {
            package += &format!("-{}-linux-gnu", self.wanted_processor().replace('_', "-"));
        }
        let older = newest.map_or("", |_| " or an older one");
        format!("install the package {package}{older}, or set CXX to a compiler that fits")
    }
}

/// The value of the last `-ccbin` in `NVCC_PREPEND_FLAGS` or `NVCC_APPEND_FLAGS`, which nvcc splits
/// at white space.
fn ccbin(flags: &str) -> Option<String> {
    let mut args = flags.split_ascii_whitespace();
    let mut last = None;
    while let Some(word) = args.next() {
        let mut parts = word.splitn(2, '=');
        if matches!(parts.next(), Some("-ccbin" | "--compiler-bindir")) {
            last = parts.next().or_else(|| args.next());
        }
    }
    last.filter(|value| !value.is_empty()).map(str::to_owned)
}

/// The program and arguments in a variable such as `CXX`. A folder stands for the g++ in it.
fn find_named(
    variable: &'static str,
    value: String,
    environment: &Environment,
) -> Result<(PathBuf, Vec<String>), HostError> {
    // `value` was converted lossily, so a name that is not UTF-8 must be refused here.
    environment.exact_text(variable)?;
    let found = program::split_variable(&value).and_then(|(mut name, args)| {
        if name.is_absolute() && name.is_dir() {
            name.push("g++");
        }
        Some((program::find_all(environment, &name).next()?, args))
    });
    found.ok_or(HostError::BadVariable { variable, value })
}

/// The files named as `g++`, `clang++-15` or `aarch64-linux-gnu-g++-12`, shortest name first.
fn compilers_in(folder: &Path) -> Vec<PathBuf> {
    let is_compiler = |path: &PathBuf| {
        let name = program::file_name(path)
            .trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
        matches!(name, "g++" | "clang++") || (name.ends_with("-g++") && name.contains("-linux"))
    };
    let mut paths = folder::entries(folder, "");
    paths.retain(is_compiler);
    paths.sort_by_key(|path| path.as_os_str().len());
    paths
}
