//! `gpumake cache`: what the cache did, and its upkeep.

use std::process::ExitCode;

use anstream::println;
use bytesize::ByteSize;
use gpumake_engine::stats::Stats;
use gpumake_engine::{Engine, Removed};
use gpumake_remote::Summary;
use serde::Serialize;

use crate::commands::remote;
use crate::exit::Outcome;
use crate::session;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpumake cache stats --zero && ninja && gpumake cache stats")]
pub(crate) struct Arguments {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what ran and what was reused, by stage
    Stats {
        /// Then set the counters to zero
        #[arg(long)]
        zero: bool,
    },
    /// Remove the least recently used results
    Trim {
        /// The size to trim to, such as 2GB [default: GPUMAKE_CACHE_SIZE]
        #[arg(long)]
        size: Option<ByteSize>,
    },
    /// Remove every result
    Clear,
    /// Check every stored file, and remove those that are damaged; exits 1 if any was
    Verify,
}

#[derive(Serialize)]
struct Report<'a> {
    directory: std::borrow::Cow<'a, str>,
    limit_bytes: u64,
    remote: Option<Summary>,
    #[serde(flatten)]
    stats: Stats,
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        let engine = session::engine(None)?;
        match self.command {
            Command::Stats { zero } => {
                self.show(&report(&engine), print_stats)?;
                if zero {
                    engine.zero_stats()?;
                }
            }
            Command::Trim { size } => {
                let size = size.map_or(engine.config().cache_size, |size| size.as_u64());
                self.show(&engine.trim_cache(size)?, print_removed)?;
            }
            Command::Clear => self.show(&engine.trim_cache(0)?, print_removed)?,
            Command::Verify => {
                let checked = engine.verify_cache()?;
                self.show(&checked, |checked| {
                    println!(
                        "{} files intact, {} damaged and removed",
                        checked.intact, checked.damaged
                    );
                })?;
                return Ok(ExitCode::from(u8::from(checked.damaged > 0)));
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn show<T: Serialize>(&self, value: &T, as_text: impl FnOnce(&T)) -> serde_json::Result<()> {
        if self.json {
            println!("{}", serde_json::to_string_pretty(value)?);
        } else {
            as_text(value);
        }
        Ok(())
    }
}

fn report(engine: &Engine) -> Report<'_> {
    Report {
        directory: engine.config().cache_directory.to_string_lossy(),
        limit_bytes: engine.config().cache_size,
        remote: remote::summary(engine.config()),
        stats: engine.stats(),
    }
}

fn print_stats(report: &Report<'_>) {
    let Stats {
        calls,
        stages,
        passed_through,
        faults,
        saved_seconds,
        size_bytes,
        ..
    } = &report.stats;
    println!("cache   {}", report.directory);
    println!(
        "size    {} of {}",
        ByteSize(*size_bytes),
        ByteSize(report.limit_bytes)
    );
    println!(
        "calls   {} hit, {} built, {} failed, {} passed through",
        calls.hit, calls.built, calls.failed, calls.passed_through
    );
    if let Some(remote) = &report.remote {
        println!("remote  {remote}; {} of the hits", calls.downloaded);
        if let Some(trouble) = &remote.trouble {
            println!("        in this build, {trouble}");
        }
    }
    println!("saved   {saved_seconds:.1} s of compiler time");
    if *faults > 0 {
        println!("faults  {faults}; GPUMAKE_LOG=warn shows each as it happens");
    }
    if !stages.is_empty() {
        println!("\nstage            ran   reused  cut off   failed   remote  downloaded");
    }
    for (name, counts) in stages {
        println!(
            "{name:<11} {:>8} {:>8} {:>8} {:>8} {:>8} {:>11}",
            counts.ran,
            counts.reused,
            counts.cut_off,
            counts.failed,
            counts.remote,
            counts.downloaded
        );
    }
    if !passed_through.is_empty() {
        println!("\npassed through");
    }
    for (reason, count) in passed_through {
        println!("{count:>8}  {reason}");
    }
}

fn print_removed(removed: &Removed) {
    let (gone, left) = (ByteSize(removed.bytes), ByteSize(removed.remaining_bytes));
    println!("removed {} files, {gone}; {left} left", removed.files);
}
