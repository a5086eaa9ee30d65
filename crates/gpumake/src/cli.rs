//! The command line's grammar, and the choice of the command to run.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{cache, insight, launcher, project, toolchain, tune};
use crate::exit::Outcome;

const LAUNCHER_HELP: &str = "\
As a compiler launcher:
  gpumake nvcc -c kernel.cu -arch=sm_90
  gpumake g++ -c host.cpp
  cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=gpumake";

/// Builds CUDA and OpenCL code, fast and never stale.
#[derive(Parser)]
#[command(name = "gpumake", version, after_help = LAUNCHER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Project(project::Command),
    #[command(flatten)]
    Tune(tune::Command),
    #[command(flatten)]
    Insight(insight::Command),
    #[command(flatten)]
    Toolchain(toolchain::Command),
    /// Show the cache's statistics, or trim, clear or check it
    Cache(cache::Arguments),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(gpumake completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the command that this process's arguments name.
pub(crate) fn run() -> Outcome {
    if let Some((compiler, args)) = launcher::requested() {
        return launcher::run(&compiler, args);
    }
    match Cli::parse().command {
        Command::Project(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Insight(command) => command.run(),
        Command::Toolchain(command) => command.run(),
        Command::Cache(command) => command.run(),
        Command::Completions { shell } => {
            clap_complete::generate(
                shell,
                &mut Cli::command(),
                "gpumake",
                &mut std::io::stdout(),
            );
            Ok(ExitCode::SUCCESS)
        }
    }
}
