//! Runs an nvcc call as its stages, each cached, all architectures side by side.
//!
//! [`arguments`] → [`dryrun`] → [`plan`] → [`pipeline`] → outputs and observations.

mod arguments;
mod cutoff;
mod device_link;
mod dryrun;
mod host;
mod host_ir;
mod host_names;
mod host_text;
mod module_id;
mod options;
mod pipeline;
mod plan;
mod preprocessed;
mod settling;
mod shared_host;
mod sharing;
mod step;
mod stub;
mod text;
mod words;
mod workspace;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gpumake_engine::{
    Command, Job, Key, Observer, Output, Product, copy_atomically, search, write_atomically,
};

use arguments::Arguments;
pub use cutoff::CUTOFF_VARIABLE;
use cutoff::Policy;
use dryrun::Listing;
use pipeline::{Pipeline, Ran};
use plan::Plan;
use preprocessed::Preprocessed;
use step::Kind;
use workspace::Workspace;

use super::headers::{self, Installation};
use super::options_file::{self, OptionsFiles};
use super::{Call, Reason, Stop, cc, depfile, identity, scratch, stages};

pub(super) fn is_cuda(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "cu")
}

pub(super) struct NvccCall {
    /// The call without the options that only schedule, which would garble its dry run.
    command: Command,
    arguments: Arguments,
    options_files: OptionsFiles,
}

