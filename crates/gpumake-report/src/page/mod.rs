//! A build as one HTML page that needs no other file.
//!
//! All that comes from the build reaches the page as JSON, and its scripts write it only as text,
//! so no file's or kernel's name can become markup.

use std::time::Duration;

use gpumake_engine::journal::{Remark, Verdict};
use serde::Serialize;

use crate::build::{Build, Explanation, STAGES, Summary, Timeline, seconds, work_of};
use crate::kernels::Row;

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 4] = [
    include_str!("text.js"),
    include_str!("table.js"),
    include_str!("timeline.js"),
    include_str!("page.js"),
];

/// All that the page shows.
#[derive(Debug, Serialize)]
pub struct Report {
    folder: String,
    summary: Summary,
    jobs: Vec<Job>,
    causes: Vec<CauseTotal>,
    timeline: Timeline,
    kernels: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Job {
    subject: String,
    verdict: Verdict,
    causes: Vec<String>,
    remarks: Vec<Remark>,
    #[serde(rename = "seconds", serialize_with = "seconds")]
    elapsed: Duration,
    #[serde(rename = "work_seconds", serialize_with = "seconds")]
    work: Duration,
    #[serde(rename = "saved_seconds", serialize_with = "seconds")]
    saved: Duration,
    peak_memory_bytes: u64,
}

#[derive(Debug, Serialize)]
struct CauseTotal {
    cause: String,
    jobs: usize,
    #[serde(rename = "work_seconds", serialize_with = "seconds")]
    work: Duration,
}

impl Report {
    /// The report on a build and its kernels.
    pub fn new(build: &Build, mut kernels: Vec<Row>) -> Self {
        let jobs = build.entries.iter().map(|entry| Job {
            subject: build.relative_path(&entry.subject).display().to_string(),
            verdict: entry.verdict.clone(),
            causes: build.causes_of(entry).into_iter().map(|it| it.0).collect(),
            remarks: entry.remarks.clone(),
            elapsed: entry.elapsed,
            work: work_of(entry),
            saved: entry.saved.saturating_sub(entry.attempts),
            peak_memory_bytes: (entry.stages.iter().map(|step| step.peak_memory).max())
                .unwrap_or(0),
        });
        let Explanation { summary, causes } = Explanation::of(build);
        let causes = causes.into_iter().map(|group| CauseTotal {
            cause: group.cause,
            jobs: group.jobs.len(),
            work: group.work,
        });
        for row in &mut kernels {
            row.file = build.relative_path(&row.file).display().to_string().into();
        }
        let folder = build.folder.file_name().unwrap_or(build.folder.as_os_str());
        Self {
            folder: folder.to_string_lossy().into_owned(),
            summary,
            jobs: jobs.collect(),
            causes: causes.collect(),
            timeline: Timeline::of(build),
            kernels,
        }
    }

    /// The page.
    pub fn html(&self) -> serde_json::Result<String> {
        // Without a `<`, nothing in the data can end its element or open a comment.
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        let stages = serde_json::to_string(&STAGES)?;
        // The data goes in last, so that no text in it is taken for a marker.
        Ok(TEMPLATE
            .replace("/*STYLE*/", STYLE)
            .replace("/*SCRIPT*/", &SCRIPTS.join("\n"))
            .replace("/*STAGES*/", &stages)
            .replace("/*DATA*/", &data))
    }
}
