//! `gpumake report`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gpumake_report::build::chrome_trace;
use gpumake_report::kernels::{Launch, Survey};
use gpumake_report::page::Report;

use super::last_build::LastBuild;
use crate::exit::Outcome;
use crate::output::{print_json, warn};

const DEFAULT_PAGE: &str = "gpumake-report.html";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    build: LastBuild,

    /// Where to write the page [default: gpumake-report.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Also write a trace for Perfetto or chrome://tracing
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Print the page's data as JSON, and write the page only with --output
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let build = self.build.find(|entry| !entry.is_up_to_date())?;
        let survey = Survey::of_outputs(&build.outputs(), &build.folder, Launch::default());
        survey.unreadable.iter().for_each(warn);
        let report = Report::new(&build, survey.rows);
        if let Some(path) = &self.trace {
            write(path, &chrome_trace(&build).to_string())?;
        }
        if self.json {
            build.check_names_for_json()?;
            print_json(&report)?;
        }
        if self.output.is_some() || !self.json {
            write(&self.output.unwrap_or(DEFAULT_PAGE.into()), &report.html()?)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    gpumake_engine::sys::user_file::rewrite(path, text)?;
    anstream::eprintln!("Wrote {}", path.display());
    Ok(())
}
