//! Commands about toolkits, architectures, flags and embedding.

mod archs;
mod doctor;
mod embed;
mod flags;
mod toolkit;

use std::process::ExitCode;

use crate::exit::Outcome;
use crate::help::examples;
use crate::output::print_text;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print nvcc's arguments for a list of GPU architectures
    #[command(after_help = examples(["gpumake archs 80,90a", "nvcc $(gpumake archs auto) -c kernel.cu"]))]
    Archs(archs::Arguments),

    /// Translate a host compiler's flags into arguments for nvcc
    #[command(after_help = examples(["gpumake flags -- -O2 -Wall -std=gnu++17 '-DT=Pair<int, float>'"]))]
    Flags(flags::Arguments),

    /// Write files into a C header, as arrays
    #[command(after_help = examples(["gpumake embed scale.ptx blur.cl -o kernels.h  # kernels_scale, kernels_scale_size, ..."]))]
    Embed(embed::Arguments),

    /// Check that this machine's toolkits, compilers, driver and GPUs fit together
    #[command(after_help = examples(["gpumake doctor"]))]
    Doctor(doctor::Arguments),

    /// List or install CUDA toolkits
    #[command(subcommand, after_help = examples(["gpumake toolkit list", "gpumake toolkit install 13.0"]))]
    Toolkit(toolkit::Command),

    /// Print the module that gives CMake projects gpumake's functions
    #[command(after_help = examples(["gpumake cmake-module > cmake/Gpumake.cmake"]))]
    CmakeModule,
}

impl Command {
    pub(crate) fn run(self) -> Outcome {
        match self {
            Self::Archs(arguments) => arguments.run(),
            Self::Flags(arguments) => arguments.run(),
            Self::Embed(arguments) => arguments.run(),
            Self::Doctor(arguments) => arguments.run(),
            Self::Toolkit(command) => command.run(),
            Self::CmakeModule => {
                print_text(include_str!("Gpumake.cmake"))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
