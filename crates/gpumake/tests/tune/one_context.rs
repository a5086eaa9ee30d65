//! OpenCL's candidates for a GPU are compiled in the context that measures them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::project::{assert_has, kernel, project, table, trial, trials};
use crate::support::Sandbox;

const BODY: &str = r#"
#if MODE == 1
#error "planted"
#elif MODE == 3
    *(volatile __global float*)((ulong)n * 8) = 1;
#endif
    if (i < n) y[i] += 2 * x[i];"#;

/// Tunes the given modes, and gives the entry and how often each event is in the driver's log.
fn tune_as_gpu(sandbox: &Sandbox) -> (Value, BTreeMap<String, usize>) {
    sandbox.write("as_gpu.c", include_str!("as_gpu.c"));
    sandbox.write("driver.log", "");
    let flags = "-shared -fPIC as_gpu.c -o as_gpu.so -Wl,--no-as-needed -lOpenCL -ldl";
    sandbox
        .command("gcc")
        .args(flags.split(' '))
        .assert()
        .success();
    let mut tune = sandbox.gpumake(&["tune", "--json", "--strategy", "exhaustive", "-j3"]);
    let result = tune
        .env("OPENCL_DYLIB_PATH", sandbox.path("as_gpu.so"))
        .assert()
        .success();
    let report: Value = serde_json::from_slice(&result.get_output().stdout).unwrap();
    let mut events = BTreeMap::new();
    for event in sandbox.read_text("driver.log").lines() {
        *events.entry(event.to_owned()).or_default() += 1;
    }
    assert_eq!(
        Vec::from_iter(events.keys().filter(|event| event.contains(' '))),
        [""; 0]
    );
    (report["entries"][0].clone(), events)
}

#[test]
fn one_context_compiles_and_measures_and_the_cache_keeps_its_binaries() {
    let keys = "parameters = { BLOCK = [8], MODE = [0, 4, 5, 6, 7] }";
    let sandbox = project(&table(keys), &kernel(Some(BODY)));
    let (entry, events) = tune_as_gpu(&sandbox);
    assert_eq!(
        (trials(&entry).len(), events["context"], events["compile"]),
        (5, 1, 5)
    );
    assert_has(&sandbox.read_text("tuning.toml"), "architecture = \"gpu\"");

    let (_, events) = tune_as_gpu(&sandbox);
    assert_eq!((events["context"], events.get("compile")), (1, None));
}

#[test]
fn a_crash_of_the_compiler_or_of_a_kernel_fails_that_candidate_alone() {
    let keys = "parameters = { BLOCK = [8], MODE = [0, 1, 2, 3, 4, 5, 6, 7] }";
    let (entry, _) = tune_as_gpu(&project(&table(keys), &kernel(Some(BODY))));
    for (mode, status, message) in [
        (1, "compile_error", "planted"),
        (2, "compile_error", "SIGABRT"),
        (3, "crashed", "SIGSEGV"),
    ] {
        let trial = trial(&entry, "MODE", mode);
        assert_eq!(trial["status"], status, "{trial}");
        assert_has(trial["message"].as_str().unwrap(), message);
    }
    for mode in [0, 4, 5, 6, 7] {
        assert_eq!(trial(&entry, "MODE", mode)["message"], "");
    }
}
