//! The toolchain of one build, and the compiles that run on it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use gpumake_compile as compile;
use gpumake_engine::{Command, Engine, Flow, Graph, Output};
use gpumake_toolchain::arch::{ArchList, Archs};
use gpumake_toolchain::commands::{
    CompileOptions, DeviceCode, FlagKind, FlagList, INCREMENTAL_VARIABLE, Nvcc, remove_echo,
};
use gpumake_toolchain::gpu::Driver;
use gpumake_toolchain::host::{HostCompiler, HostRequest};
use gpumake_toolchain::toolkit::Toolkit;
use gpumake_toolchain::{Dialect, Language, Version, flags};

use crate::cargo::{self, Cargo};
use crate::error::{Failure, Fallible};
use crate::sources::Source;
use crate::{Build, ErrorKind};

/// What is installed when downloads are allowed and the build names no release.
const DEFAULT_TOOLKIT: Version = Version {
    major: 13,
    minor: None,
    patch: None,
};

pub(crate) struct Session<'a> {
    pub(crate) build: &'a Build,
    pub(crate) cargo: &'a Cargo,
    pub(crate) engine: &'static Engine,
    pub(crate) toolkit: Toolkit,
    pub(crate) host: HostCompiler,
    pub(crate) archs: Archs,
    archs_are_detected: bool,
}

/// One run of a compiler.
pub(crate) struct Compile {
    /// The command, without its input and output.
    pub(crate) command: Command,
    pub(crate) source: PathBuf,
    pub(crate) output: PathBuf,
}

impl<'a> Session<'a> {
    /// `target` is the triple of the host code, if not this machine's.
    pub(crate) fn new(build: &'a Build, cargo: &'a Cargo, target: Option<&str>) -> Fallible<Self> {
        let environment = &cargo.environment;
        let own_list = build.archs.as_deref().map(str::parse).transpose()?;
        let list = ArchList::choose(None, own_list, environment)?;
        let wanted = build.toolkit.as_deref().map(str::parse).transpose()?;
        let may_download = build.may_download && !cargo.is_offline();
        let fallback = may_download.then(|| wanted.unwrap_or(DEFAULT_TOOLKIT));
        let toolkit = Toolkit::find_or_install(wanted, fallback, environment, &cargo::show)?;
        let request = HostRequest {
            toolkit: Some(&toolkit),
            allow_unsupported: build.switches.allow_unsupported_compiler,
            target,
            ..HostRequest::default()
        };
        let host = HostCompiler::choose(&request, environment)?;
        let archs = list.resolve(&toolkit, environment, &cargo::show)?;
        cargo.watch(toolkit.nvcc());
        cargo.watch(host.cxx());
        Ok(Self {
            build,
            cargo,
            engine: cargo::engine()?,
            toolkit,
            host,
            archs,
            archs_are_detected: list.probes_gpus(),
        })
    }

    /// The architectures of a source, or `None` if its own list has none of the build's.
    pub(crate) fn archs_of(&self, source: &Source) -> Fallible<Option<Archs>> {
        let Some(own) = &source.archs else {
            return Ok(Some(self.archs.clone()));
        };
        let (own, environment) = (own.parse::<ArchList>()?, &self.cargo.environment);
        Ok(own.intersect(&self.archs, &self.toolkit, environment, &cargo::show)?)
    }

    /// Warns if the architectures were detected, and `built` would not load on those GPUs.
    pub(crate) fn warn_if_unloadable(&self, built: &Archs) {
        if self.archs_are_detected
            && let Ok(driver) = Driver::probe(&self.cargo.environment)
        {
            let problems = built.problems_on(&driver, self.toolkit.version());
            problems.iter().for_each(cargo::warn);
        }
    }

    fn plain_nvcc(&self) -> Nvcc {
        Nvcc::new(&self.toolkit, &self.host, |nvcc| self.cargo.command(nvcc))
    }

    /// What the objects need of a device link.
    pub(crate) fn device_code(&self) -> DeviceCode {
        self.plain_nvcc().device_code(self.build.device_code())
    }

    /// nvcc with the [options](Self::options) of CUDA sources. Prints the warnings about them.
    pub(crate) fn nvcc(&self, default_flags: &[&str]) -> Fallible<Nvcc> {
        let options = self.options(Language::Cuda, default_flags)?;
        for option in options.flags.host_link_options() {
            cargo::warn(format!(
                "`{option}` does nothing, since nvcc does not link; name libraries with `Build::link`"
            ));
        }
        let nvcc = self.plain_nvcc().with_options(&options)?;
        nvcc.warnings.iter().for_each(cargo::warn);
        Ok(nvcc)
    }

