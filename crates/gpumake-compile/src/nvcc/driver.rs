//! A call of nvcc: its key, and the way to its plan.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Engine, Job, Key, Observer, Staged};
use gpumake_toolchain::flags::nvcc_arguments;
use gpumake_toolchain::flags::nvcc_options::OutputKind;
use gpumake_toolchain::program;

use super::arguments::Arguments;
use super::kept_files::KeptFiles;
use super::probe::Probe;
use super::{incremental, module_id, windows};
use crate::cutoff_policy::CutoffPolicy;
use crate::driver::{Driver, source_digest, text_args};
use crate::formats::depfile;
use crate::formats::options_file::OptionsFiles;
use crate::pass_through::{Reason, Stop};
use crate::plan::{OwnMessages, Plan};
use crate::relocation::call::Relocatable;
use crate::relocation::folders::Folders;
use crate::{cc, identity, locate};

pub(crate) struct NvccDriver {
    /// The call without the options that only schedule, which would garble its dry run.
    command: Command,
    arguments: Arguments,
    options_files: OptionsFiles,
    host_compiler: PathBuf,
    /// If so, only the probe shows what the host compiler is.
    is_host_wrapped: bool,
    probe: OnceCell<Probe>,
    kept: Option<KeptFiles>,
}

impl NvccDriver {
    pub(crate) fn read(engine: &Engine, typed: &Command) -> Result<Self, Stop> {
        // A mistyped variable is an error on a hit too.
        CutoffPolicy::of(typed)?;
        incremental::is_requested(typed)?;
        let mut call = Self {
            command: typed.clone(),
            arguments: Arguments::new(cfg!(windows)),
            options_files: OptionsFiles::new(&typed.directory),
            host_compiler: PathBuf::new(),
            is_host_wrapped: false,
            probe: OnceCell::new(),
            kept: None,
        };
        call.take_variable(nvcc_arguments::PREPENDED)?;
        let kept = (call.arguments).take(&text_args(typed)?, &mut call.options_files)?;
        call.command.args = kept.into_iter().map(Into::into).collect();
        call.take_variable(nvcc_arguments::APPENDED)?;
        call.arguments.check()?;
        call.host_compiler = call.find_host_compiler(engine);
        call.is_host_wrapped = !program::is_plain(engine, &call.host_compiler);
        if let Some(folder) = call.arguments.keep_folder() {
            let job = engine.job(call.source(), &typed.directory, &[]);
            call.kept = Some(KeptFiles::new(typed, folder, call.probe(&job)?));
        }
        Ok(call)
    }

    fn take_variable(&mut self, name: &str) -> Result<(), Stop> {
        let Some(value) = self.command.variable(name) else {
            return Ok(());
        };
        let text = value.to_str().ok_or_else(|| Reason::NotText.of(name))?;
        let words = nvcc_arguments::split_variable(text);
        let kept = (self.arguments).take(&words, &mut self.options_files)?;
        if !text.contains(['"', '\'', '\\']) {
            (self.command.variables).push((name.into(), kept.join(" ").into()));
        }
        Ok(())
    }

    /// The host compiler that the call names, or that nvcc takes by default.
    fn find_host_compiler(&self, engine: &Engine) -> PathBuf {
        if cfg!(windows) {
            let name = Path::new(windows::dry_run::HOST_COMPILER);
            return locate::locate(engine.cache(), &self.command, name).unwrap_or(name.into());
        }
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
        locate::locate(engine.cache(), &self.command, own.unwrap_or(&named)).unwrap_or(named)
    }

    /// The facts that hold none of the call's folders.
    fn common_facts(&self, key: Key, job: &Job<'_>) -> Result<Key, Stop> {
        let (command, cache) = (&self.command, job.engine().cache());
        let key = identity::nvcc_facts(key, command, cache);
        let key = match cfg!(windows) {
            true => identity::cl_facts(key, &self.host_compiler, command, cache),
            false => identity::host_program_facts(key, &self.host_compiler, command, cache),
        };
        Ok(match incremental::is_requested(command)? {
            true => key.setting("incremental mode", "on"),
            false => key,
        })
    }

    /// Whether results are being verified, and this one differs each time: Microsoft's compiler records
    /// the time and its temporary source.
    fn has_unsteady_object(&self, job: &Job<'_>) -> bool {
        cfg!(windows)
            && job.engine().config().verify
            && self.arguments.output_kind() == OutputKind::Object
    }

