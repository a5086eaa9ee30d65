//! The toolchain of one build, and the compiles that run on it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use gpumake_compile as compile;
use gpumake_engine::{Command, Engine, Flow, Graph, Output};
use gpumake_toolchain::Language;
use gpumake_toolchain::Version;
use gpumake_toolchain::arch::{ArchList, Archs};
use gpumake_toolchain::gpu::Driver;
use gpumake_toolchain::host::{HostCompiler, HostRequest};
use gpumake_toolchain::toolkit::{Toolkit, ToolkitError};
use gpumake_toolchain::{flags, text};

use crate::cargo::{self, Cargo};
use crate::error::Failure;
use crate::sources::Source;
use crate::{Build, Error, ErrorKind, Result};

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
    /// nvcc's arguments for every CUDA source, besides architectures.
    nvcc_args: Vec<OsString>,
}

/// One run of a compiler.
pub(crate) struct Compile {
    /// The command, without its input and output.
    pub(crate) command: Command,
    pub(crate) source: PathBuf,
    pub(crate) output: PathBuf,
}

impl<'a> Session<'a> {
    pub(crate) fn new(build: &'a Build, cargo: &'a Cargo) -> Result<Self> {
        let environment = &cargo.environment;
        let own_list = build.archs.as_deref().map(str::parse).transpose();
        let list = own_list
            .and_then(|own| ArchList::choose(None, own, environment))
            .map_err(Failure::into_error)?;
        let toolkit = find_toolkit(build, cargo)?;
        let request = HostRequest {
            toolkit: Some(&toolkit),
            allow_unsupported: build.switches.allow_unsupported_compiler,
            target: cargo.cross_target.as_deref(),
            ..HostRequest::default()
        };
        let host = HostCompiler::choose(&request, environment).map_err(Failure::into_error)?;
        let archs = list
            .resolve(&toolkit, environment, &cargo::show)
            .map_err(Failure::into_error)?;
        cargo.watch(toolkit.nvcc());
        cargo.watch(host.cxx());
        let mut session = Self {
            build,
            cargo,
            engine: cargo::engine()?,
            toolkit,
            host,
            archs,
            archs_are_detected: list.probes_gpus(),
            nvcc_args: Vec::new(),
        };
        session.nvcc_args = session.cuda_args()?;
        Ok(session)
    }

    /// The architectures of a source, or `None` if its own list has none of the build's.
    pub(crate) fn archs_of(&self, source: &Source) -> Result<Option<Archs>> {
        let Some(own) = &source.archs else {
            return Ok(Some(self.archs.clone()));
        };
        let shared = |own: ArchList| {
            own.intersect(
                &self.archs,
                &self.toolkit,
                &self.cargo.environment,
                &cargo::show,
            )
        };
        own.parse().and_then(shared).map_err(Failure::into_error)
    }

    /// Warns if `built` would not load on the GPUs that the build was detected for.
    pub(crate) fn check_fit(&self, built: &Archs) {
        if self.archs_are_detected
            && let Ok(driver) = Driver::probe(&self.cargo.environment)
        {
            built
                .problems_on(&driver, self.toolkit.version())
                .iter()
                .for_each(cargo::warn);
        }
    }

    /// nvcc, with all of the build's settings.
    pub(crate) fn nvcc(&self) -> Command {
        self.cargo
            .command(self.toolkit.nvcc())
            .args(&self.nvcc_args)
    }

    /// The host compiler's flags for a source: the build's own, then the user's variable.
    pub(crate) fn host_flags(&self, language: Language) -> Result<Vec<String>> {
        let build = self.build;
        let mut flags = build.defines.clone();
        for folder in &build.includes {
            let folder = text::require("an include folder", self.cargo.argument(folder));
            flags.extend(["-I".to_owned(), folder.map_err(Failure::into_error)?]);
        }
        let standard = build.standard.filter(|_| language != Language::C);
        flags.extend(standard.map(|year| format!("-std=c++{year:02}")));
        flags.extend(build.host_flags.iter().cloned());
        let variable = if language == Language::C {
            "CFLAGS"
        } else {
            "CXXFLAGS"
        };
        let line = self.cargo.environment.exact_text(variable);
        let line = line.map_err(Failure::into_error)?.unwrap_or_default();
        flags.extend(flags::split(&line, self.host.dialect()).map_err(Failure::into_error)?);
        Ok(flags)
    }

