//! `gpumake wheel-contents`, which the Python build back end runs. It builds the modules, and prints
//! as JSON what goes into the wheel.

use std::path::PathBuf;
use std::process::ExitCode;

use super::arguments::ProjectArgs;
use super::progress::Display;
use crate::exit::Outcome;
use crate::output::{print_json, show, warn};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Link the modules for a wheel, and copy them into this folder [default: use them in place]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,

    /// Build in this part of the output folder, apart from the project's other builds
    #[arg(long, value_name = "NAME")]
    part: Option<String>,

    #[command(flatten)]
    project: ProjectArgs,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let mut request = self.project.request();
        request.part = self.part;
        let (project, engine) = self.project.open_for(request)?;
        let wheel = project.wheel(self.into.as_deref(), &engine, &show)?;
        let display = Display::new(self.project.verbose);
        let summary = wheel.build(self.project.keep_going, &display)?;
        // An editable install runs this at each import, which is silent if there is nothing to do.
        if self.into.is_some() || summary.built + summary.cached + summary.failed.len() > 0 {
            wheel.left_out().into_iter().for_each(warn);
            display.finish(&summary)?;
        }
        print_json(&wheel.contents)?;
        Ok(ExitCode::SUCCESS)
    }
}
