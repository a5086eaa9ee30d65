//! Commands about toolkits, architectures, flags and embedding.

mod archs;
mod doctor;
mod embed;
mod flags;
mod toolkit;

use std::io::Write;
use std::process::ExitCode;

use gpumake_toolchain::Notice;

use crate::exit::{self, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print nvcc's arguments for a list of GPU architectures
    #[command(
        after_help = "Examples:\n  gpumake archs 80,90a\n  nvcc $(gpumake archs auto) -c kernel.cu"
    )]
    Archs(archs::Arguments),

    /// Translate a host compiler's flags into arguments for nvcc
    #[command(
        after_help = "Example:\n  gpumake flags -- -O2 -Wall -std=gnu++17 '-DT=Pair<int, float>'"
    )]
    Flags(flags::Arguments),

    /// Write files into a C header, as arrays
    #[command(
        after_help = "Example:\n  gpumake embed scale.ptx blur.cl -o kernels.h\n\
                            This defines kernels_scale, kernels_scale_size, kernels_blur and kernels_blur_size."
    )]
    Embed(embed::Arguments),

    /// Check that this machine's toolkits, compilers, driver and GPUs fit together
    #[command(after_help = "Example:\n  gpumake doctor")]
    Doctor(doctor::Arguments),

    /// List or install CUDA toolkits
    #[command(
        subcommand,
        after_help = "Examples:\n  gpumake toolkit list\n  gpumake toolkit install 13.0"
    )]
    Toolkit(toolkit::Command),

    /// Print the module that gives CMake projects gpumake's functions
    #[command(after_help = "Example:\n  gpumake cmake-module > cmake/Gpumake.cmake")]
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
            Self::CmakeModule => print(include_str!("Gpumake.cmake").trim_end()),
        }
    }
}

fn print(text: impl std::fmt::Display) -> Outcome {
    writeln!(std::io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

fn print_json(value: &impl serde::Serialize) -> Outcome {
    print(serde_json::to_string_pretty(value)?)
}

fn show(notice: Notice) {
    match notice {
        Notice::Progress(text) => anstream::eprintln!("{text}"),
        Notice::Warning(text) => exit::warn(text),
    }
}
