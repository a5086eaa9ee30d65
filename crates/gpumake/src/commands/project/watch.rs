//! `gpumake watch`: runs another command of gpumake again at each save.
//!
//! The command is a process of its own, so ending it cancels all its work, as Ctrl-C would.

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use gpumake_engine::sys::process::ask_to_end;

use super::arguments::ProjectArgs;
use super::saves::{Phase, Saves};
use super::{build, runs};
use crate::exit::Outcome;
use crate::help::examples;
use crate::output::some_of;

/// How often the command is looked at.
const TICK: Duration = Duration::from_millis(100);

/// How long a command may take to end before it is killed.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Watched>,

    #[command(flatten)]
    project: ProjectArgs,
}

#[derive(clap::Subcommand)]
enum Watched {
    /// Build the project's targets (the default)
    #[command(after_help = examples(["gpumake watch build blas --profile debug"]))]
    Build(build::BuildArguments),
    /// Build a program, then run it
    #[command(after_help = examples(["gpumake watch run sample -- --size 1024"]))]
    Run(build::RunArguments),
    /// Build the tests, then run them in parallel
    #[command(after_help = examples(["gpumake watch test gemm"]))]
    Test(runs::Arguments),
    /// Build the benchmarks, then run them one at a time
    #[command(after_help = examples(["gpumake watch bench gemm"]))]
    Bench(runs::Arguments),
    /// Build what the tasks run, then run them one at a time
    #[command(after_help = examples(["gpumake watch task 'tune_*_32'"]))]
    Task(runs::Arguments),
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let project = match &self.command {
            None => &self.project,
            Some(Watched::Build(it)) => &it.project,
            Some(Watched::Run(it)) => &it.project,
            Some(Watched::Test(it) | Watched::Bench(it) | Watched::Task(it)) => &it.project,
        };
        let mut saves = Saves::watch(project.request().layout()?)?;
        let mut typed = std::env::args_os().skip(2);
        let name = self.command.as_ref().and_then(|_| typed.next());
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(name.unwrap_or(OsString::from("build")));
        command.arg("--watched").args(typed);
        loop {
            let (mut running, mut phase) = (Some(command.spawn()?), Phase::Running);
            let saved = loop {
                let ended = running.as_mut().map(Child::try_wait).transpose()?.flatten();
                running.take_if(|_| ended.is_some());
                // What the command wrote last still arrives as its own.
                let saved = saves.wait(TICK, phase)?;
                if let Some(status) = ended {
                    let ending;
                    (phase, ending) = match status.success() {
                        true => (Phase::Done, "Done"),
                        false => (Phase::Failed, "Failed"),
                    };
                    anstream::eprintln!("{ending}. Waiting for a change; Ctrl-C ends this.");
                }
                if !saved.is_empty() {
                    break saved;
                }
            };
            let cancelled = running
                .map(end)
                .transpose()?
                .map(|()| ", so that is cancelled");
            let names = some_of(saved.iter().map(|path| path.display()));
            anstream::eprintln!("\n{names} changed{}", cancelled.unwrap_or_default());
        }
    }
}

fn end(mut child: Child) -> io::Result<()> {
    ask_to_end(&mut child)?;
    let asked = Instant::now();
    while child.try_wait()?.is_none() {
        if asked.elapsed() > PATIENCE {
            child.kill()?;
        }
        std::thread::sleep(TICK / 10);
    }
    Ok(())
}
