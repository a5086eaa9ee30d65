//! `gpumake explain`.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use gpumake_engine::journal::Outcome as StageOutcome;
use gpumake_report::build::{CauseGroup, ExplainedJob, Explanation, StageRun, Summary};

use super::last_build::LastBuild;
use crate::exit::Outcome;
use crate::output::{counted, print, print_json, time};

const JOBS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    build: LastBuild,

    /// List every file under each cause, and not only the ten costliest
    #[arg(long)]
    all: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let build = self.build.find(|_| true)?;
        let explanation = Explanation::of(&build);
        if self.json {
            build.check_names_for_json()?;
            print_json(&explanation)?;
        } else {
            let shown = if self.all { usize::MAX } else { JOBS_SHOWN };
            let mut lines = vec![headline(&explanation.summary)];
            let mut described = BTreeSet::new();
            for cause in &explanation.causes {
                lines.extend(group(cause, shown, &mut described));
            }
            if explanation.causes.is_empty() {
                lines.push("Nothing had to run.".to_owned());
            } else {
                let hint = "`gpumake explain --help` says what each stage does.";
                lines.extend([String::new(), hint.to_owned()]);
            }
            print(lines)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn headline(summary: &Summary) -> String {
    let verdicts = [
        (summary.built, "built"),
        (summary.hit - summary.downloaded, "from the cache"),
        (summary.downloaded, "from the remote cache"),
        (summary.passed_through, "passed through"),
        (summary.failed, "failed"),
    ];
    let counts = verdicts.into_iter().filter(|verdict| verdict.0 > 0);
    let counts = Vec::from_iter(counts.map(|(count, verdict)| format!("{count} {verdict}")));
    let age = summary.started.elapsed().unwrap_or_default().as_secs();
    let age = humantime::format_duration(Duration::from_secs(age));
    if counts.is_empty() {
        return format!("The last build, {age} ago, found everything up to date.");
    }
    let balance = match summary.lost {
        Duration::ZERO => format!("{} of compiler time saved", time(summary.saved)),
        lost => format!("{} lost in attempts to skip stages", time(lost)),
    };
    format!(
        "The last build, {age} ago, took {}: {}; {balance}.",
        time(summary.elapsed),
        counts.join(", "),
    )
}

/// A job whose lines are among the `described` gets only its heading.
fn group(group: &CauseGroup, shown: usize, described: &mut BTreeSet<Vec<String>>) -> Vec<String> {
    let files = counted(group.jobs.len(), "file");
    let heading = format!("{} ({files}, {})", group.cause, time(group.work));
    let mut lines = vec![String::new(), heading];
    for own in group.jobs.iter().take(shown).map(job) {
        let count = if described.insert(own.clone()) {
            own.len()
        } else {
            1
        };
        lines.extend(own.into_iter().take(count));
    }
    if group.jobs.len() > shown {
        let more = group.jobs.len() - shown;
        lines.push(format!("  and {more} more; --all lists them"));
    }
    lines
}

fn job(job: &ExplainedJob) -> Vec<String> {
    let mut heading = format!("  {}", job.subject.display());
    if let Some(output) = job.output.as_ref().filter(|&output| *output != job.subject) {
        heading = format!("{heading} -> {}", output.display());
    }
    let ending = if job.failed { ", failed" } else { "" };
    let mut lines = vec![format!("{heading} ({}{ending})", time(job.work))];
    for (label, stages) in [("ran", &job.ran), ("skipped", &job.skipped)] {
        if !stages.is_empty() {
            lines.push(format!("    {label}: {}", stage_list(stages)));
        }
    }
    // The passes of one file nearly always have the same reason.
    let remarks = job.remarks.iter();
    let reasons = remarks.map(|it| format!("    why {} ran: {}", it.stage, it.reason));
    lines.extend(BTreeSet::from_iter(reasons));
    lines
}

/// Each kind of stage once, in the order of its first run.
fn stage_list(stages: &[StageRun]) -> String {
    let mut kinds = Vec::<Vec<&StageRun>>::new();
    for run in stages {
        let is_alike = |kind: &&mut Vec<&StageRun>| {
            (&kind[0].stage, kind[0].outcome) == (&run.stage, run.outcome)
        };
        match kinds.iter_mut().find(is_alike) {
            Some(kind) => kind.push(run),
            None => kinds.push(vec![run]),
        }
    }
    Vec::from_iter(kinds.iter().map(|runs| stage(runs))).join(", ")
}

/// Runs of one stage with one outcome.
fn stage(runs: &[&StageRun]) -> String {
    let total = time(runs.iter().map(|run| run.time).sum());
    let note = match runs[0].outcome {
        StageOutcome::Ran => total,
        StageOutcome::Remote => format!("{total}, remotely"),
        StageOutcome::Failed => "failed".to_owned(),
        StageOutcome::Reused => "reused".to_owned(),
        StageOutcome::Downloaded => "downloaded".to_owned(),
        StageOutcome::CutOff => "cut off: same device code".to_owned(),
    };
    match runs {
        [only] if only.variant.is_empty() => format!("{} ({note})", only.stage),
        [only] => format!("{} {} ({note})", only.stage, only.variant),
        _ => format!("{} x{} ({note})", runs[0].stage, runs.len()),
    }
}
