//! `gpumake targets`.

use std::process::ExitCode;

use gpumake_project::Listing;

use super::ProjectArgs;
use crate::exit::Outcome;
use crate::output::table::{self, Column::Left};
use crate::output::{print, print_json, show};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    project: ProjectArgs,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let (project, engine) = self.project.open()?;
        let listing = project.configure(&engine, &show)?.listing();
        if self.json {
            print_json(&listing)?;
        } else {
            print(describe(listing))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(listing: Listing) -> Vec<String> {
    let options = (listing.options.into_iter()).map(|option| {
        [
            option.name,
            option.value.to_string(),
            option.help.unwrap_or_default(),
        ]
    });
    let targets = (listing.targets.into_iter()).map(|target| [target.name, target.kind.to_owned()]);
    let left_out = (listing.left_out.into_iter()).map(|absent| [absent.name, absent.reason]);
    let mut tables = vec![
        table::lines([Left("option"), Left("value"), Left("meaning")], options),
        table::lines([Left("target"), Left("kind")], targets),
        table::lines([Left("left out"), Left("because")], left_out),
    ];
    tables.retain(|lines| lines.len() > 1);
    tables.join(&String::new())
}