    /// nvcc's answers, for which it is asked once.
    fn probe(&self, job: &Job<'_>) -> Result<&Probe, Stop> {
        if let Some(probe) = self.probe.get() {
            return Ok(probe);
        }
        let probe = Probe::run(job, &self.command, &self.arguments, &self.host_compiler)?;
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
            .chain(self.kept.iter().flat_map(KeptFiles::paths))
            .collect()
    }

    fn options_files(&self) -> &OptionsFiles {
        &self.options_files
    }

    fn key(&self, job: &Job<'_>) -> Result<Key, Stop> {
        let arguments = &self.arguments;
        let key = self.common_facts(Key::new("nvcc call"), job)?;
        let key =
            identity::folder_facts(key, &self.command).file(job.subject(), source_digest(job)?);
        let mut key = (self.options_files.facts(key))
            .arguments(&arguments.canonical)
            // The module id comes from the path with its links resolved.
            .setting("source's real path", job.subject().canonicalize()?);
        if arguments.depfile_scope.is_some() {
            key = key.setting("depfile's target", arguments.depfile_target());
        }
        if arguments.output_kind() == OutputKind::DeviceLink || self.kept.is_some() {
            key = key.setting("output", arguments.output());
        }
        if self.has_unsteady_object(job) {
            key = key.setting("objects hold the time", "so none is compared");
        }
        if self.is_probed() {
            key = self.probe(job)?.facts(key, job.engine().cache());
        }
        Ok(key)
    }

    fn relocatable(&self, job: &Job<'_>) -> Result<Option<Relocatable>, Stop> {
        let arguments = &self.arguments;
        let target = arguments.depfile_scope.map(|_| arguments.depfile_target());
        // A probe's answer holds the call's folders.
        if self.is_probed()
            || cfg!(windows)
            || self.kept.is_some()
            || arguments.compiles_ptx()
            || arguments.output_kind() == OutputKind::DeviceLink
            || !target.as_deref().is_none_or(depfile::needs_no_escapes)
        {
            return Ok(None);
        }
        let mut key = self.common_facts(Key::new("nvcc call anywhere"), job)?;
        let mut folders = Folders::of(&self.command);
        for argument in &arguments.canonical {
            key = match argument.split_once('=').unwrap_or((argument, "")) {
                (name @ ("--include-path" | "--system-include"), value) => {
                    key.setting(name, folders.folder(value))
                }
                ("--options-file" | "--dependency-target-name", _) => key,
                _ if Path::new(argument) == arguments.source() => {
                    key.file(folders.file(argument), source_digest(job)?)
                }
                _ => key.arguments([folders.within_option(argument)]),
            };
        }
        Ok(Some(Relocatable {
            key,
            folders,
            target,
        }))
    }

    fn hides(&self, folder: &Path) -> io::Result<bool> {
        let planner = &self.probe.get().expect("the plan has run").planner;
        planner.hides(folder)
    }

    fn relocate(&self, output: &mut [u8], earlier: &Path, job: &Job<'_>) -> bool {
        let object = self.command.directory.join(self.arguments.output());
        self.arguments.output_kind() != OutputKind::Object
            || module_id::relocate(
                output,
                earlier,
                (job.subject(), &object),
                job.engine().config().verify,
            )
            .is_some()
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
        let kept = (files.len()..self.outputs().len()).map(|at| format!("+kept.{at}"));
        files.extend(kept.map(|name| probe.scratch.path().join(name)));
        let (steps, warnings) = match &self.kept {
            Some(kept) => (kept.steps(probe, &self.outputs(), &files), String::new()),
            None => (
                probe.planner.steps(&self.arguments),
                probe.dry_run.warnings.clone(),
            ),
        };
        let mut own_messages = OwnMessages::default();
        match probe.dry_run.is_for_windows {
            true => own_messages.stdout = warnings,
            false => own_messages.stderr = warnings,
        }
        let (scratch, sources) = (probe.scratch.clone(), &probe.planner.module_ids.sources);
        let sources = sources.iter().map(|source| source.path().to_owned());
        Ok(Plan {
            steps,
            preprocessed: sources.chain([scratch.path().join(cc::TEXT)]).collect(),
            outputs: Staged { scratch, files },
            own_messages,
            is_split: self.kept.is_none(),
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
        if self.arguments.compiles_ptx() {
            observer.read(job.subject());
        }
        if self.has_unsteady_object(job) {
            observer.mark_uncacheable("an object holds the time, so only its stages are verified");
        }
        if cfg!(windows) {
            let stages = probe.commands().map(|command| command.program.as_path());
            let programs = stages.filter(|program| *program != self.command.program);
            windows::check_working_folder(observer, &self.command.directory, programs)?;
        }
        probe.observe(observer, &self.command);
        Ok(())
    }
}
