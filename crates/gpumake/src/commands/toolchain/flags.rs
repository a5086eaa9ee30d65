//! `gpumake flags`.

use std::process::ExitCode;

use gpumake_toolchain::Dialect;
use gpumake_toolchain::flags::{self, FlagError, Translation};

use crate::exit::Outcome;
use crate::output::{print_json, print_text, warn};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The host compiler: gcc, clang or msvc; on Windows the default is msvc
    #[arg(long, default_value = if cfg!(windows) { "msvc" } else { "gcc" }, value_name = "COMPILER")]
    host: Dialect,

    /// Flags in one string, such as "$CXXFLAGS", to split as a shell would; they go first
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    line: Option<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// The host compiler's flags
    #[arg(last = true)]
    flags: Vec<String>,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let translation = self.translate()?;
        if self.json {
            print_json(&translation)?;
        } else {
            translation.warnings().for_each(warn);
            print_text(flags::join(&translation.args) + "\n")?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn translate(&self) -> Result<Translation, FlagError> {
        let split = flags::split(self.line.as_deref().unwrap_or_default(), self.host)?;
        flags::translate(&[&split[..], &self.flags].concat(), self.host)
    }
}
