//! `gpumake init`, `gpumake clean` and `gpumake schema`.

use std::path::PathBuf;
use std::process::ExitCode;

use gpumake_project::{Template, manifest};
use gpumake_toolchain::Environment;

use super::arguments::ProjectArgs;
use crate::exit::Outcome;
use crate::output::print_json;

#[derive(clap::Args)]
pub(crate) struct InitArguments {
    /// The new project's folder, which also gives it its name [default: this one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,

    /// The same as DIR
    #[arg(short = 'C', value_name = "DIR", conflicts_with = "folder")]
    directory: Option<PathBuf>,

    /// Start a Python package with an extension module
    #[arg(long)]
    python: bool,
}

impl InitArguments {
    pub(super) fn run(self) -> Outcome {
        let folder = self.folder.or(self.directory).unwrap_or_else(|| ".".into());
        let engine = crate::session::engine_for_probes();
        let (template, first_step) = match self.python {
            true => (
                Template::Python,
                "pip install . --find-links FOLDER_OF_GPUMAKES_WHEEL",
            ),
            false => (Template::Cxx, "gpumake run"),
        };
        for file in gpumake_project::init(&folder, template, &Environment::new(&engine))? {
            anstream::eprintln!("Wrote {}", file.display());
        }
        anstream::eprintln!("In that folder, try `{first_step}` and `gpumake test`.");
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn schema() -> Outcome {
    print_json(&manifest::schema())?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn clean(project: &ProjectArgs) -> Outcome {
    match project.request().clean()? {
        Some(folder) => anstream::eprintln!("Removed {}", folder.display()),
        None => anstream::eprintln!("Nothing to remove"),
    }
    Ok(ExitCode::SUCCESS)
}
