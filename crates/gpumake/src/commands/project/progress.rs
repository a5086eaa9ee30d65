//! Shows a build: a live bar on a terminal, and one plain line for each step in a log.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use gpumake_project::{Activity, Ending, Progress, Report, Summary};
use gpumake_report::kernels::SpillNote;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{counted, some_of, time, warn};

const TEMPLATE: &str = "{spinner:.green} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}";
const TICK: Duration = Duration::from_millis(120);

pub(super) struct Display {
    bar: ProgressBar,
    verbose: bool,
    started: Instant,
    /// The subjects of the steps in progress. Its lock also keeps each step's lines together.
    running: Mutex<BTreeMap<usize, String>>,
}

impl Display {
    pub(super) fn new(verbose: bool) -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        Self {
            bar: ProgressBar::no_length().with_style(style.progress_chars("=> ")),
            verbose,
            started: Instant::now(),
            running: Mutex::default(),
        }
    }

    /// Prints the build's last lines, or gives its failure.
    pub(super) fn finish(&self, summary: &Summary) -> anyhow::Result<()> {
        self.bar.finish_and_clear();
        if !summary.failed.is_empty() {
            let count = counted(summary.failed.len(), "step");
            anyhow::bail!("{count} failed: {}", some_of(summary.failed.iter()));
        }
        if let Some(note) = SpillNote::of(&summary.device_code) {
            anstream::eprintln!("{note}");
        }
        let style = AnsiColor::Green.on_default().bold();
        match (summary.built, summary.cached) {
            (0, 0) if summary.written > 0 => {
                anstream::eprintln!(
                    "{style}Updated{style:#} {}",
                    counted(summary.written, "file")
                );
            }
            (0, 0) => anstream::eprintln!("{style}Up to date{style:#}"),
            (built, cached) => {
                let steps = counted(built + cached, "step");
                let elapsed = time(self.started.elapsed());
                anstream::eprintln!(
                    "{style}Built{style:#} in {elapsed}: {steps}, {cached} from the cache"
                );
            }
        }
        Ok(())
    }

    fn print(&self, count: &str, activity: &Activity, report: &Report) {
        let (style, remark) = match report.ending {
            Ending::Failed => (AnsiColor::Red.on_default().bold(), "FAILED".to_owned()),
            Ending::Cached => (anstyle::Style::new().dimmed(), "cached".to_owned()),
            Ending::Built | Ending::Current => {
                (anstyle::Style::new().dimmed(), time(report.elapsed))
            }
        };
        anstream::eprintln!("[{count}] {activity} {style}({remark}){style:#}");
        if let Some(command) = &report.command
            && (self.verbose || report.ending == Ending::Failed)
        {
            anstream::eprintln!("{command}");
        }
        report.warnings.iter().for_each(warn);
        let ending: &[u8] = if report.messages.last().is_none_or(|&last| last == b'\n') {
            b""
        } else {
            b"\n"
        };
        // A log that cannot be written must not stop the build.
        let _ = std::io::stderr().write_all(&[&report.messages, ending].concat());
    }

    fn show_running(&self, running: &BTreeMap<usize, String>) {
        self.bar
            .set_message(Vec::from_iter(running.values().map(String::as_str)).join(", "));
    }

    fn running(&self) -> MutexGuard<'_, BTreeMap<usize, String>> {
        self.running.lock().expect("no holder of this lock panics")
    }
}

impl Progress for Display {
    fn begin(&self, total: usize) {
        self.bar.set_length(total as u64);
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(TICK);
        }
    }

    fn start(&self, activity: &Activity) {
        let mut running = self.running();
        let name = activity.subject.file_name().unwrap_or_default();
        running.insert(activity.number, name.to_string_lossy().into_owned());
        self.show_running(&running);
    }

    fn end(&self, activity: &Activity, report: &Report) {
        let mut running = self.running();
        running.remove(&activity.number);
        self.show_running(&running);
        self.bar.inc(1);
        let has_output = !report.messages.is_empty() || !report.warnings.is_empty();
        if report.ending != Ending::Current && (has_output || self.verbose || self.bar.is_hidden())
        {
            // The bar is locked while it is suspended, so it is read first.
            let count = format!("{}/{}", self.bar.position(), self.bar.length().unwrap_or(0));
            self.bar.suspend(|| self.print(&count, activity, report));
        }
    }
}
