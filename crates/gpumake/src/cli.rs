//! The command line's grammar, and the choice of the command to run.

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{cache, completions, insight, launcher, project, toolchain, tune};
use crate::exit::Outcome;
use crate::help::{self, examples};

const FIRST_STEPS: [&str; 3] = [
    "gpumake init hello && gpumake build -C hello",
    "gpumake nvcc -c kernel.cu -arch=sm_90",
    "cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=gpumake",
];

/// A build tool and compiler cache for CUDA, HIP and OpenCL code
#[derive(Parser)]
#[command(
    name = "gpumake",
    version,
    subcommands = [launcher::help()],
    after_help = examples(FIRST_STEPS),
    after_long_help = help::variables() + "\n" + &examples(FIRST_STEPS),
)]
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
    #[command(after_help = examples(["gpumake cache stats", "gpumake cache trim --size 2GB"]))]
    Cache(cache::Arguments),

    /// Print completions for a shell
    #[command(after_help = examples([
        "source <(gpumake completions bash)",
        "gpumake completions zsh > _gpumake  # move it to a folder of $fpath",
        "gpumake completions fish > gpumake.fish  # move it to ~/.config/fish/completions",
    ]))]
    Completions(completions::Arguments),
}

/// Every command and flag, with its help.
pub fn grammar() -> clap::Command {
    Cli::command()
}

/// Reads a command line, the program's name first, as a run would, and runs nothing.
pub fn check_arguments(args: &[OsString]) -> Result<(), clap::Error> {
    match launcher::requested(args.iter().cloned(), is_command) {
        Some(_) => Ok(()),
        None => Cli::try_parse_from(args).map(drop),
    }
}

fn is_command(name: &str) -> bool {
    name == "help" || Command::has_subcommand(name)
}

pub(crate) fn run() -> Outcome {
    if let Some((compiler, args)) = launcher::requested(std::env::args_os(), is_command) {
        return launcher::run(&compiler, args);
    }
    match Cli::parse().command {
        Command::Project(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Insight(command) => command.run(),
        Command::Toolchain(command) => command.run(),
        Command::Cache(command) => command.run(),
        Command::Completions(command) => command.run(&grammar()),
    }
}
