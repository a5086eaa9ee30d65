//! Random edits, flag changes and cache faults, each step compared with plain nvcc.

use crate::support::{Sandbox, gpumake};

#[test]
fn a_short_seeded_run_finds_no_difference() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.command("python3");
    run.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../scripts/soak/differential.py"
    ));
    run.arg(gpumake())
        .arg(sandbox.nvcc())
        .args(["--steps", "12", "--seed", "1"]);
    let output = run.assert().success();
    assert!(
        output
            .get_output()
            .stdout
            .starts_with(b"12 steps, 0 differences")
    );
}
