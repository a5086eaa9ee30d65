//! Chooses a host compiler that fits the toolkit, the project and the target.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use super::compiler::processor;
use super::msvc::{Driver, VisualStudio};
use super::{HostCompiler, HostError, Limits};
use crate::compiler_kind::without_version;
use crate::flags::nvcc_arguments;
use crate::identifier::is_word;
use crate::toolkit::Toolkit;
use crate::{Dialect, Environment, Platform, Version, folder, program, text};

/// The variables that name nvcc's host compiler, in the order of precedence that they have under
/// CMake, which puts `CUDAHOSTCXX` on the command line. Without a toolkit, only the last applies.
const VARIABLES: [&str; 5] = [
    nvcc_arguments::APPENDED,
    "CUDAHOSTCXX",
    nvcc_arguments::PREPENDED,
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
    /// The oldest MSVC that the project accepts, by the version that `cl` prints.
    pub minimum_msvc: Option<Version>,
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
            && compiler.is_retargetable()
        {
            compiler.add_for_c_and_cxx(format!("--target={target}"));
            compiler.triple = target.to_owned();
        }
        if compiler.dialect == Dialect::Msvc {
            return compiler.with_visual_studio(request, environment);
        }
        let cc = environment.text("CC").filter(|_| compiler.is_native());
        if let Some(value) = cc {
            (compiler.cc, compiler.cc_args) = find_named("CC", value, environment)?;
        }
        if let Some(root) = request.sysroot {
            let root = text::require("the sysroot", root)?;
            compiler.add_for_c_and_cxx(format!("--sysroot={root}"));
        }
        Ok(compiler)
    }

    /// Every compiler on `PATH`, in the toolkit or in Visual Studio, once each: the default first,
    /// then gcc before clang and newer before older.
    pub fn installed(
        toolkit: Option<&Toolkit>,
        environment: &Environment,
    ) -> impl Iterator<Item = Self> {
        Self::installed_for(ARCH, toolkit, environment)
    }

    fn installed_for(
        processor: &str,
        toolkit: Option<&Toolkit>,
        environment: &Environment,
    ) -> impl Iterator<Item = Self> {
        let default = program::find_all(environment, default_name().as_ref()).take(1);
        let studio = std::iter::once_with(move || VisualStudio::find(processor, environment));
        let default = default.chain(studio.flatten().map(|studio| studio.cl));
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
            compilers
                .sort_by_key(|compiler| (compiler.is_retargetable(), Reverse(compiler.version)));
            compilers
        });
        let mut seen = HashSet::new();
        (default.chain(others.flatten()))
            // clang++ and clang-cl are one file.
            .filter(move |compiler| {
                seen.insert((compiler.dialect, compiler.cxx.canonicalize().ok()))
            })
    }

    /// Whether it takes `--target`, as clang does.
    fn is_retargetable(&self) -> bool {
        self.dialect == Dialect::Clang || self.msvc == Some(Driver::ClangCl)
    }

    /// Outside a developer prompt, Microsoft's tools must be told where the SDK is.
    fn with_visual_studio(
        mut self,
        request: &HostRequest<'_>,
        environment: &Environment,
    ) -> Result<Self, HostError> {
        if request.sysroot.is_some() {
            return Err(HostError::MsvcSysroot);
        }
        if let Some(studio) = VisualStudio::find(self.processor(), environment)
            && (studio.cl == self.cxx || environment.get("INCLUDE").is_none())
        {
            self.variables = studio.variables;
        }
        Ok(self)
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
    /// That of the request's target, or else this machine's.
    platform: Platform,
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
                && Platform::of_triple(target).is_some()
                && !target.starts_with('-')
        };
        if let Some(target) = request.target.filter(|target| !is_triple(target)) {
            return Err(HostError::BadTarget(target.to_owned()));
        }
        let platform = request.target.and_then(Platform::of_triple);
        let platform = platform.unwrap_or(Platform::NATIVE);
        if request.toolkit.is_some() && platform != Platform::NATIVE {
            let target = request.target.unwrap_or_default();
            return Err(HostError::NotForNvcc(target.to_owned()));
        }
        let enforcing = request.toolkit.filter(|_| !request.allow_unsupported);
        let limits = enforcing.map(Limits::of).unwrap_or_default();
        Ok(Self {
            request,
            environment,
            limits,
            platform,
        })
    }

    fn named(&self) -> Result<Option<HostCompiler>, HostError> {
        let applies = |variable: &&str| self.request.toolkit.is_some() || *variable == "CXX";
        for variable in VARIABLES.into_iter().filter(applies) {
            let is_in_nvcc_flags = nvcc_arguments::VARIABLES.contains(&variable);
            let value = match self.environment.text(variable) {
                Some(flags) if is_in_nvcc_flags => ccbin(&flags),
                value => value,
            };
            let Some(value) = value else {
                continue;
            };
            let (cxx, args) = find_named(variable, value, self.environment)?;
            let compiler = HostCompiler {
                is_in_nvcc_flags,
                ..HostCompiler::with_args(&cxx, args, self.environment)?
            };
            if self.request.target.is_none() && !self.serves_platform(&compiler) {
                // nvcc keeps to this machine's compiler while the rest is built with another.
                if self.request.toolkit.is_some() && variable == "CXX" {
                    continue;
                }
                return Err(self.refuse_platform(variable, &compiler));
            }
            // `--target` outranks a variable that names the compiler for another machine.
            if let Some(target) = self.request.target
                && !self.serves_target(&compiler)
            {
                if variable == nvcc_arguments::APPENDED {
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

    fn refuse_platform(&self, variable: &str, compiler: &HostCompiler) -> HostError {
        let triple = &compiler.triple;
        let hint = match (compiler.platform(), compiler.dialect) {
            (Platform::Msvc, Dialect::Clang) => format!("set {variable} to clang-cl"),
            _ if self.request.toolkit.is_some() => format!("unset {variable}"),
            _ => format!("add --target {triple}, or unset {variable}"),
        };
        HostError::NoneFits {
            problem: format!("{variable} names {compiler}, which builds for {triple}"),
            hint,
            too_old: None,
        }
    }

    fn refuse_named(&self, variable: &str, (problem, too_old): Objection) -> HostError {
        let hint = match self.first_installed() {
            Ok(other) if nvcc_arguments::VARIABLES.contains(&variable) => format!(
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
        let (processor, toolkit) = (self.wanted_processor(), self.request.toolkit);
        let installed = HostCompiler::installed_for(processor, toolkit, self.environment);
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
        let has_processor = compiler.processor() == self.wanted_processor();
        self.serves_platform(compiler) && (has_processor || compiler.is_retargetable())
    }

    /// Only `cl` and `clang-cl` serve Microsoft's ABI. Without a target, MinGW serves Windows too,
    /// but not nvcc.
    fn serves_platform(&self, compiler: &HostCompiler) -> bool {
        let platform = match self.request.target {
            Some(_) if compiler.dialect == Dialect::Clang => self.platform,
            _ => compiler.platform(),
        };
        let is_open = self.request.target.is_none() && self.request.toolkit.is_none();
        (platform == Platform::Msvc) == (compiler.dialect == Dialect::Msvc)
            && (platform == self.platform || (is_open && platform.has_native_os()))
    }

    /// clang builds for any processor, but brings no headers or libraries for it.
    fn has_target_libraries(&self, compiler: &HostCompiler) -> bool {
        let has_own = compiler.processor() == self.wanted_processor()
            && compiler.platform().os() == self.platform.os();
        has_own || compiler.dialect == Dialect::Msvc || self.request.sysroot.is_some()
    }

    fn objection(&self, compiler: &HostCompiler) -> Option<Objection> {
        let dialect = compiler.dialect;
        let minimum = match dialect {
            Dialect::Gcc => self.request.minimum_gcc,
            Dialect::Clang => self.request.minimum_clang,
            Dialect::Msvc => self.request.minimum_msvc,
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
        let processor = self.wanted_processor().replace('_', "-");
        let wanted = match self.platform {
            Platform::Linux => return self.gcc_to_install(&processor),
            Platform::MinGw => format!("the package g++-mingw-w64-{processor}"),
            Platform::Msvc if self.request.toolkit.is_some() => "Visual Studio's C++ tools".into(),
            Platform::Msvc => "Visual Studio's C++ tools or clang-cl".into(),
        };
        format!("install {wanted}, or set CXX to a compiler that fits")
    }

    fn gcc_to_install(&self, processor: &str) -> String {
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
            package += &format!("-{processor}-linux-gnu");
        }
        let older = newest.map_or("", |_| " or an older one");
        format!("install the package {package}{older}, or set CXX to a compiler that fits")
    }
}

/// The C++ compiler that this machine's nvcc runs unless it is told another.
fn default_name() -> &'static str {
    match Platform::NATIVE {
        Platform::Linux | Platform::MinGw => "g++",
        Platform::Msvc => "cl",
    }
}

/// The value of the last `-ccbin` in one of nvcc's variables.
fn ccbin(flags: &str) -> Option<String> {
    let words = nvcc_arguments::split_variable(flags);
    let last = nvcc_arguments::read(&words)
        .filter(|it| it.is("compiler-bindir"))
        .last();
    last?
        .value
        .filter(|value| !value.is_empty())
        .map(str::to_owned)
}

/// The program and arguments in a variable such as `CXX`. A folder stands for the g++ or cl in it.
fn find_named(
    variable: &'static str,
    value: String,
    environment: &Environment,
) -> Result<(PathBuf, Vec<String>), HostError> {
    // `value` was converted lossily, so a name that is not UTF-8 must be refused here.
    environment.exact_text(variable)?;
    let found = program::split_variable(&value).and_then(|(mut name, args)| {
        if name.is_absolute() && name.is_dir() {
            name.push(default_name());
        }
        let in_studio = || {
            let studio = (program::name(&name) == "cl" && name.components().count() == 1)
                .then(|| VisualStudio::find(ARCH, environment));
            Some(studio??.cl)
        };
        let found = program::find_all(environment, &name).next();
        Some((found.or_else(in_studio)?, args))
    });
    found.ok_or(HostError::BadVariable { variable, value })
}

/// The files named as `g++`, `clang++-15`, `clang-cl` or `aarch64-linux-gnu-g++-12`, shortest name first.
fn compilers_in(folder: &Path) -> Vec<PathBuf> {
    let is_compiler = |path: &PathBuf| {
        let name = without_version(program::name(path));
        matches!(name, "g++" | "clang++" | "clang-cl")
            || (name.ends_with("-g++") && Platform::of_triple(name).is_some())
    };
    let mut paths = folder::entries(folder, "");
    paths.retain(is_compiler);
    paths.sort_by_key(|path| path.as_os_str().len());
    paths
}
