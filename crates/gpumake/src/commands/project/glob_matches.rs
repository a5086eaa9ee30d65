//! `gpumake glob-matches`, which the Python build back end runs to check a source distribution. It
//! prints as JSON the files that the manifest's globs match.

use std::process::ExitCode;

use super::arguments::ProjectArgs;
use crate::exit::Outcome;
use crate::output::{print_json, show};

pub(super) fn run(project: &ProjectArgs) -> Outcome {
    let (project, engine) = project.open()?;
    print_json(&project.listing(&engine, &show)?.glob_matches())?;
    Ok(ExitCode::SUCCESS)
}
