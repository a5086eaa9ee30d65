//! An interrupted run loses nothing, and an edit starts afresh.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::project::{kernel, project, table, trials, tune};
use crate::support::{Sandbox, gpumake};

fn journal(sandbox: &Sandbox) -> Option<std::path::PathBuf> {
    let device = std::fs::read_dir(sandbox.path("gpumake-out/tune"))
        .ok()?
        .next()?;
    Some(device.unwrap().path().join("add.1000.jsonl"))
}

fn recorded(sandbox: &Sandbox) -> Vec<Value> {
    let text = journal(sandbox)
        .and_then(|path| std::fs::read_to_string(path).ok())
        .unwrap_or_default();
    text.lines()
        .skip(1)
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

#[test]
fn a_killed_run_resumes_with_its_measurements() {
    let hanging = "while (get_local_size(0) == 8 && ((volatile __global float*)x)[0] < 2) {}\nif (i < n) y[i] += 2 * x[i];";
    let keys = "parameters = { BLOCK = [1, 2, 4, 8, 10] }\ntimeout = 600\n";
    let sandbox = project(&table(keys), &kernel(Some(hanging)));
    let mut command = sandbox.process(gpumake());
    let mut run = command
        .args(["tune", "--strategy", "exhaustive"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while recorded(&sandbox).len() < 3 {
        assert_eq!(run.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(20));
    }
    run.kill().unwrap();
    run.wait().unwrap();
    let (before, path) = (recorded(&sandbox), journal(&sandbox).unwrap());
    sandbox.write(&path, sandbox.read_text(&path) + "\n{\"parameters\":{\"BLO");
    sandbox.write(
        "gpumake.toml",
        sandbox.read_text("gpumake.toml") + "constraints = [\"BLOCK != 8\"]",
    );

    let entry = tune(&sandbox, &["--strategy", "exhaustive"]);
    assert_eq!((&entry["resumed"], trials(&entry).len()), (&3.into(), 4));
    for (old, new) in before.iter().zip(trials(&entry)) {
        assert_eq!(old["microseconds"], new["microseconds"]);
    }
    assert_eq!(recorded(&sandbox).len(), 4);
}

#[test]
fn a_larger_budget_goes_on_and_an_edit_starts_afresh() {
    let source = format!(
        "#include \"factor.h\"\n{}",
        kernel(Some("if (i < n) y[i] += FACTOR * x[i];"))
    );
    let sandbox = project(&table("parameters = { BLOCK = [1, 2, 4] }"), &source);
    sandbox.write("factor.h", "#define FACTOR 2\n");
    let run = |args: &[&str]| {
        let entry = tune(&sandbox, args);
        (entry["resumed"].as_u64().unwrap(), trials(&entry).len())
    };
    assert_eq!(run(&["--budget", "2"]), (0, 2));
    assert_eq!(run(&["--budget", "3"]), (2, 3));
    assert_eq!(run(&["--budget", "3", "--afresh"]), (0, 3));
    sandbox.write("factor.h", "#define FACTOR 3\n");
    assert_eq!(run(&["--budget", "3"]), (0, 3));
}
