//! Trials in T4, the results format that auto-tuners share. Its times are in milliseconds.

use serde_json::{Value, json};

use crate::{Status, Trial};

const SCHEMA_VERSION: &str = "1.0.0";

pub(crate) fn t4(trials: &[Trial]) -> String {
    let results: Vec<_> = trials.iter().map(result).collect();
    let metadata = json!({ "timeunit": "milliseconds" });
    format!(
        "{:#}\n",
        json!({ "schema_version": SCHEMA_VERSION, "metadata": metadata, "results": results })
    )
}

fn result(trial: &Trial) -> Value {
    let result = &trial.result;
    let runtimes: Vec<_> = result.microseconds.iter().map(|time| time / 1e3).collect();
    let measurement = result
        .time()
        .map(|time| json!({ "name": "time", "value": time / 1e3, "unit": "ms" }));
    json!({
        "configuration": trial.parameters,
        "times": { "compilation_time": trial.compile_seconds * 1e3, "runtimes": runtimes },
        "invalidity": invalidity(result.status),
        "correctness": u8::from(result.status.is_correct()),
        "objectives": ["time"],
        "measurements": measurement.as_slice(),
    })
}

fn invalidity(status: Status) -> &'static str {
    match status {
        Status::Correct | Status::Dropped => "correct",
        Status::CompileError => "compile",
        Status::CannotLaunch | Status::Crashed => "runtime",
        Status::TimedOut => "timeout",
        Status::OutOfBounds | Status::Wrong => "correctness",
    }
}
