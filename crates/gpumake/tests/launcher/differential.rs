//! Random edits, flag changes and cache faults, each step compared with the plain compiler.

use std::path::Path;

use crate::harness::text;
use crate::support::clang::Clang;
use crate::support::{Sandbox, gpumake};

fn walk(sandbox: &Sandbox, compiler: &Path, options: Option<String>) {
    let mut run = sandbox.command("python3");
    run.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../scripts/soak/differential.py"
    ));
    run.args([gpumake(), compiler]).args(options);
    let output = run
        .args(["--steps", "12", "--seed", "1"])
        .assert()
        .success();
    assert!(text(&output.get_output().stdout).starts_with("12 steps, 0 differences"));
}

#[test]
fn a_short_seeded_run_of_nvcc_finds_no_difference() {
    let sandbox = Sandbox::new();
    walk(&sandbox, &sandbox.nvcc(), None);
}

on_clangs!(
    a_short_seeded_run_of_clang_finds_no_difference,
    [Hip22, Cuda22]
);
fn a_short_seeded_run_of_clang_finds_no_difference(clang: Clang) {
    let options = format!("--clang={}", clang.options());
    walk(&Sandbox::new(), clang.program().as_ref(), Some(options));
}
