//! Commands that describe kernels, binaries and builds.

mod check;
mod explain;
mod inspect;
mod kernels;
mod last_build;
mod places;
mod report;
pub(crate) mod table;
pub(crate) mod text;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show each built kernel's registers, spills, memory and occupancy, or hold them to a baseline
    #[command(after_help = "Examples:
  gpumake kernels --sort registers --filter gemm
  gpumake kernels build/ --block-size 128 --dynamic-shared 32KiB
  gpumake kernels --save kernels.json
  gpumake kernels --check kernels.json --tolerance registers=2")]
    Kernels(kernels::Arguments),

    /// Show the GPU code in a file, and whether it runs on a GPU
    #[command(after_help = "Examples:
  gpumake inspect libkernels.so
  gpumake inspect program --gpu A100 --gpu 12.0 --driver 12.8 --check")]
    Inspect(inspect::Arguments),

    /// Say why the last build ran what it ran
    #[command(after_help = "Examples:\n  gpumake explain\n  gpumake explain -C build --since 10m")]
    Explain(explain::Arguments),

    /// Write the last build's timeline, slowest files and kernels as an HTML page
    #[command(after_help = "Example:\n  gpumake report -o build.html --trace trace.json")]
    Report(report::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Outcome {
        match self {
            Self::Kernels(arguments) => arguments.run(),
            Self::Inspect(arguments) => arguments.run(),
            Self::Explain(arguments) => arguments.run(),
            Self::Report(arguments) => arguments.run(),
        }
    }
}
