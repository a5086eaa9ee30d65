//! Lays a build's stages out in time: on lanes, along the critical path, and against memory.

use std::time::Duration;

use gpumake_engine::journal::{Entry, Outcome, Verdict};
use serde::Serialize;

use super::jobs::{Build, has_run, seconds};

/// When each stage ran.
#[derive(Debug, Serialize)]
pub(crate) struct Timeline {
    /// The stages, in the order that they began.
    pub(crate) spans: Vec<Span>,
    /// How many lanes there are: the most stages that ran at once.
    pub(crate) lanes: usize,
    /// The spans that the build's end waited for, in order.
    pub(crate) critical_path: Vec<usize>,
    /// The memory in use, with a new level whenever a stage begins or ends.
    pub(crate) memory: Vec<MemoryLevel>,
}

/// The sum of the peak memory of the stages that are running. Peaks seldom coincide, so this is an
/// upper bound.
#[derive(Debug, Serialize)]
pub(crate) struct MemoryLevel {
    #[serde(rename = "start_seconds", serialize_with = "seconds")]
    pub(crate) start: Duration,
    pub(crate) bytes: u64,
}

/// One stage that ran, or a whole job that ran none.
#[derive(Debug, Serialize)]
pub(crate) struct Span {
    /// Its job's index in [`Build::entries`].
    pub(crate) job: usize,
    /// The stage's name.
    pub(crate) stage: String,
    /// What distinguishes it from the job's other runs of this stage.
    pub(crate) variant: String,
    /// Whether it ran, was reused or failed.
    pub(crate) outcome: Outcome,
    /// When it began, from the build's start.
    #[serde(rename = "start_seconds", serialize_with = "seconds")]
    pub(crate) start: Duration,
    /// When it ended.
    #[serde(rename = "end_seconds", serialize_with = "seconds")]
    pub(crate) end: Duration,
    /// Its peak memory in bytes.
    #[serde(rename = "peak_memory_bytes")]
    pub(crate) memory: u64,
    /// The lowest lane that was free: each stands for one busy core.
    pub(crate) lane: usize,
}

impl Timeline {
    /// Lays a build out.
    pub(crate) fn of(build: &Build) -> Self {
        let jobs = build.entries.iter().enumerate();
        let mut spans: Vec<_> = jobs
            .flat_map(|(job, it)| spans_of(build, job, it))
            .collect();
        spans.sort_by_key(|span| span.start);
        Self {
            lanes: assign_lanes(&mut spans),
            critical_path: critical_path(&spans, build.entries.len()),
            memory: memory(&spans),
            spans,
        }
    }
}

fn spans_of(build: &Build, job: usize, entry: &Entry) -> Vec<Span> {
    let whole = |stage: &str, outcome| Span {
        job,
        stage: stage.to_owned(),
        variant: String::new(),
        outcome,
        start: build.offset(entry.started),
        end: build.offset(entry.started) + entry.elapsed,
        memory: 0,
        lane: 0,
    };
    let steps = entry.stages.iter().filter(|step| has_run(step.outcome));
    let spans = steps.map(|step| Span {
        variant: step.variant.clone(),
        start: build.offset(step.started),
        end: build.offset(step.started) + step.elapsed,
        memory: step.peak_memory,
        ..whole(&step.stage, step.outcome)
    });
    let spans: Vec<_> = spans.collect();
    if !spans.is_empty() {
        return spans;
    }
    vec![match entry.verdict {
        Verdict::Hit if entry.downloaded => whole("download", Outcome::Downloaded),
        Verdict::Hit | Verdict::Built => whole("cache hit", Outcome::Reused),
        Verdict::PassedThrough { .. } => whole("passed through", Outcome::Ran),
        Verdict::Failed => whole("failed", Outcome::Failed),
    }]
}

fn assign_lanes(spans: &mut [Span]) -> usize {
    let mut free_from = Vec::new();
    for span in spans {
        let free = free_from.iter().position(|&time| time <= span.start);
        span.lane = free.unwrap_or_else(|| {
            free_from.push(Duration::ZERO);
            free_from.len() - 1
        });
        free_from[span.lane] = span.end;
    }
    free_from.len()
}

/// Walks back from the last span to end. A launcher never sees its build's dependencies, so the
/// path is inferred from the times. A span's predecessor is the last span of the same job that
/// ended before it began, or failing that the last such span of any job.
fn critical_path(spans: &[Span], jobs: usize) -> Vec<usize> {
    let mut by_end: Vec<_> = (0..spans.len()).collect();
    by_end.sort_by_key(|&index| spans[index].end);
    let mut by_job = vec![Vec::new(); jobs];
    for &index in &by_end {
        by_job[spans[index].job].push(index);
    }
    let before = |&next: &usize| {
        let last_of = |candidates: &[usize]| {
            let ended = candidates.partition_point(|&it| spans[it].end <= spans[next].start);
            // Spans of no length end as they begin, and must not wait for each other.
            candidates[..ended].iter().copied().rfind(|&it| it < next)
        };
        last_of(&by_job[spans[next].job]).or_else(|| last_of(&by_end))
    };
    let mut path: Vec<_> = std::iter::successors(by_end.last().copied(), before).collect();
    path.reverse();
    path
}

fn memory(spans: &[Span]) -> Vec<MemoryLevel> {
    let mut events = Vec::new();
    for span in spans.iter().filter(|span| span.memory > 0) {
        let bytes = i128::from(span.memory);
        events.extend([(span.start, bytes), (span.end, -bytes)]);
    }
    events.sort_unstable();
    let mut level = 0;
    let levels = events.chunk_by(|a, b| a.0 == b.0).map(|together| {
        level += together.iter().map(|event| event.1).sum::<i128>();
        MemoryLevel {
            start: together[0].0,
            bytes: u64::try_from(level).unwrap_or(u64::MAX),
        }
    });
    levels.collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::{entry, step};
    use super::*;

    /// Two compiles side by side, and then a link.
    fn timeline() -> Timeline {
        let job = |name, start, end, stages| Entry {
            stages,
            ..entry(name, start, end)
        };
        let slow = vec![step("cicc", 0, 4, 100), step("ptxas", 6, 9, 50)];
        Timeline::of(&Build {
            folder: "/project".into(),
            entries: vec![
                job("slow", 0, 9, slow),
                job("quick", 1, 5, vec![step("host", 1, 5, 10)]),
                job("program", 9, 10, vec![step("link", 9, 10, 1)]),
            ],
        })
    }

    #[test]
    fn stages_share_a_lane_only_one_after_another() {
        let lanes: Vec<_> = timeline().spans.iter().map(|span| span.lane).collect();
        assert_eq!(lanes, [0, 1, 0, 0]);
    }

    #[test]
    fn the_critical_path_follows_the_job_that_the_link_waited_for() {
        let timeline = timeline();
        let stages = timeline
            .critical_path
            .iter()
            .map(|&it| &timeline.spans[it].stage);
        assert_eq!(Vec::from_iter(stages), ["cicc", "ptxas", "link"]);
    }

    #[test]
    fn memory_is_the_sum_of_what_is_running() {
        let levels: Vec<_> = timeline().memory.iter().map(|level| level.bytes).collect();
        assert_eq!(levels, [100, 110, 10, 0, 50, 1, 0]);
    }

    #[test]
    fn jobs_of_no_length_make_no_loop() {
        let entries = vec![entry("a", 1, 1), entry("b", 1, 1)];
        let folder = "/project".into();
        assert_eq!(
            Timeline::of(&Build { folder, entries }).critical_path,
            [0, 1]
        );
    }
}
