//! Runs an nvcc call as its stages, each cached, all architectures side by side.
//!
//! [`arguments`] → [`dryrun`] → [`plan`] → [`pipeline`] → outputs and observations.

pub(crate) mod arguments;
mod completeness;
mod cutoff;
mod device_link;
pub(crate) mod dryrun;
mod host;
mod host_ir;
mod host_names;
mod host_text;
mod module_id;
mod options;
mod pipeline;
mod plan;
mod prepared;
mod preprocessed;
mod settling;
mod shared_host;
mod sharing;
mod step;
mod stub;
mod words;
mod workspace;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Engine, Job, Key, Observer, Output, Product, Staged, search};

use arguments::Arguments;
pub use cutoff::CUTOFF_VARIABLE;
use cutoff::Policy;
use options::{Making, Role};
use pipeline::{Pipeline, Ran};
use plan::Plan;
use prepared::Prepared;
use preprocessed::Preprocessed;
use step::Kind;
use words::Words;
use workspace::Workspace;

use super::cc::inputs;
use super::headers::SearchPath;
use super::options_file::{self, OptionsFiles};
use super::{Call, Reason, Stop, cc, depfile, identity};
use gpumake_toolchain::{Environment, program};

pub(crate) fn is_cuda(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "cu")
}

/// Whether `word` is an option such as `-c` or `-ptx`, which asks for compiled code.
pub(crate) fn is_mode(word: &str) -> bool {
    options::find(word).is_some_and(|(spec, _)| matches!(spec.role, Role::Mode(_)))
}

/// Whether `word` can make a call one that is cached, though no other word names a source.
pub(crate) fn may_compile_alone(word: &str) -> bool {
    let role = options::find(word).map(|(spec, _)| spec.role);
    matches!(
        role,
        Some(Role::OptionsFile | Role::Mode(Making::DeviceLink))
    )
}

pub(crate) struct NvccCall {
    /// The call without the options that only schedule, which would garble its dry run.
    command: Command,
    arguments: Arguments,
    options_files: OptionsFiles,
    host_compiler: PathBuf,
    /// If so, only the plan shows what the host compiler is.
    is_host_wrapped: bool,
    prepared: OnceCell<Prepared>,
}

impl NvccCall {
    pub(crate) fn read(engine: &Engine, typed: &Command) -> Result<Self, Stop> {
        Policy::of(typed)?;
        let mut call = Self {
            command: typed.clone(),
            arguments: Arguments::default(),
            options_files: OptionsFiles::new(&typed.directory),
            host_compiler: PathBuf::new(),
            is_host_wrapped: false,
            prepared: OnceCell::new(),
        };
        call.take_variable("NVCC_PREPEND_FLAGS")?;
        let kept = call
            .arguments
            .take(super::words(typed)?, &mut call.options_files)?;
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
        let kept = self
            .arguments
            .take(options_file::split(text), &mut self.options_files)?;
        if !text.contains(['"', '\'', '\\']) {
            self.command
                .variables
                .push((name.into(), kept.join(" ").into()));
        }
        Ok(())
    }

    /// The host compiler that the call names, or that nvcc takes by default.
    fn find_host_compiler(&self, engine: &Engine) -> PathBuf {
        let named = self
            .arguments
            .host_compiler
            .clone()
            .map(Into::into)
            .or(self.command.variable("NVCC_CCBIN"));
        let named = PathBuf::from(named.unwrap_or_else(|| "gcc".into()));
        let folder = self.command.directory.join(&named);
        let named = if folder.is_dir() {
            folder.join("gcc")
        } else {
            named
        };
        let beside_nvcc = self.command.program.with_file_name(&named);
        let own =
            (named.components().count() == 1 && beside_nvcc.is_file()).then_some(&beside_nvcc);
        identity::locate(
            Environment::new(engine),
            &self.command,
            own.unwrap_or(&named),
        )
        .unwrap_or(named)
    }

