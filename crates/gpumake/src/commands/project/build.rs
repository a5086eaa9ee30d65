//! `gpumake build` and `gpumake run`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context;
use gpumake_project::{Configured, Goals, replace_process};

use super::progress::Display;
use super::{ProjectArgs, fail, show};
use crate::commands::insight::text::print;
use crate::exit::{self, Outcome};

#[derive(clap::Args)]
pub(crate) struct BuildArguments {
    /// The targets to build [default: all]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// Print the commands that are due, and run none
    #[arg(short = 'n', long)]
    dry_run: bool,

    #[command(flatten)]
    project: ProjectArgs,
}

#[derive(clap::Args)]
pub(crate) struct RunArguments {
    /// The program [default: the project's only one]
    name: Option<String>,

    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,

    #[command(flatten)]
    project: ProjectArgs,
}

impl BuildArguments {
    pub(super) fn run(self) -> Outcome {
        let (project, engine) = self.project.open()?;
        let configured = project.configure(&engine, &show).map_err(fail)?;
        let goals = configured.goals(&self.targets).map_err(fail)?;
        if self.targets.is_empty() {
            configured.left_out().into_iter().for_each(exit::warn);
        }
        if self.dry_run {
            print(&Vec::from_iter(
                configured.commands(&goals).iter().map(ToString::to_string),
            ))?;
        } else {
            build(&configured, &goals, &self.project)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl RunArguments {
    pub(super) fn run(self) -> Outcome {
        let (project, engine) = self.project.open()?;
        let configured = project.configure(&engine, &show).map_err(fail)?;
        let (goals, program) = configured.program(self.name.as_deref()).map_err(fail)?;
        build(&configured, &goals, &self.project)?;
        configured
            .problems_on_gpus(&goals)
            .into_iter()
            .for_each(exit::warn);
        let error = replace_process(std::process::Command::new(&program).args(&self.args));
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
    let summary = configured
        .build(goals, project.keep_going, &display)
        .map_err(fail)?;
    display.finish(&summary)
}
