//! Shows the tuner's progress: a live bar on a terminal, or a line for each improvement in a log.

use anstyle::AnsiColor;
use gpumake_project::tuning::RESULTS_FILE;
use gpumake_tune::{
    Event, Microseconds, Outcome, ProblemSummary, Progress, RecordAction, RecordChange, Trial,
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::{counted, some_of, warn};

const TEMPLATE: &str = "{prefix} {elapsed} {wide_msg}";

pub(super) struct Display {
    bar: ProgressBar,
    verbose: bool,
}

impl Display {
    pub(super) fn new(verbose: bool) -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        Self { bar, verbose }
    }

    pub(super) fn show(&self, event: Event<'_>) {
        match event {
            Event::Waiting(device) => self.say(&format!(
                "Waiting for another tuner to leave {}",
                device.name
            )),
            Event::Began { title, device } => {
                let style = AnsiColor::Green.on_default().bold();
                self.bar.reset();
                self.bar.set_prefix("[0]");
                self.bar.set_message("running the reference");
                self.say(&format!(
                    "{style}Tuning{style:#} {title} on {}",
                    device.name
                ));
            }
            Event::Evaluated(progress) => self.progress(progress),
            Event::Retiming => self.bar.set_message("timing the fastest again"),
            Event::Ended(entry) => self.end(entry),
        }
    }

    fn progress(&self, progress: Progress<'_>) {
        let (latest, best) = (progress.latest, progress.best);
        let count = match progress.planned {
            Some(planned) => format!("[{}/{planned}]", progress.done),
            None => format!("[{}]", progress.done),
        };
        let is_best = best == Some(latest);
        let is_notable = is_best || !latest.result.status.is_correct();
        if self.verbose || (is_notable && self.bar.is_hidden()) {
            let remark = if is_best { "best so far " } else { "" };
            self.say(&format!("{count} {remark}{}", describe(latest)));
        }
        if self.verbose && !latest.result.message.is_empty() {
            self.say(&latest.result.message);
        }
        self.bar.set_prefix(count);
        self.bar.set_message(
            best.map(|best| format!("best so far {}", describe(best)))
                .unwrap_or_default(),
        );
    }

    fn end(&self, entry: &ProblemSummary) {
        self.bar.finish_and_clear();
        let (word, colour, reason) = match &entry.outcome {
            Outcome::Tuned(tuned) => return self.record(&entry.title(), &tuned.record),
            Outcome::Skipped { reason } => ("skipped", AnsiColor::Yellow, reason),
            Outcome::Failed { reason } => ("failed", AnsiColor::Red, reason),
        };
        let style = colour.on_default().bold();
        self.say(&format!(
            "{style}{word} {}{style:#}: {reason}",
            entry.title()
        ));
    }

    fn record(&self, title: &str, change: &RecordChange) {
        let word = match change.action {
            RecordAction::Added => return,
            RecordAction::Replaced => "Replaced",
            RecordAction::Kept => "Kept",
        };
        let (style, reason) = (AnsiColor::Green.on_default().bold(), &change.reason);
        self.say(&format!(
            "{style}{word}{style:#} the result of {title}: {reason}"
        ));
        self.bar.suspend(|| change.warnings.iter().for_each(warn));
    }

    fn say(&self, line: &str) {
        self.bar.suspend(|| anstream::eprintln!("{line}"));
    }

    /// Prints the last line, or gives the run's failure.
    pub(super) fn finish(entries: &[ProblemSummary]) -> anyhow::Result<()> {
        let titles = |is_wanted: fn(&Outcome) -> bool| -> Vec<_> {
            entries
                .iter()
                .filter(|entry| is_wanted(&entry.outcome))
                .map(ProblemSummary::title)
                .collect()
        };
        let failed = titles(|outcome| matches!(outcome, Outcome::Failed { .. }));
        let tuned = titles(|outcome| matches!(outcome, Outcome::Tuned(_))).len();
        anyhow::ensure!(
            failed.is_empty(),
            "could not tune {}",
            some_of(failed.iter())
        );
        anyhow::ensure!(tuned > 0, "nothing was tuned: every kernel was skipped");
        let style = AnsiColor::Green.on_default().bold();
        let kept = titles(|outcome| matches!(outcome, Outcome::Tuned(tuned) if tuned.record.action == RecordAction::Kept)).len();
        if tuned > kept {
            let saved = counted(tuned - kept, "result");
            anstream::eprintln!(
                "{style}Saved{style:#} {saved} in {RESULTS_FILE}, for the next build"
            );
        }
        if kept > 0 {
            let kept = counted(kept, "earlier result");
            anstream::eprintln!(
                "{style}Kept{style:#} {kept} in {RESULTS_FILE}; with --force, a run saves its own instead"
            );
        }
        Ok(())
    }
}

fn describe(trial: &Trial) -> String {
    match trial.result.time() {
        Some(time) => format!("{}: {}", Microseconds(time), trial.parameters),
        None => format!("{}: {}", trial.result.status, trial.parameters),
    }
}

/// The lines that describe a problem's winner, if it has one.
pub(super) fn summary(entry: &ProblemSummary) -> Vec<String> {
    let Outcome::Tuned(tuned) = &entry.outcome else {
        return Vec::new();
    };
    let best = &tuned.finalists[0];
    let gain = match tuned.default_microseconds.map(|it| it / best.microseconds) {
        Some(ratio) => format!("{ratio:.2} times as fast as the default"),
        None => "and the default does not work here".to_owned(),
    };
    let resumed = match tuned.resumed {
        0 => String::new(),
        count => format!(", {count} from an earlier run"),
    };
    let evaluations = counted(tuned.trials.len(), "evaluation");
    vec![
        format!(
            "{}: {}, {gain}",
            entry.title(),
            Microseconds(best.microseconds)
        ),
        if tuned.record.parameters == best.parameters {
            format!("  {}", best.parameters)
        } else {
            format!(
                "  {}, but {RESULTS_FILE} keeps {}",
                best.parameters, tuned.record.parameters
            )
        },
        format!(
            "  {evaluations} in {:.1} s{resumed}: {}",
            tuned.seconds,
            tuned.tally()
        ),
        format!("  {}", tuned.page.display()),
    ]
}