    /// The plan, for which nvcc is asked once.
    fn prepare(&self, job: &Job<'_>) -> Result<&Prepared, Stop> {
        if let Some(prepared) = self.prepared.get() {
            return Ok(prepared);
        }
        let prepared = Prepared::new(job, &self.command, &self.arguments)?;
        Ok(self.prepared.get_or_init(|| prepared))
    }

    /// Notes what the plan and the preprocessor depended on.
    fn observe(
        &self,
        observer: &mut Observer<'_>,
        workspace: &Workspace<'_>,
        search_path: &SearchPath,
        texts: &[Preprocessed],
    ) -> Result<(), Stop> {
        let (plan, directory) = (workspace.plan, &self.command.directory);
        let passes = Vec::from_iter(plan.of_kind(Kind::Preprocess).map(|step| &step.command));
        if !passes.is_empty() {
            let included = (texts.iter().flat_map(|text| &text.files)).filter(|file| file.entered);
            let included = included.map(|file| directory.join(&file.name));
            let files = Vec::from_iter(
                [workspace.job.subject().to_owned()]
                    .into_iter()
                    .chain(included),
            );
            search_path.observe(observer, &passes, &files);
        }
        for (pass, text) in passes.into_iter().zip(texts) {
            inputs::note_volatile(observer, &text.literals);
            if text.literals.has_time {
                let (pass, marked) = (
                    pass.clone().without("-o", 2),
                    workspace.scratch.join("+marked.ii"),
                );
                match inputs::mark_clock(workspace.job, search_path, &pass, &marked)? {
                    Some(literals) => inputs::note_volatile(observer, &literals),
                    None => observer.mark_uncacheable("the code may use the time"),
                }
            }
        }
        observer.include(&search_path.installation.observations);
        self.options_files.observe(observer);
        observer.ran(&self.command);
        let home = plan.listing.variable("_HERE_").map(Path::new);
        for file in home
            .iter()
            .flat_map(|home| ["nvcc", "nvcc.profile"].map(|name| home.join(name)))
        {
            observer.read(&directory.join(file));
        }
        let mut programs = HashSet::new();
        for step in &plan.steps {
            if programs.insert(&step.command.program) {
                observer.ran(&step.command);
            }
            workspace
                .tools(step)
                .iter()
                .for_each(|tool| observer.read(tool));
        }
        self.observe_own_path(observer, plan);
        Ok(())
    }

    /// nvcc puts its own folders first on `PATH`, and users link a host compiler there to choose it.
    fn observe_own_path(&self, observer: &mut Observer<'_>, plan: &Plan) {
        let users_path = self.command.variable("PATH").unwrap_or_default();
        let whole_path = plan.listing.variable("PATH").unwrap_or_default();
        let own_path = whole_path.strip_suffix(&*users_path.to_string_lossy());
        let folders = std::env::split_paths(own_path.unwrap_or(whole_path));
        for folder in folders.filter(|folder| !folder.as_os_str().is_empty()) {
            let folder = self.command.directory.join(folder);
            let programs = (plan.steps.iter()).filter_map(|step| step.command.program.file_name());
            for name in programs.chain(["as".as_ref()]) {
                observer.probe(&folder, Path::new(name));
            }
        }
    }

    fn write_depfile(&self, texts: &[Preprocessed], path: &Path) -> std::io::Result<()> {
        let mut seen = HashSet::new();
        let headers = (texts.iter().flat_map(|text| &text.files))
            .filter(|file| !file.is_system || self.arguments.listing == Some(cc::Listing::All))
            .map(|file| file.spelled.as_slice());
        let source = self.source().as_os_str().as_encoded_bytes();
        let files = Vec::from_iter(
            [source]
                .into_iter()
                .chain(headers)
                .filter(|name| seen.insert(*name)),
        );
        let target = self.arguments.depfile_target();
        fs_err::write(
            path,
            depfile::nvcc_text(&target, &files, self.arguments.phony_targets),
        )
    }

