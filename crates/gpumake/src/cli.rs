//! The command line's grammar, and the choice of the command to run.

use clap::{Parser, Subcommand};

use crate::commands::{insight, project, toolchain, tune};
use crate::exit::Outcome;

/// Builds CUDA and OpenCL code, fast and never stale.
#[derive(Parser)]
#[command(name = "gpumake", version)]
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
}

/// Runs the command that this process's arguments name.
pub(crate) fn run() -> Outcome {
    match Cli::parse().command {
        Command::Project(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Insight(command) => command.run(),
        Command::Toolchain(command) => command.run(),
    }
}
