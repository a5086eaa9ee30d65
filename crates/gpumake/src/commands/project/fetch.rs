//! `gpumake fetch`.

use std::process::ExitCode;

use super::arguments::ProjectArgs;
use crate::exit::Outcome;
use crate::output::show;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Pin these dependencies anew, or with no names all, to what their tags and branches are now
    #[arg(long, value_name = "DEPENDENCY", num_args = 0.., conflicts_with = "offline")]
    update: Option<Vec<String>>,

    #[command(flatten)]
    project: ProjectArgs,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        self.project.become_owner()?;
        let mut request = self.project.request();
        request.update = self.update;
        let (project, engine) = self.project.open_for(request)?;
        project.configure(&engine, &show)?;
        anstream::eprintln!("The project can now be built with --offline");
        Ok(ExitCode::SUCCESS)
    }
}
