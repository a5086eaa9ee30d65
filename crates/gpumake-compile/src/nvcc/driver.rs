//! A call of nvcc: its key, and the way to its plan.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Engine, Job, Key, Observer, Staged};
use gpumake_toolchain::program;

use super::arguments::Arguments;
use super::cutoff::CutoffPolicy;
use super::incremental;
use super::options::OutputKind;
use super::probe::Probe;
use crate::driver::{Driver, source_fact, text_args};
use crate::formats::options_file::{self, OptionsFiles};
use crate::identity;
use crate::pass_through::{Reason, Stop};
use crate::plan::Plan;

pub(crate) struct NvccDriver {
    /// The call without the options that only schedule, which would garble its dry run.
    command: Command,
    arguments: Arguments,
    options_files: OptionsFiles,
    host_compiler: PathBuf,
    /// If so, only the probe shows what the host compiler is.
    is_host_wrapped: bool,
    probe: OnceCell<Probe>,
}

impl NvccDriver {
    pub(crate) fn read(engine: &Engine, typed: &Command) -> Result<Self, Stop> {
        // A mistyped variable is an error on a hit too.
        CutoffPolicy::of(typed)?;
        incremental::is_requested(typed)?;
        let mut call = Self {
            command: typed.clone(),
            arguments: Arguments::default(),
            options_files: OptionsFiles::new(&typed.directory),
            host_compiler: PathBuf::new(),
            is_host_wrapped: false,
            probe: OnceCell::new(),
        };
        call.take_variable("NVCC_PREPEND_FLAGS")?;
        let kept = (call.arguments).take(text_args(typed)?, &mut call.options_files)?;
        call.command.args = kept.into_iter().map(Into::into).collect();
        call.take_variable("NVCC_APPEND_FLAGS")?;
        call.arguments.check()?;
        call.host_compiler = call.find_host_compiler(engine);
        call.is_host_wrapped = !program::is_plain(engine, &call.host_compiler);
        Ok(call)
    }

    fn take_variable(&mut self, name: &str) -> Result<(), Stop> {
        let Some(value) = self.command.variable(name) else {
            return Ok(());
        };
        let text = value.to_str().ok_or_else(|| Reason::NotText.of(name))?;
        let kept = (self.arguments).take(options_file::split(text), &mut self.options_files)?;
        if !text.contains(['"', '\'', '\\']) {
            (self.command.variables).push((name.into(), kept.join(" ").into()));
        }
        Ok(())
    }

    /// The host compiler that the call names, or that nvcc takes by default.
    fn find_host_compiler(&self, engine: &Engine) -> PathBuf {
        let option = self.arguments.host_compiler.clone().map(Into::into);
        let named = option.or(self.command.variable("NVCC_CCBIN"));
        let mut named = PathBuf::from(named.unwrap_or_else(|| "gcc".into()));
        let folder = self.command.directory.join(&named);
        if folder.is_dir() {
            named = folder.join("gcc");
        }
        let beside_nvcc = self.command.program.with_file_name(&named);
        let own =
            (named.components().count() == 1 && beside_nvcc.is_file()).then_some(&beside_nvcc);
        identity::locate(engine.cache(), &self.command, own.unwrap_or(&named)).unwrap_or(named)
    }

    /// nvcc's answers, for which it is asked once.
    fn probe(&self, job: &Job<'_>) -> Result<&Probe, Stop> {
        if let Some(probe) = self.probe.get() {
            return Ok(probe);
        }
        let probe = Probe::run(job, &self.command, &self.arguments)?;
        Ok(self.probe.get_or_init(|| probe))
    }
}

impl Driver for NvccDriver {
    fn source(&self) -> &Path {
        self.arguments.source()
    }

    fn outputs(&self) -> Vec<PathBuf> {
        [self.arguments.output()]
            .into_iter()
            .chain(self.arguments.depfile())
            .collect()
    }

    fn key(&self, job: &Job<'_>) -> Result<Key, Stop> {
        let (command, arguments, cache) = (&self.command, &self.arguments, job.engine().cache());
        let key = identity::nvcc_facts(Key::new("nvcc call"), command, cache);
        let key = identity::host_facts(key, &self.host_compiler, command, cache);
        let mut key = (self.options_files.facts(source_fact(key, job)?))
            .arguments(&arguments.canonical)
            // The module id comes from the path with its links resolved.
            .setting("source's real path", job.subject().canonicalize()?);
        if arguments.depfile_scope.is_some() {
            key = key.setting("depfile's target", arguments.depfile_target());
        }
        if arguments.output_kind() == OutputKind::DeviceLink {
            key = key.setting("output", arguments.output());
        }
        if incremental::is_requested(command)? {
            key = key.setting("incremental mode", "on");
        }
        if self.is_probed() {
            key = self.probe(job)?.facts(key, cache);
        }
        Ok(key)
    }

    fn is_probed(&self) -> bool {
        self.arguments.is_native() || self.is_host_wrapped
    }

    fn plan(&self, job: &Job<'_>) -> Result<Plan<'_>, Stop> {
        let probe = self.probe(job)?;
        let mut files = vec![probe.paths.staged_output.clone()];
        files.extend(
            self.arguments
                .depfile()
                .map(|_| probe.paths.staged_depfile.clone()),
        );
        let scratch = probe.scratch.clone();
        Ok(Plan {
            steps: probe.planner.steps(&self.arguments),
            outputs: Staged { scratch, files },
            warnings: probe.dry_run.warnings.clone(),
            is_split: true,
            installation: probe.installation.clone(),
            started: probe.started,
        })
    }

    fn observe(&self, job: &Job<'_>, observer: &mut Observer<'_>) -> Result<(), Stop> {
        let probe = self.probe(job)?;
        probe.confirm_wrappers(job.engine())?;
        if probe.has_wrapper() && !self.is_probed() {
            observer.mark_uncacheable("nvcc's profile leads to a wrapper of the host compiler");
        }
        // A module that was joined and one that was compiled whole differ in their order.
        if job.engine().config().verify && incremental::is_requested(&self.command)? {
            observer.mark_uncacheable("in incremental mode, kernels are verified one by one");
        }
        self.options_files.observe(observer);
        probe.observe(observer, &self.command);
        Ok(())
    }
}
