//! `gpumake embed`.

use std::path::PathBuf;
use std::process::ExitCode;

use gpumake_toolchain::embed::{self, Sizeof};

use crate::exit::Outcome;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The files: PTX, cubins, fatbins, OptiX IR, OpenCL sources or any others
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The header to write
    #[arg(short, long, value_name = "HEADER")]
    output: PathBuf,

    /// What goes before each file's stem in its array's name [default: the header's stem and `_`]
    #[arg(long)]
    prefix: Option<String>,

    /// A further folder for the includes of OpenCL sources
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,

    /// Write a rule for make or Ninja that lists every file read
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,

    /// Make `sizeof` each array its file's size, which leaves out the NUL that follows it
    #[arg(long)]
    exact_sizeof: bool,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let sizeof = if self.exact_sizeof {
            Sizeof::Exact
        } else {
            Sizeof::WithNul
        };
        let read = embed::write_header(
            &self.output,
            self.prefix.as_deref(),
            &self.files,
            &self.include,
            sizeof,
        )?;
        if let Some(depfile) = self.depfile {
            embed::write_depfile(&depfile, &self.output, &read)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