impl NvccCall {
    pub(super) fn read(typed: &Command) -> Result<Self, Stop> {
        Policy::of(typed)?;
        let mut call = Self {
            command: typed.clone(),
            arguments: Arguments::default(),
            options_files: OptionsFiles::new(&typed.directory),
        };
        call.take_variable("NVCC_PREPEND_FLAGS")?;
        let kept = call
            .arguments
            .take(super::words(typed)?, &mut call.options_files)?;
        call.command.args = kept.into_iter().map(Into::into).collect();
        call.take_variable("NVCC_APPEND_FLAGS")?;
        call.arguments.check()?;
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
    fn host_compiler(&self) -> PathBuf {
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
        identity::locate(&self.command, &named).unwrap_or(named)
    }

    /// Asks nvcc for its plan, and the host compiler for its set-up in that plan.
    fn plan(&self, job: &Job<'_>, scratch: &Path) -> Result<(Plan, Installation), Stop> {
        let question = self
            .command
            .clone()
            .args(["--dryrun", "--keep", "--keep-dir"])
            .arg(scratch);
        let answer = job.execute(&stages::query(question))?;
        let text = String::from_utf8(answer.stderr).map_err(|_| Reason::NotText.of("the plan"))?;
        if !answer.status.success() || !answer.stdout.is_empty() {
            return Err(Reason::Refused.of(text.lines().next_back().unwrap_or_default()));
        }
        let plan = Plan::new(
            Listing::read(&text)?,
            &self.command,
            (
                &self.arguments.output(),
                self.arguments.making().extension(),
            ),
            scratch,
        )?;
        if plan.writes_depfile != self.arguments.listing.is_some() {
            return Err(Reason::UnknownPlan.of("a depfile that the arguments do not explain"));
        }
        let runs_host = |step: &&step::Step| {
            matches!(step.kind, Kind::Preprocess | Kind::Host | Kind::PlainHost)
        };
        let host = plan.steps.iter().find(runs_host);
        let host = host.ok_or_else(|| Reason::UnknownPlan.of("no host compiler"))?;
        let installation = Installation::of(job, &host.command, &pipeline::host_arguments(host)?)?;
        Ok((plan, installation))
    }

    /// Notes what the plan and the preprocessor depended on.
    fn observe(
        &self,
        observer: &mut Observer<'_>,
        workspace: &Workspace<'_>,
        installation: &Installation,
        texts: &[Preprocessed],
    ) {
        let plan = workspace.plan;
        if let Some(step) = plan.of_kind(Kind::Preprocess).next() {
            let included = texts
                .iter()
                .flat_map(|text| &text.files)
                .filter(|file| file.entered);
            let included = included.map(|file| self.command.directory.join(&file.name));
            let files: Vec<_> = [workspace.job.subject().to_owned()]
                .into_iter()
                .chain(included)
                .collect();
            headers::observe(observer, &step.command, installation, &files);
        }
        observer.include(&installation.observations);
        self.options_files.observe(observer);
        observer.read(&self.command.program);
        let home = plan.listing.variable("_HERE_").map(Path::new);
        for file in home
            .iter()
            .flat_map(|home| ["nvcc", "nvcc.profile"].map(|name| home.join(name)))
        {
            observer.read(&self.command.directory.join(file));
        }
        for tool in plan.steps.iter().flat_map(|step| workspace.tools(step)) {
            observer.read(&tool);
        }
        self.observe_own_path(observer, plan);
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

    fn write_depfile(&self, texts: &[Preprocessed]) -> std::io::Result<()> {
        let Some(path) = self.arguments.depfile() else {
            return Ok(());
        };
        let mut seen = HashSet::new();
        let headers = (texts.iter().flat_map(|text| &text.files))
            .filter(|file| !file.is_system || self.arguments.listing == Some(cc::Listing::All))
            .map(|file| file.spelled.as_str());
        let files: Vec<_> = (self.source().to_str().into_iter().chain(headers))
            .filter(|name| seen.insert(*name))
            .collect();
        let text = depfile::nvcc_text(
            &self.arguments.depfile_target(),
            &files,
            self.arguments.phony_targets,
        );
        write_atomically(self.command.directory.join(path), text)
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
                Err(reason) => observer.doubt(reason),
            }
        }
        if let Ok(messages) = std::str::from_utf8(&joined.stderr) {
            let output = self.arguments.output();
            joined.stderr = messages
                .replace(&*plan.product.to_string_lossy(), &output.to_string_lossy())
                .into_bytes();
        }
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
        let key = identity::host_facts(key, &self.host_compiler(), command, cache);
        let mut key = self
            .options_files
            .facts(cc::source_fact(key, job)?)
            .arguments(&arguments.canonical)
            // The module id comes from the path with its links resolved.
            .setting("source's real path", job.subject().canonicalize()?);
        if arguments.listing.is_some() {
            key = key.setting("depfile's target", arguments.depfile_target());
        }
        if arguments.making() == options::Making::DeviceLink {
            key = key.setting("output", arguments.output());
        }
        if self.is_native() {
            let scratch = scratch(&self.command)?;
            let (plan, installation) = self.plan(job, scratch.path())?;
            let architectures = Vec::from_iter(plan.steps.iter().map(|step| step.variant.as_str()));
            key = (key.setting("GPU", architectures.join(" ")))
                .setting("nvcc's warnings", &plan.listing.warnings)
                .setting("processor", installation.processor.join(" "));
        }
        Ok(key)
    }

    fn is_native(&self) -> bool {
        self.arguments.is_native()
    }

    fn build(&self, job: &Job<'_>) -> Result<Product, Stop> {
        let mut observer = Observer::start(job.engine().cache());
        let scratch = scratch(&self.command)?;
        let (plan, installation) = self.plan(job, scratch.path())?;
        let workspace = Workspace::new(job, &plan, scratch.path(), &self.arguments)?;
        let ran = Pipeline::new(&workspace, &installation)?.run()?;

        if let Some(texts) = &ran.texts {
            self.write_depfile(texts)?;
            // Before the steps' own observations: a file is searched only when it is first noted.
            self.observe(&mut observer, &workspace, &installation, texts);
        }
        let output = self.report(&plan, &ran, &mut observer)?;
        if output.status.success() {
            if plan.of_kind(Kind::Assemble).next().is_some()
                && let Some(section) = host_ir::find(&plan.product)?
            {
                return Err(Reason::HostIr.of(section));
            }
            if let Some(renaming) = workspace.renaming() {
                renaming.rename_symbols(&plan.product)?;
            }
            copy_atomically(
                &plan.product,
                self.command.directory.join(self.arguments.output()),
            )?;
        }
        Ok(Product {
            is_tied_to_outputs: workspace.has_own_id(),
            ..Product::new(output, observer.finish())
        })
    }
}
