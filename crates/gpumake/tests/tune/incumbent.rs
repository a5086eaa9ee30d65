//! A committed result is replaced only for a reason, which the user is told.
//!
//! On the stand-in a launch takes 64 ms divided by the block's size.

use serde_json::{Value, json};

use crate::cuda::{cuda_project, on_stand_in};
use crate::project::{assert_has, result};
use crate::support::Sandbox;

/// A project with these blocks, whose results have these times and blocks.
fn committed(blocks: &str, finalists: &[(f64, u32)]) -> (Sandbox, String) {
    let sandbox = cuda_project(&format!(
        "parameters = {{ BLOCK = {blocks} }}\ndefines = [\"FAULT=0\"]"
    ));
    let text = format!(
        "version = 1\n{}",
        result(["NVIDIA", "sm_90", "Stand-in"], 1000, finalists)
    );
    sandbox.write("tuning.toml", &text);
    (sandbox, text)
}

/// Tunes, expecting the `action` and the `block` on record after it. Gives the standard error.
#[track_caller]
fn tune(sandbox: &Sandbox, args: &[&str], action: &str, block: u32) -> String {
    let result = on_stand_in(sandbox, args).arg("--json").assert().success();
    let report: Value = serde_json::from_slice(&result.get_output().stdout).unwrap();
    let record = &report["entries"][0]["record"];
    assert_eq!(
        (&record["action"], &record["parameters"]),
        (&json!(action), &json!({ "BLOCK": block })),
        "{record}"
    );
    let results: toml::Table = sandbox.read_text("tuning.toml").parse().unwrap();
    let first = &results["result"][0]["finalists"][0]["parameters"]["BLOCK"];
    assert_eq!(first.as_integer(), Some(block.into()));
    String::from_utf8_lossy(&result.get_output().stderr).into_owned()
}

#[test]
fn a_slight_gain_replaces_a_result_only_by_force() {
    let (sandbox, before) = committed("[64, 65]", &[(1000.0, 64)]);
    let messages = tune(&sandbox, &[], "kept", 64);
    assert_has(
        &messages,
        "not convincingly faster than BLOCK=64: 1.016 times as fast, and ahead in 9 of 9",
    );
    assert_has(&messages, "--force");
    assert!(!messages.contains("Saved"), "{messages}");
    assert_eq!(sandbox.read_text("tuning.toml"), before);

    assert_has(
        &tune(&sandbox, &["--force"], "replaced", 65),
        "it had BLOCK=64",
    );
}

#[test]
fn a_winner_that_was_lucky_does_not_replace_a_result() {
    let (sandbox, before) = committed("[64, 80]", &[(1000.0, 64)]);
    assert_has(
        &tune(&sandbox, &[], "kept", 64),
        "1.250 times as fast, and ahead in 6 of 9",
    );
    assert_eq!(sandbox.read_text("tuning.toml"), before);
}

/// The recorded time is less than any, and the incumbent is too slow to qualify as a finalist.
#[test]
fn a_clear_gain_over_the_incumbent_s_present_time_replaces_it() {
    let (sandbox, _) = committed("[64, 32]", &[(1.0, 32)]);
    assert_has(
        &tune(&sandbox, &[], "replaced", 64),
        "beats BLOCK=32: 2.000 times as fast",
    );
    assert_has(&sandbox.read_text("tuning.toml"), "version = 1\n");
}

#[test]
fn a_slow_run_leaves_the_times_alone_and_only_runners_up_that_fail_go() {
    let (sandbox, before) = committed("[32, 64, 96]", &[(500.0, 64), (600.0, 96), (700.0, 32)]);
    let messages = tune(&sandbox, &["--budget", "1"], "kept", 64);
    assert_has(&messages, "BLOCK=64 is still the fastest");
    assert_has(&messages, "took 1.000 ms, and its record says 500.0 µs");
    assert_eq!(sandbox.read_text("tuning.toml"), before);

    assert_has(
        &tune(&sandbox, &[], "kept", 64),
        "off the record: BLOCK=96 crashed",
    );
    let failed = "    { microseconds = 600.000, parameters = { BLOCK = 96 } },\n";
    assert_eq!(sandbox.read_text("tuning.toml"), before.replace(failed, ""));
}

#[test]
fn an_incumbent_that_fails_or_is_no_longer_allowed_is_replaced() {
    let (sandbox, before) = committed("[64, 128]", &[(500.0, 128)]);
    assert_has(
        &tune(&sandbox, &[], "replaced", 64),
        "BLOCK=128 gave a wrong answer",
    );
    sandbox.write("tuning.toml", before.replace("128", "256"));
    assert_has(
        &tune(&sandbox, &[], "replaced", 64),
        "no longer allows BLOCK=256",
    );
}
