//! `gpumake test`, `gpumake bench` and `gpumake task`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use gpumake_project::Role;
use gpumake_project::runs::{JunitFile, Listener, Outcome, Selection, Status, Under};
use serde_json::json;

use super::arguments::ProjectArgs;
use super::build::build;
use crate::exit;
use crate::output::{counted, print, print_json, show, time, warn};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Whole names, parts of names, or globs [default: all]
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,

    /// More arguments for each program
    #[arg(last = true)]
    args: Vec<OsString>,

    /// Kill a run after this many seconds, whatever the manifest says
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,

    /// Run under a tool with its arguments, such as compute-sanitizer or 'ncu --set full'
    #[arg(long, value_name = "COMMAND")]
    under: Option<Under>,

    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Print the chosen names, and build and download nothing
    #[arg(long, conflicts_with_all = ["junit", "json"])]
    list: bool,

    /// Print the outcomes as JSON, with what each run printed
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    pub(super) project: ProjectArgs,
}

impl Arguments {
    pub(super) fn run(self, role: Role) -> exit::Outcome {
        let owner = self.project.become_owner()?;
        let (project, engine) = self.project.open()?;
        if self.list {
            let listing = project.listing(&engine, &show)?;
            let names = listing.runs(&self.selection(role))?;
            listing.left_out().into_iter().for_each(warn);
            print(names)?;
            return Ok(ExitCode::SUCCESS);
        }
        let configured = project.configure(&engine, &show)?;
        let (goals, mut suite) = configured.suite(&self.selection(role))?;
        configured.left_out().into_iter().for_each(warn);
        // The report's folder may be a new part of the output folder, or one that only root can
        // write.
        let prepare = |path| {
            let attempt = || JunitFile::prepare(path, &project);
            attempt().or_else(|_| owner.as_root(attempt))
        };
        let junit = self.junit.as_deref().map(prepare).transpose()?;
        build(&configured, &goals, &self.project)?;
        configured.problems_on_gpus(&goals).iter().for_each(warn);
        owner.return_to_root()?;
        if let Some(home) = &owner.roots_home {
            suite.set_home(home);
        }

        let printer = Printer {
            verbose: self.project.verbose,
            captures: role == Role::Test || self.json,
        };
        let started = Instant::now();
        let outcomes = suite.run(engine.parallelism(), printer.captures, &printer);
        summarize(role, &outcomes, started.elapsed());
        if self.json {
            print_json(&json!({ "runs": outcomes }))?;
        }
        if let Some(junit) = junit {
            junit.write(&outcomes)?;
        }
        exit::failure_if(outcomes.iter().any(|outcome| outcome.status.is_failure()))
    }

    fn selection(&self, role: Role) -> Selection {
        Selection {
            role,
            filters: self.filters.clone(),
            args: self.args.clone(),
            under: self.under.clone(),
            timeout: self
                .timeout
                .map(|seconds| Duration::from_secs(seconds.into())),
        }
    }
}

struct Printer {
    verbose: bool,
    captures: bool,
}

impl Listener for Printer {
    fn start(&self, name: &str, command: &gpumake_engine::Command) {
        if self.verbose {
            anstream::eprintln!("{:>7} {name}: {command}", "START");
        } else if !self.captures {
            anstream::eprintln!("{:>7} {name}", "START");
        }
    }

    fn end(&self, outcome: &Outcome) {
        let is_shown = self.verbose || outcome.status.is_failure();
        let lines = outcome.output.lines().filter(|_| is_shown);
        let output: String = lines.map(|line| format!("        {line}\n")).collect();
        anstream::eprint!("{}\n{output}", headline(outcome));
    }
}

fn headline(outcome: &Outcome) -> String {
    let (label, color) = match outcome.status {
        Status::Passed => ("PASS", AnsiColor::Green),
        Status::Skipped => ("SKIP", AnsiColor::Yellow),
        Status::Failed => ("FAIL", AnsiColor::Red),
        Status::Crashed => ("CRASH", AnsiColor::Red),
        Status::TimedOut => ("TIMEOUT", AnsiColor::Red),
    };
    let style = color.on_default().bold();
    let elapsed = time(Duration::from_secs_f64(outcome.seconds));
    let line = format!("{style}{label:>7}{style:#} {} ({elapsed})", outcome.name);
    match &outcome.reason {
        Some(reason) => format!("{line}: {reason}"),
        None => line,
    }
}

fn summarize(role: Role, outcomes: &[Outcome], elapsed: Duration) {
    let skipped = outcomes.iter().filter(|it| it.status == Status::Skipped);
    let failures = Vec::from_iter(outcomes.iter().filter(|it| it.status.is_failure()));
    let (failed, skipped) = (failures.len(), skipped.count());
    let passed = outcomes.len() - failed - skipped;
    anstream::eprintln!(
        "{} in {}: {passed} passed, {failed} failed, {skipped} skipped",
        counted(outcomes.len(), role.noun()),
        time(elapsed)
    );
    for outcome in failures {
        anstream::eprintln!("{}", headline(outcome));
    }
}
