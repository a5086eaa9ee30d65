//! Journal entries for tests, with times in whole seconds.

use std::time::{Duration, SystemTime};

use gpumake_engine::journal::{Entry, Outcome, StageRecord, Verdict};

pub(super) fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

/// A launcher's job in `/project` that makes `<name>.o` from `<name>.cu`.
pub(super) fn entry(name: &str, start: u64, end: u64) -> Entry {
    Entry {
        version: 1,
        build: None,
        subject: format!("/project/{name}.cu").into(),
        directory: "/project".into(),
        outputs: vec![format!("/project/{name}.o").into()],
        started: at(start),
        elapsed: Duration::from_secs(end - start),
        saved: Duration::ZERO,
        attempts: Duration::ZERO,
        remarks: Vec::new(),
        verdict: Verdict::Built,
        downloaded: false,
        causes: Vec::new(),
        stages: Vec::new(),
    }
}

pub(super) fn step(stage: &str, start: u64, end: u64, peak_memory: u64) -> StageRecord {
    StageRecord {
        stage: stage.to_owned(),
        variant: String::new(),
        outcome: Outcome::Ran,
        started: at(start),
        elapsed: Duration::from_secs(end - start),
        cpu: Duration::ZERO,
        peak_memory,
        saved: Duration::ZERO,
    }
}