    /// Joins the steps' messages, with the status of the last.
    fn report(&self, plan: &Plan, ran: &Ran, observer: &mut Observer<'_>) -> Result<Output, Stop> {
        let mut joined = Output {
            stderr: plan.listing.warnings.clone().into_bytes(),
            ..Output::default()
        };
        for (
            kind,
            Product {
                output,
                observations,
                ..
            },
        ) in &ran.products
        {
            // Only the real nvcc knows what it would say of a crash, or of a step that it never runs.
            let is_ours = matches!(kind, Kind::Wrapper | Kind::Assemble);
            let ran_out = search::contains(&output.stderr, "gpumake: error");
            if (output.status.code().is_none() || (is_ours && *output != Output::default()))
                && !ran_out
            {
                return Err(Reason::Crashed.of(kind.stage().name));
            }
            joined.status = output.status;
            joined.stdout.extend(&output.stdout);
            joined.stderr.extend(&output.stderr);
            match observations {
                Ok(observations) => observer.include(observations),
                Err(reason) => observer.mark_uncacheable(reason),
            }
        }
        let (made, output) = (plan.product.to_string_lossy(), self.arguments.output());
        joined.stderr = search::replace(&joined.stderr, &made, &output.to_string_lossy());
        Ok(joined)
    }
}

impl Call for NvccCall {
    fn source(&self) -> &Path {
        &self.arguments.inputs[0]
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
        let mut key = self
            .options_files
            .facts(cc::source_fact(key, job)?)
            .arguments(&arguments.canonical)
            // The module id comes from the path with its links resolved.
            .setting("source's real path", job.subject().canonicalize()?);
        if arguments.listing.is_some() {
            key = key.setting("depfile's target", arguments.depfile_target());
        }
        if arguments.making() == Making::DeviceLink {
            key = key.setting("output", arguments.output());
        }
        if self.is_probed() {
            key = self.prepare(job)?.facts(key, cache);
        }
        Ok(key)
    }

    fn is_probed(&self) -> bool {
        self.arguments.is_native() || self.is_host_wrapped
    }

    fn build(&self, job: &Job<'_>) -> Result<Product, Stop> {
        let prepared = self.prepare(job)?;
        let (plan, scratch) = (&prepared.plan, prepared.scratch.path());
        let mut observer = Observer::since(job.engine().cache(), prepared.started);
        if prepared.has_wrapper() && !self.is_probed() {
            observer.mark_uncacheable("nvcc's profile leads to a wrapper of the host compiler");
        }
        let search_path = SearchPath::new(
            prepared.installation.clone(),
            &self.command.directory,
            job.subject(),
        );
        let workspace = Workspace::new(job, plan, scratch, &self.arguments)?;
        let ran = Pipeline::new(&workspace, &search_path)?.run()?;
        prepared.confirm_wrappers(job.engine())?;

        let depfile = self.arguments.listing.map(|_| scratch.join("+user.d"));
        if let Some(texts) = &ran.texts {
            depfile
                .iter()
                .try_for_each(|path| self.write_depfile(texts, path))?;
            // Before the steps' own observations: a file is searched only when it is first noted.
            self.observe(&mut observer, &workspace, &search_path, texts)?;
        }
        let output = self.report(plan, &ran, &mut observer)?;
        if output.status.success() {
            if plan.of_kind(Kind::Assemble).next().is_some()
                && let Some(section) = host_ir::find(&plan.product)?
            {
                return Err(Reason::HostIr.of(section));
            }
            if let Some(renaming) = workspace.renaming() {
                renaming.rename_symbols(&plan.product)?;
            }
            for pass in plan.of_kind(Kind::Preprocess) {
                inputs::observe_quoted(
                    &mut observer,
                    &pass.outputs[0],
                    &self.command.directory,
                    &output,
                )?;
            }
        } else if plan.product.exists() {
            fs_err::remove_file(&plan.product)?;
        }
        let staged = Staged {
            scratch: prepared.scratch.clone(),
            files: [plan.product.clone()].into_iter().chain(depfile).collect(),
        };
        Ok(Product {
            is_tied_to_outputs: workspace.has_own_id(),
            staged: Some(staged),
            ..Product::new(output, observer.finish())
        })
    }
}
