//! The flags by which `explain` and `report` choose a build.

use std::path::PathBuf;
use std::time::SystemTime;

use gpumake_engine::journal::Entry;
use gpumake_engine::{Config, Engine};
use gpumake_report::build::Build;

use crate::exit;

#[derive(clap::Args)]
pub(super) struct LastBuild {
    /// Look for the build under this folder
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    directory: PathBuf,

    /// Take every compile since this time, in place of the last build: 90s, 10m, 2h, 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<SystemTime>,
}

impl LastBuild {
    /// The last build, considering only the journal entries that are `wanted`.
    pub(super) fn find(&self, wanted: fn(&Entry) -> bool) -> anyhow::Result<Build> {
        let folder = gpumake_engine::sys::paths::real(&self.directory).map_err(exit::usage)?;
        let engine = Engine::new(Config::from_env()?);
        Ok(Build::find(
            engine.journal().filter(wanted),
            &folder,
            self.since,
        )?)
    }
}

fn moment(text: &str) -> Result<SystemTime, &'static str> {
    let span = humantime::parse_duration(text.trim_end_matches("ago").trim());
    span.ok()
        .and_then(|span| SystemTime::now().checked_sub(span))
        .or_else(|| humantime::parse_rfc3339_weak(text).ok())
        .ok_or("write a span with its unit, such as 10m, or a time in UTC: 2030-01-31T09:00:00Z")
}
