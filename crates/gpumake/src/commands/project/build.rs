//! `gpumake build` and `gpumake run`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context;
use gpumake_engine::Command;
use gpumake_engine::sys::process::replace_process;
use gpumake_project::runs::Under;
use gpumake_project::{Configured, Goals};

use super::arguments::ProjectArgs;
use super::kernel_changes::BuiltKernels;
use super::progress::Display;
use crate::exit::Outcome;
use crate::output::{print, show, warn};

#[derive(clap::Args)]
pub(crate) struct BuildArguments {
    /// The targets to build [default: all]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// Print the commands that are due, run none, and download nothing
    #[arg(short = 'n', long)]
    dry_run: bool,

    #[command(flatten)]
    pub(super) project: ProjectArgs,
}

#[derive(clap::Args)]
pub(crate) struct RunArguments {
    /// The program [default: the project's only one]
    name: Option<String>,

    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,

    /// Run under a tool with its arguments, such as compute-sanitizer or 'ncu --set full'
    #[arg(long, value_name = "COMMAND")]
    under: Option<Under>,

    #[command(flatten)]
    pub(super) project: ProjectArgs,
}

impl BuildArguments {
    pub(super) fn run(self) -> Outcome {
        self.project.become_owner()?;
        let mut request = self.project.request();
        request.offline |= self.dry_run;
        let (project, engine) = self.project.open_for(request)?;
        let configured = project.configure(&engine, &show)?;
        let goals = configured.goals(&self.targets)?;
        if self.targets.is_empty() {
            configured.left_out().into_iter().for_each(warn);
        }
        if self.dry_run {
            print(configured.commands(&goals))?;
        } else {
            build(&configured, &goals, &self.project)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl RunArguments {
    pub(super) fn run(self) -> Outcome {
        let owner = self.project.become_owner()?;
        let (project, engine) = self.project.open()?;
        let configured = project.configure(&engine, &show)?;
        let (goals, program) = configured.program(self.name.as_deref())?;
        let command = Command::new(&program, std::env::current_dir()?).args(&self.args);
        let command = project.layout.with_own_libraries(command);
        let mut command = configured
            .run_under(self.under.as_ref(), command)?
            .to_process();
        build(&configured, &goals, &self.project)?;
        configured.problems_on_gpus(&goals).iter().for_each(warn);
        command.envs(owner.roots_home.iter().map(|home| ("HOME", home)));
        owner.return_to_root()?;
        let error = replace_process(&mut command);
        Err(error).with_context(|| format!("cannot run {}", program.display()))
    }
}

/// Builds with progress on standard error. A step that fails is an error.
pub(super) fn build(
    configured: &Configured<'_>,
    goals: &Goals,
    project: &ProjectArgs,
) -> anyhow::Result<()> {
    let display = Display::new(project.verbose);
    let before = project
        .watched
        .then(|| BuiltKernels::read(project))
        .transpose()?;
    let summary = configured.build(goals, project.keep_going, &display)?;
    let finished = display.finish(&summary);
    if let Some(before) = before {
        let changes = BuiltKernels::read(project)?.changes_since(&before);
        changes
            .iter()
            .for_each(|line| anstream::eprintln!("{line}"));
    }
    finished
}
