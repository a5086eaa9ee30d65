//! `gpumake install`.

use std::path::PathBuf;
use std::process::ExitCode;

use gpumake_project::Destination;

use super::progress::Display;
use super::{ProjectArgs, fail, show};
use crate::commands::insight::text::{counted, print};
use crate::exit::{self, Outcome};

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
        let (project, engine) = self.project.open()?;
        let destination = Destination {
            prefix: self.prefix,
            libraries: self.libdir,
            staging_root: std::env::var_os("DESTDIR")
                .filter(|root| !root.is_empty())
                .map(PathBuf::from),
        };
        let installation = project
            .installation(&destination, &engine, &show)
            .map_err(fail)?;
        installation
            .configured()
            .left_out()
            .into_iter()
            .for_each(exit::warn);
        let display = Display::new(self.project.verbose);
        let (summary, files) = installation
            .run(self.project.keep_going, &display)
            .map_err(fail)?;
        display.finish(&summary)?;
        print(&Vec::from_iter(
            files.iter().map(|file| file.display().to_string()),
        ))?;
        anstream::eprintln!("Installed {}", counted(files.len(), "file"));
        Ok(ExitCode::SUCCESS)
    }
}
