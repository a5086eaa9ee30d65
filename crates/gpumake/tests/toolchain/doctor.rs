//! `gpumake doctor` proves a toolchain with a build, and gives a fix for each problem.

use assert_cmd::Command;
use serde_json::{Value, json};

use crate::fixtures::{assert_mentions, fake_driver, run};
use crate::support::{Cuda, Sandbox};

fn diagnosis(command: &mut Command, status: i32) -> Value {
    serde_json::from_str(&run(command.arg("--json"), status).out).unwrap()
}

#[test]
fn a_sound_machine_is_described_and_proved() {
    let sandbox = Sandbox::new();
    let printed = run(&mut sandbox.gpumake(&["doctor"]), 0);
    assert_mentions(
        &printed.out,
        &[
            "* CUDA 13.0.",
            "* gcc ",
            "  clang ",
            "Portable Computing Language",
            "A tiny program for sm_",
            "clang for CUDA\n  clang 22.",
            "HIP\n  ROCm 5.2 (/usr)\n  clang 15.",
            "A tiny program for gfx90a compiles, links and starts.",
        ],
    );
    assert!(!printed.out.contains("problem:"));
}

#[test]
fn ptx_that_the_driver_cannot_compile_is_found_before_anything_runs() {
    let sandbox = Sandbox::with(Cuda::V13_4);
    let mut command = sandbox.gpumake(&["doctor"]);
    command
        .env("LD_LIBRARY_PATH", fake_driver(&sandbox))
        .env("GPUS", "9.0")
        .env("GPUMAKE_ARCHS", "80");
    let found = diagnosis(&mut command, 1);
    assert_eq!(
        found["driver"],
        json!({ "version": "13.0", "gpus": [{ "name": "Test GPU", "capability": "9.0" }] })
    );
    assert_mentions(
        &found["problems"].to_string(),
        &["only PTX fits", "(CUDA 13.0)", "from CUDA 13.4", "add 90"],
    );
    assert_eq!(found["trial"], "started");
    assert!(found["archs"][0].as_str().unwrap().starts_with("sm_"));
}

#[test]
fn a_compiler_that_only_seems_to_fit_fails_the_trial() {
    let sandbox = Sandbox::new();
    let broken = sandbox.script(
        "g++",
        "[ \"$1\" = -v ] && exec /usr/bin/g++ -v; echo no cc1plus >&2; exit 1",
    );
    let found = diagnosis(sandbox.gpumake(&["doctor"]).env("CXX", broken), 1);
    assert_mentions(
        &found["problems"].to_string(),
        &["does not compile", "no cc1plus", "CXX"],
    );
    assert_eq!(found["trial"], Value::Null);
}

#[test]
fn a_clang_that_does_not_fit_rocm_is_a_problem() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.gpumake(&["doctor"]);
    let found = diagnosis(command.env("HIPCXX", "clang++-14"), 1);
    assert_eq!(found["hip"]["rocm"]["root"], "/usr");
    assert_eq!(found["hip"]["trial"], Value::Null);
    assert_mentions(
        &found["problems"].to_string(),
        &["does not compile as HIP", "set HIPCXX"],
    );
}

#[test]
fn a_missing_toolkit_is_one_problem_with_a_fix() {
    let sandbox = Sandbox::new();
    let found = diagnosis(
        sandbox.gpumake(&["doctor"]).env("GPUMAKE_CUDA", "/nowhere"),
        1,
    );
    assert_eq!(found["problems"].as_array().unwrap().len(), 1);
    assert_mentions(
        found["problems"][0]["fix"].as_str().unwrap(),
        &["gpumake toolkit list"],
    );
    assert!(!found["notes"].to_string().contains("/nowhere"));
}
