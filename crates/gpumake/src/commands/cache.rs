//! `gpumake cache`: what the cache did, and its upkeep.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use bytesize::ByteSize;
use gpumake_engine::stats::Stats;
use gpumake_engine::{Checked, Engine, Removed, WriteProblem};
use gpumake_remote::Summary;
use gpumake_report::build::stage_meaning;
use serde::Serialize;

use crate::exit::{self, Outcome};
use crate::help::examples;
use crate::output::table::{self, Column::Left, Column::Right};
use crate::output::{print_either, size};
use crate::session;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show hits and misses, and how often each compiler stage ran or was reused
    #[command(after_help = examples(["gpumake cache stats --zero && gpumake build && gpumake cache stats"]))]
    Stats {
        /// Set the counters to zero after printing them
        #[arg(long)]
        zero: bool,
    },
    /// Remove the least recently used results
    #[command(after_help = examples(["gpumake cache trim --size 2GB"]))]
    Trim {
        /// The size to trim to, such as 2GB [default: GPUMAKE_CACHE_SIZE]
        #[arg(long)]
        size: Option<ByteSize>,
    },
    /// Remove every result
    #[command(after_help = examples(["gpumake cache clear"]))]
    Clear,
    /// Check every stored file, and remove those that are damaged; exits 1 if any was
    #[command(after_help = examples(["gpumake cache verify --json"]))]
    Verify,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    directory: &'a Path,
    limit_bytes: u64,
    trouble: Option<WriteProblem>,
    remote: Option<Summary>,
    #[serde(flatten)]
    stats: Stats,
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let engine = session::engine(None)?;
        match self.command {
            Command::Stats { zero } => {
                self.show(&report(&engine), describe_stats)?;
                if zero {
                    engine.zero_stats()?;
                }
            }
            Command::Trim { size } => {
                let size = size.map_or(engine.config().cache_size, |size| size.as_u64());
                self.show(&engine.trim_cache(size)?, describe_removed)?;
            }
            Command::Clear => self.show(&engine.trim_cache(0)?, describe_removed)?,
            Command::Verify => {
                let checked = engine.verify_cache()?;
                self.show(&checked, describe_checked)?;
                return exit::failure_if(checked.damaged > 0);
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn show<T: Serialize>(&self, value: &T, describe: fn(&T) -> Vec<String>) -> io::Result<()> {
        print_either(self.json, value, describe(value))
    }
}

fn report(engine: &Engine) -> Report<'_> {
    Report {
        directory: &engine.config().cache_directory,
        limit_bytes: engine.config().cache_size,
        trouble: engine.cache_write_problem(),
        remote: Summary::current(&engine.config().cache_directory),
        stats: engine.stats(),
    }
}

fn describe_stats(report: &Report<'_>) -> Vec<String> {
    let (stats, calls) = (&report.stats, report.stats.calls);
    let (used, limit) = (size(stats.size_bytes), size(report.limit_bytes));
    let mut lines = vec![
        format!("cache   {}", report.directory.display()),
        format!("size    {used} of {limit}"),
        format!(
            "calls   {} hit, {} built, {} failed, {} passed through",
            calls.hit, calls.built, calls.failed, calls.passed_through
        ),
    ];
    if let Some(WriteProblem { problem, fix }) = &report.trouble {
        lines.extend([format!("problem {problem}"), format!("fix     {fix}")]);
    }
    if let Some(remote) = &report.remote {
        lines.push(format!(
            "remote  {remote}; {} of the hits",
            calls.downloaded
        ));
        let trouble = remote.trouble.iter();
        lines.extend(trouble.map(|trouble| format!("        in this build, {trouble}")));
    }
    lines.push(format!(
        "saved   {:.1} s of compiler time",
        stats.saved_seconds
    ));
    if stats.faults > 0 {
        let faults = stats.faults;
        lines.push(format!(
            "faults  {faults}; GPUMAKE_LOG=warn shows each as it happens"
        ));
    }
    if !stats.stages.is_empty() {
        lines.push(String::new());
        lines.extend(stage_table(stats));
    }
    if stats.stages.values().any(|counts| counts.cut_off > 0) {
        let note = "cut off: the optimiser was skipped, because the device code had not changed";
        lines.extend([String::new(), note.to_owned()]);
    }
    if !stats.passed_through.is_empty() {
        let heading = "passed through to the real compiler, uncached:";
        lines.extend([String::new(), heading.to_owned()]);
        let reasons = stats.passed_through.iter();
        lines.extend(reasons.map(|(reason, count)| format!("{count:>8}  {reason}")));
    }
    lines
}

fn stage_table(stats: &Stats) -> Vec<String> {
    let columns = [
        Left("stage"),
        Right("ran"),
        Right("reused"),
        Right("cut off"),
        Right("failed"),
        Right("remote"),
        Right("downloaded"),
        Left("what it does"),
    ];
    let rows = stats.stages.iter().map(|(name, counts)| {
        [
            name.clone(),
            counts.ran.to_string(),
            counts.reused.to_string(),
            counts.cut_off.to_string(),
            counts.failed.to_string(),
            counts.remote.to_string(),
            counts.downloaded.to_string(),
            stage_meaning(name).unwrap_or_default().to_owned(),
        ]
    });
    table::lines(columns, rows)
}

fn describe_removed(removed: &Removed) -> Vec<String> {
    let (gone, left) = (size(removed.bytes), size(removed.remaining_bytes));
    vec![format!(
        "removed {} files, {gone}; {left} left",
        removed.files
    )]
}

fn describe_checked(Checked { intact, damaged }: &Checked) -> Vec<String> {
    vec![format!(
        "{intact} files intact, {damaged} damaged and removed"
    )]
}
