//! `gpumake tune`: searches, lists the devices, or merges results.

use std::path::PathBuf;
use std::process::ExitCode;

use gpumake_engine::Command;
use gpumake_project::tuning::{RESULTS_FILE, Results};
use gpumake_tune::{Budget, Device, Selector, Settings, Strategy, Tuner, list_devices};
use serde_json::json;

use super::display::{Display, summary};
use crate::commands::project::ProjectArgs;
use crate::exit::{self, Outcome};
use crate::output::{counted, print, print_json, print_json_field, show};

/// The hidden command by which the tuner starts its workers.
pub(super) const WORKER: &str = "tune-worker";

/// The arguments that mean something only to a search.
const SEARCHING: [&str; 6] = ["names", "budget", "strategy", "seed", "afresh", "force"];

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

    /// Replace a result in tuning.toml even if the new winner is not convincingly faster
    #[arg(long)]
    force: bool,

    /// Add other machines' results to the project's, and tune nothing
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = SEARCHING, conflicts_with_all = ["list_devices", "json"])]
    merge: Vec<PathBuf>,

    /// List this machine's devices, and tune nothing
    #[arg(long, conflicts_with_all = SEARCHING)]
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
        self.project.become_owner()?;
        let (project, engine) = self.project.open()?;
        let configured = project.configure(&engine, &show)?;
        let display = Display::new(self.project.verbose);
        let tuner = Tuner {
            engine: &engine,
            tuning: &configured.tuning(&self.names)?,
            worker: &worker()?,
            settings: Settings {
                device: self.device,
                budget: self.budget,
                strategy: self.strategy,
                seed: self.seed,
                afresh: self.afresh,
                force: self.force,
            },
            notify: &|event| display.show(event),
        };
        let entries = tuner.run()?;
        if self.json {
            print_json_field("entries", &entries)?;
        } else {
            print(entries.iter().flat_map(summary))?;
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
            print_json(&json!({ "devices": Vec::from_iter(devices.iter().map(device_json)) }))?;
        } else {
            let line = |each: &Device| {
                format!(
                    "{:<11} {} ({}, {})",
                    each.selector, each.name, each.architecture, each.driver
                )
            };
            print(devices.iter().map(line))?;
        }
        Ok(())
    }

    fn merge(&self) -> anyhow::Result<()> {
        let layout = self.project.request().layout()?;
        let read = |path: &PathBuf| Results::read(path).map_err(exit::usage);
        let others = self.merge.iter().map(read).collect::<Result<_, _>>()?;
        self.project.become_owner()?;
        let taken = Results::merge_into_project(layout.root(), others)?;
        anstream::eprintln!("Took {} into {RESULTS_FILE}", counted(taken, "result"));
        Ok(())
    }
}

fn worker() -> std::io::Result<Command> {
    let command = Command::new(std::env::current_exe()?, std::env::current_dir()?);
    Ok(command.args([WORKER, "--"]))
}

/// The fields by which a user selects a device and the results file names it.
fn device_json(device: &Device) -> serde_json::Value {
    json!({
        "selector": device.selector.to_string(),
        "vendor": device.vendor,
        "architecture": device.architecture,
        "name": device.name,
        "driver": device.driver,
    })
}
