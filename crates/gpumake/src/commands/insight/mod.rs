//! Commands that describe kernels, binaries and builds.

mod check;
mod explain;
mod inputs;
mod inspect;
mod kernel_table;
mod kernels;
mod last_build;
mod report;

use crate::exit::Outcome;
use crate::help::{self, examples};

const EXPLAIN: [&str; 2] = ["gpumake explain", "gpumake explain --since 10m --all"];

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show each built kernel's registers, spills, memory and occupancy, or hold them to a baseline
    #[command(after_help = examples(["gpumake kernels --sort registers --filter gemm", "gpumake kernels libblur.a --block-size 128 --dynamic-shared 32KiB", "gpumake kernels --save kernels.json", "gpumake kernels --check kernels.json --tolerance registers=2"]))]
    Kernels(kernels::Arguments),

    /// Show the GPU code in a file, and whether it runs on a GPU
    #[command(after_help = examples(["gpumake inspect libblur.a", "gpumake inspect libblur.a --gpu A100,H100 --driver 13.0 --check", "gpumake inspect libblur.a --gpu MI300X,gfx90a:xnack-"]))]
    Inspect(inspect::Arguments),

    /// Say why each file of the last build missed the cache, and which stages ran
    #[command(after_help = examples(EXPLAIN), after_long_help = help::stages() + "\n" + &examples(EXPLAIN))]
    Explain(explain::Arguments),

    /// Write the last build's timeline, slowest files and kernels as an HTML page
    #[command(after_help = examples(["gpumake report -o build.html --trace trace.json"]))]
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
