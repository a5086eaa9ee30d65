//! `gpumake targets`.

use std::process::ExitCode;

use gpumake_project::Overview;

use super::arguments::ProjectArgs;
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
        let overview = project.listing(&engine, &show)?.overview();
        if self.json {
            print_json(&overview)?;
        } else {
            print(describe(overview))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(overview: Overview) -> Vec<String> {
    let options = (overview.options.into_iter()).map(|option| {
        [
            option.name,
            option.value.to_string(),
            option.help.unwrap_or_default(),
        ]
    });
    let targets =
        (overview.targets.into_iter()).map(|target| [target.name, target.kind.to_owned()]);
    let left_out = (overview.left_out.into_iter()).map(|absent| [absent.name, absent.reason]);
    let mut tables = vec![
        table::lines([Left("option"), Left("value"), Left("meaning")], options),
        table::lines([Left("target"), Left("kind")], targets),
        table::lines([Left("left out"), Left("because")], left_out),
    ];
    tables.retain(|lines| lines.len() > 1);
    tables.join(&String::new())
}
