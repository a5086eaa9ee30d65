//! `gpumake tune`: its flags, and the three things that it can be asked to do.

use std::path::PathBuf;
use std::process::ExitCode;

use gpumake_engine::Command;
use gpumake_project::Project;
use gpumake_project::tuning::{RESULTS_FILE, Results, ResultsError};
use gpumake_tune::{Budget, Error, Selector, Settings, Strategy, Tuner, list_devices};
use serde_json::json;

use super::display::{Display, summary};
use crate::commands::insight::text::{counted, print, print_json};
use crate::commands::project::{ProjectArgs, fail, show};
use crate::exit::{self, Outcome};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The kernels to tune: names or globs [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// cuda[:DEVICE] or opencl[:PLATFORM[:DEVICE]] [default: the first of each kernel's language]
    #[arg(long, value_name = "D", env = "GPUMAKE_DEVICE")]
    device: Option<Selector>,

    /// For each kernel and size: evaluations, as 200, or a time, as 60s [default: 100]
    #[arg(long, value_name = "N")]
    budget: Option<Budget>,

    /// guided, random, or exhaustive, which has no budget unless it is given one
    #[arg(long, value_name = "NAME", default_value_t)]
    strategy: Strategy,

    /// Decides the search's random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Measure everything again, in place of resuming
    #[arg(long)]
    afresh: bool,

    /// Add other machines' results to the project's, and tune nothing
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["names", "list_devices"])]
    merge: Vec<PathBuf>,

    /// List this machine's devices, and tune nothing
    #[arg(long)]
    list_devices: bool,

    /// Print the outcome as JSON, with every trial
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    project: ProjectArgs,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        if self.list_devices {
            self.list()?;
        } else if self.merge.is_empty() {
            self.tune()?;
        } else {
            self.merge()?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn tune(&self) -> anyhow::Result<()> {
        let (project, engine) = self.project.open()?;
        let configured = project.configure(&engine, &show).map_err(fail)?;
        let Self {
            device,
            budget,
            strategy,
            seed,
            afresh,
            ..
        } = *self;
        let display = Display::new(self.project.verbose);
        let tuner = Tuner {
            engine: &engine,
            tuning: &configured.tuning(&self.names).map_err(fail)?,
            worker: &worker()?,
            settings: Settings {
                device,
                budget,
                strategy,
                seed,
                afresh,
            },
            notify: &|event| display.show(event),
        };
        let entries = tuner.run().map_err(|error| with_status(error, &project))?;
        if self.json {
            print_json(&json!({ "entries": entries }))?;
        } else {
            print(&entries.iter().flat_map(summary).collect::<Vec<_>>())?;
        }
        Display::finish(&entries)
    }

    fn list(&self) -> anyhow::Result<()> {
        let mut devices = Vec::new();
        for (language, found) in list_devices(&worker()?)? {
            match found {
                Ok(found) => devices.extend(found),
                Err(reason) => anstream::eprintln!("no {language} device: {reason}"),
            }
        }
        if self.json {
            print_json(&json!({ "devices": devices }))?;
        } else {
            let line = |each: &gpumake_tune::Device| {
                format!(
                    "{:<11} {} ({}, {})",
                    each.selector, each.name, each.architecture, each.driver
                )
            };
            print(&devices.iter().map(line).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn merge(&self) -> anyhow::Result<()> {
        let layout = self.project.request().layout().map_err(fail)?;
        let read = |path: &PathBuf| Results::read(path).map_err(exit::usage);
        let others = self.merge.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let mut taken = 0;
        let merge = |results: &mut Results| {
            taken = others.into_iter().map(|other| results.merge(other)).sum()
        };
        Results::update(layout.root(), merge).map_err(results_status)?;
        anstream::eprintln!("Took {} into {RESULTS_FILE}", counted(taken, "result"));
        Ok(())
    }
}

fn worker() -> std::io::Result<Command> {
    let command = Command::new(std::env::current_exe()?, std::env::current_dir()?);
    Ok(command.args([super::WORKER, "--"]))
}

fn with_status(error: Error, project: &Project) -> anyhow::Error {
    match error {
        Error::Manifest(mistake) => fail(project.locate(mistake)),
        Error::Results(error) => results_status(error),
        other => other.into(),
    }
}

fn results_status(error: ResultsError) -> anyhow::Error {
    match error {
        ResultsError::Io(error) => error.into(),
        other => exit::usage(other),
    }
}
