//! `gpumake toolkit`.

use std::io;
use std::process::ExitCode;

use gpumake_toolchain::toolkit::{FoundToolkit, Library, Toolkit, ToolkitError};
use gpumake_toolchain::{Environment, Version};

use crate::exit::Outcome;
use crate::help::examples;
use crate::output::{print, print_json_field, print_paths, show, warn};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List this machine's toolkits in the order of precedence; `*` marks the default
    #[command(after_help = examples(["gpumake toolkit list --json"]))]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },

    /// Install NVIDIA's wheels with pip into your data folder, and print the toolkit's root
    #[command(after_help = examples([
        "export CUDACXX=$(gpumake toolkit install 13.0)/bin/nvcc",
        "gpumake toolkit install 13.0 --with cufft,nvtx",
    ]))]
    Install {
        /// A release such as 13.0, or 13 for the newest that this machine's driver can run
        version: Version,
        /// Also install these libraries, and all that they need; the toolkit may be there already
        #[arg(long, value_name = "LIBRARIES", value_delimiter = ',')]
        with: Vec<Library>,
    },
}

impl Command {
    pub(super) fn run(self) -> Outcome {
        let engine = crate::session::engine_for_probes();
        let environment = Environment::new(&engine);
        match self {
            Self::List { json } => list(json, &environment)?,
            Self::Install { version, with } => {
                with.iter().try_for_each(Library::require_wheel)?;
                let toolkit = Toolkit::install(version, &environment, &show)?;
                toolkit.add_libraries(&with, &environment, &show)?;
                print_paths([toolkit.root()])?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(json: bool, environment: &Environment) -> io::Result<()> {
    let (toolkits, broken) = FoundToolkit::all(environment);
    broken.iter().for_each(warn);
    if json {
        return print_json_field("toolkits", &toolkits);
    }
    if toolkits.is_empty() {
        warn(ToolkitError::NotFound);
    }
    print(toolkits.iter().map(row))
}

pub(super) fn row(found: &FoundToolkit) -> String {
    let (toolkit, source) = (&found.toolkit, found.source);
    let mark = if found.chosen { '*' } else { ' ' };
    let (version, layout) = (toolkit.version().to_string(), toolkit.layout());
    format!(
        "{mark} CUDA {version:9} {layout:8} {} ({source})",
        toolkit.root().display()
    )
}
