//! The command that tunes kernels.

mod display;
mod run;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::exit::Outcome;
use crate::help::examples;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Search for kernels' fastest parameters, and record them for the next build
    #[command(after_help = examples(["gpumake tune", "gpumake tune 'gemm_*' --device cuda:1 --budget 60s", "gpumake tune --merge other-machine.toml"]))]
    Tune(Box<run::Arguments>),

    #[command(name = run::WORKER, hide = true)]
    Worker {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

impl Command {
    pub(crate) fn run(self) -> Outcome {
        match self {
            Self::Tune(arguments) => arguments.run(),
            Self::Worker { arguments } => {
                gpumake_tune::run_worker(&arguments)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