    fn cuda_args(&self) -> Result<Vec<OsString>> {
        let translation = flags::translate(&self.host_flags(Language::Cuda)?, self.host.dialect());
        let translation = translation.map_err(Failure::into_error)?;
        translation.dropped.iter().for_each(cargo::warn);
        translation.rewritten.iter().for_each(cargo::warn);
        let switches = self.build.switches.args().map_err(Failure::into_error)?;
        let own = [switches, translation.args, self.build.flags.clone()].concat();
        Ok(self
            .toolkit
            .host_args(&self.host)
            .into_iter()
            .chain(own.into_iter().map(OsString::from))
            .collect())
    }

    /// Runs compiles side by side, the longest first, and has `read` take each output as it comes.
    /// Warnings and results are in the compiles' own order.
    pub(crate) fn compile_all<T: Send + Sync>(
        &self,
        compiles: &[Compile],
        read: impl Fn(&Path) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let perform = |each: &Compile| {
            let command = each.command.clone().arg(self.cargo.argument(&each.source));
            let command = command.arg("-o").arg(&each.output);
            Ok((self.run(&command, &each.source)?, read(&each.output)?))
        };
        let results: Vec<OnceLock<Result<_>>> = compiles.iter().map(|_| OnceLock::new()).collect();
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

    /// Runs a compiler through the cache, has Cargo watch all that it read, and gives its warnings.
    pub(crate) fn run(&self, command: &Command, subject: &Path) -> Result<String> {
        let compiled =
            compile::compile(self.engine, command, Duration::ZERO).map_err(Failure::into_error)?;
        let variables = compile::VARIABLES
            .into_iter()
            .flatten()
            .chain(&[compile::CUTOFF_VARIABLE]);
        variables.for_each(|name| self.cargo.environment.note(name));
        // Cargo can watch neither a GPU nor all the variables and files that a wrapper may read.
        match compiled.inputs.filter(|_| compiled.probed_key.is_none()) {
            Some(inputs) => inputs.files().for_each(|file| self.cargo.watch(file)),
            None => self.cargo.always_rerun(),
        }
        checked(&compiled.output, subject)
    }

    /// The last compile's duration. Without one, a larger source is taken for a slower one.
    fn expected(&self, compile: &Compile) -> Duration {
        let recorded = self
            .engine
            .expected_work(&compile.source, std::slice::from_ref(&compile.output));
        let size = || compile.source.metadata().map_or(0, |file| file.len());
        recorded.unwrap_or_else(|| Duration::from_millis(size()))
    }
}

/// What a program printed, which is an error's text if it failed.
pub(crate) fn checked(output: &Output, subject: &Path) -> Result<String> {
    let printed =
        String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    if output.status.success() {
        return Ok(printed);
    }
    Err(Error::new(
        ErrorKind::Compile,
        format!("cannot build {}\n{}", subject.display(), printed.trim_end()),
    ))
}

fn find_toolkit(build: &Build, cargo: &Cargo) -> Result<Toolkit> {
    let wanted = build
        .toolkit
        .as_deref()
        .map(str::parse::<Version>)
        .transpose()
        .map_err(Failure::into_error)?;
    let found = match Toolkit::find(wanted, &cargo.environment, &cargo::show) {
        Err(ToolkitError::NotFound | ToolkitError::NoneFits { .. })
            if build.may_download && !cargo.is_offline() =>
        {
            Toolkit::install(
                wanted.unwrap_or(DEFAULT_TOOLKIT),
                &cargo.environment,
                &cargo::show,
            )
        }
        other => other,
    };
    found.map_err(Failure::into_error)
}
