//! Each compile of a candidate is budgeted by what the last one cost.

use gpumake_engine::{Config, Engine, Scratch};

use crate::cuda::{cuda_project, tune_on_stand_in};
use crate::project::{kernel, project, table, tune};
use crate::support::Sandbox;

/// The engine knows the cost of a later compile like each that ran, though that writes elsewhere.
#[track_caller]
fn assert_learnt(sandbox: &Sandbox, source: &str, stage: &str) {
    let engine = Engine::new(Config::new(sandbox.cache()));
    let compiles = engine
        .journal()
        .filter(|entry| entry.subject.ends_with(source));
    let compiles = Vec::from_iter(compiles);
    let mut stages = compiles.iter().flat_map(|entry| &entry.stages);
    assert!(
        stages.any(|record| record.stage == stage && record.peak_memory > 0),
        "{compiles:?}"
    );
    for entry in compiles {
        let scratch = Scratch::for_series().unwrap();
        let output = scratch.path().join(entry.outputs[0].file_name().unwrap());
        assert!(
            engine.expected_work(&entry.subject, &[output]).is_some(),
            "{entry:?}"
        );
    }
}

#[test]
fn nvcc_s_stages_are_learnt() {
    let sandbox = cuda_project("parameters = { BLOCK = [32], FAULT = [0, 1] }");
    tune_on_stand_in(&sandbox);
    assert_learnt(&sandbox, "add.cu", "cicc");
}

#[test]
fn opencl_s_compiler_is_learnt() {
    let sandbox = project(&table("parameters = { BLOCK = [8] }"), &kernel(None));
    tune(&sandbox, &[]);
    assert_learnt(&sandbox, "add.cl", "opencl");
}
