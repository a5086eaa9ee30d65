//! A build in the Trace Event format, which Perfetto and `chrome://tracing` open.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Build, Timeline};

/// The trace: one thread for each lane, and a counter for memory.
pub fn chrome_trace(build: &Build) -> Value {
    let timeline = Timeline::of(build);
    let critical: HashSet<_> = timeline.critical_path.iter().collect();
    let process = json!({
        "ph": "M", "pid": 1, "name": "process_name", "args": { "name": "gpumake" },
    });
    let lanes = (1..=timeline.lanes).map(|core| {
        let args = json!({ "name": format!("core {core}") });
        json!({ "ph": "M", "pid": 1, "tid": core, "name": "thread_name", "args": args })
    });
    let spans = timeline.spans.iter().enumerate().map(|(index, span)| {
        let file = build.relative_path(&build.entries[span.job].subject);
        json!({
            "ph": "X",
            "pid": 1,
            "tid": span.lane + 1,
            "cat": span.stage,
            "name": format!("{} {}", span.stage, file.display()),
            "ts": span.start.as_micros(),
            "dur": span.end.as_micros() - span.start.as_micros(),
            "args": {
                "variant": span.variant,
                "outcome": span.outcome,
                "peak_memory_bytes": span.memory,
                "critical": critical.contains(&index),
            },
        })
    });
    let memory = timeline.memory.iter().map(|level| {
        let (time, bytes) = (level.start.as_micros(), level.bytes);
        json!({ "ph": "C", "pid": 1, "name": "memory", "ts": time, "args": { "bytes": bytes } })
    });
    let events: Vec<_> = [process]
        .into_iter()
        .chain(lanes)
        .chain(spans)
        .chain(memory)
        .collect();
    json!({ "displayTimeUnit": "ms", "traceEvents": events })
}
