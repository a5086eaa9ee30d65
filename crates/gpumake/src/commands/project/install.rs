//! `gpumake install`.

use std::path::PathBuf;
use std::process::ExitCode;

use gpumake_project::Destination;

use super::arguments::ProjectArgs;
use super::progress::Display;
use crate::exit::Outcome;
use crate::output::{counted, print_paths, show, warn};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder that gets bin, include and the library folder. DESTDIR, if set, goes before it
    #[arg(long, value_name = "DIR")]
    prefix: PathBuf,

    /// The library folder, below the prefix
    #[arg(long, value_name = "DIR", default_value = "lib")]
    libdir: PathBuf,

    #[command(flatten)]
    project: ProjectArgs,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let owner = self.project.become_owner()?;
        let (project, engine) = self.project.open()?;
        let destination = Destination {
            prefix: self.prefix,
            libraries: self.libdir,
            staging_root: std::env::var_os("DESTDIR")
                .filter(|root| !root.is_empty())
                .map(PathBuf::from),
        };
        let installation = project.installation(&destination, &engine, &show)?;
        installation.configured.left_out().iter().for_each(warn);
        let display = Display::new(self.project.verbose);
        let built = installation.build(self.project.keep_going, &display)?;
        display.finish(&built.summary)?;
        let files = owner.as_root(|| installation.install(&built))?;
        print_paths(&files)?;
        anstream::eprintln!("Installed {}", counted(files.len(), "file"));
        Ok(ExitCode::SUCCESS)
    }
}