    /// The options of a language's sources. Later host flags win: `default_flags` come first, then
    /// the build's own, then the user's variable.
    pub(crate) fn options(
        &self,
        language: Language,
        default_flags: &[&str],
    ) -> Fallible<CompileOptions> {
        let (build, cargo) = (self.build, self.cargo);
        let (standard, variable) = match language {
            Language::C => (None, "CFLAGS"),
            _ => (build.standard, "CXXFLAGS"),
        };
        let dialect = self.host.dialect();
        let mut host_flags = dialect.basic_flags(language, cargo.msvc_runtime());
        host_flags.extend(default_flags.iter().map(ToString::to_string));
        host_flags.extend_from_slice(&build.defines);
        host_flags.extend(standard.map(|year| dialect.standard_flag(language, year)));
        host_flags.extend_from_slice(&build.host_flags);
        host_flags.extend(flags::in_variable(variable, &cargo.environment, dialect)?);
        let mut flags = FlagList::default();
        flags.add(FlagKind::Host, host_flags);
        flags.add(FlagKind::Device, build.flags.clone());
        // How these are spelled depends on the architectures, and differs in the device link.
        flags.take_linking();
        Ok(CompileOptions {
            include: Vec::from_iter(build.includes.iter().map(|folder| cargo.argument(folder))),
            toolkit_include: self.toolkit.includes(),
            flags,
            switches: build.switches,
            ..CompileOptions::default()
        })
    }

    /// Runs compiles in parallel, the longest first, and calls `read` on each output once it
    /// exists. Warnings and results are in the order of `compiles`.
    pub(crate) fn compile_all<T: Send + Sync>(
        &self,
        compiles: &[Compile],
        read: impl Fn(&Path) -> Fallible<T> + Sync,
    ) -> Fallible<Vec<T>> {
        let perform = |each: &Compile| {
            let dialect = match Language::of(&each.source) {
                Some(language) if language.is_host() => self.host.dialect(),
                _ => Dialect::Gcc,
            };
            let files = dialect.file_args(&self.cargo.argument(&each.source), &each.output);
            let command = each.command.clone().args(files);
            Ok((self.run(&command, &each.source)?, read(&each.output)?))
        };
        let results: Vec<OnceLock<Fallible<_>>> =
            compiles.iter().map(|_| OnceLock::new()).collect();
        let tasks = compiles.iter().zip(&results);
        let graph = Graph::from_iter(tasks.map(|task| (task, self.expected(task.0))));
        graph.run(
            self.engine.parallelism(),
            |(compile, result), _| match result.get_or_init(|| perform(compile)) {
                Ok(_) => Flow::Continue,
                Err(_) => Flow::Stop,
            },
        );
        let report = |(warnings, value)| {
            cargo::warn(warnings);
            value
        };
        let finished = results.into_iter().filter_map(OnceLock::into_inner);
        finished.map(|result| result.map(report)).collect()
    }

    /// Runs a compiler through the cache, has Cargo watch every file that it read, and returns its
    /// warnings.
    pub(crate) fn run(&self, command: &Command, subject: &Path) -> Fallible<String> {
        let mut compiled = compile::compile(self.engine, command, Duration::ZERO)?;
        if self.host.dialect() == Dialect::Msvc {
            remove_echo(&mut compiled.output.stdout, subject);
            remove_echo(&mut compiled.output.stderr, subject);
        }
        let variables = compile::VARIABLES
            .into_iter()
            .flatten()
            .chain(&[compile::CUTOFF_VARIABLE, INCREMENTAL_VARIABLE]);
        variables.for_each(|name| self.cargo.environment.note(name));
        // Cargo can watch neither a GPU nor all the variables and files that a wrapper may read.
        match compiled.inputs.filter(|_| compiled.probed_key.is_none()) {
            Some(inputs) => inputs.files().for_each(|file| self.cargo.watch(file)),
            None => self.cargo.always_rerun(),
        }
        messages_or_error(&compiled.output, subject)
    }

    /// How long the last compile of this source took. If that is unknown, a larger source counts as
    /// slower.
    fn expected(&self, compile: &Compile) -> Duration {
        let recorded = self
            .engine
            .expected_work(&compile.source, std::slice::from_ref(&compile.output));
        let size = || compile.source.metadata().map_or(0, |file| file.len());
        recorded.unwrap_or_else(|| Duration::from_millis(size()))
    }
}

/// What a program printed, as an error if the program failed.
pub(crate) fn messages_or_error(output: &Output, subject: &Path) -> Fallible<String> {
    let printed =
        String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    if output.status.success() {
        return Ok(printed);
    }
    let message = format!("cannot build {}\n{}", subject.display(), printed.trim_end());
    Err(Failure::new(ErrorKind::Compile, message))
}
