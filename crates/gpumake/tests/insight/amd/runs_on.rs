//! `gpumake inspect` says whether a file runs on an AMD GPU, and if not, why.

use serde_json::Value;

use super::samples::{BUNDLER, compile, sources};
use crate::samples::{assert_contains, printed, run, small_object};
use crate::support::Sandbox;
use crate::support::clang::Clang;

/// For each GPU: `y` if the file runs, `?` if only with some features, and `-` if not at all.
fn verdicts(sandbox: &Sandbox, file: &str, gpus: &str) -> String {
    let report = sandbox.json(&["inspect", "--json", file, "--gpu", gpus]);
    let verdict = |fit: &Value| match (fit["runs"] == true, fit["only_as"][0].is_null()) {
        (true, true) => 'y',
        (true, false) => '?',
        (false, _) => '-',
    };
    report["gpus"]
        .as_array()
        .unwrap()
        .iter()
        .map(verdict)
        .collect()
}

#[test]
fn each_target_reaches_its_own_gpus() {
    let sandbox = sources();
    let gpus =
        "MI250X,gfx90a:xnack-,gfx90a:sramecc+:xnack+,gfx942,gfx950,Radeon RX 7900 XTX,gfx1151,A100";
    for (archs, expected) in [
        ("gfx90a gfx1100", "yyy--y--"),
        ("gfx90a:xnack+", "?-y-----"),
        ("gfx90a:xnack+ gfx90a:xnack-", "yyy-----"),
        ("gfx90a:sramecc-", "??------"),
        ("gfx9-4-generic gfx11-generic", "---yyyy-"),
        ("gfx9-generic gfx10-3-generic", "--------"),
    ] {
        compile(&sandbox, Clang::Hip22, archs, "one.hip");
        assert_eq!(verdicts(&sandbox, "one.o", gpus), expected, "{archs}");
    }
}

#[test]
fn version_3_cannot_leave_a_feature_open() {
    let sandbox = sources();
    compile(
        &sandbox,
        Clang::Hip15,
        "gfx900",
        "-mcode-object-version=3 one.hip",
    );
    assert_eq!(
        verdicts(&sandbox, "one.o", "gfx900:xnack+,gfx900:xnack-"),
        "y-"
    );
}

#[test]
fn modules_that_need_opposite_features_never_all_run() {
    let sandbox = sources();
    compile(
        &sandbox,
        Clang::Hip22,
        "gfx90a:xnack- gfx10-1-generic",
        "one.hip",
    );
    compile(
        &sandbox,
        Clang::Hip22,
        "gfx90a:xnack+ gfx10-1-generic",
        "two.hip",
    );
    run(&sandbox, "ar", "rc both.a one.o two.o");
    let text = printed(
        &sandbox,
        &["inspect", "both.a", "--gpu=gfx90a", "--check"],
        1,
    );
    assert_contains(&text, "Runs only in part on gfx90a");
    assert_contains(&text, "No kernel image in 1 module (two.o)");
    assert_contains(&text, "gfx90a:xnack+ code runs only with xnack+");
    assert_contains(&text, "runs only on gfx1010, gfx1011, gfx1012, gfx1013\n");
    let text = printed(
        &sandbox,
        &["inspect", "two.o", "--gpu=gfx90a:sramecc+", "--check"],
        0,
    );
    assert_contains(&text, "only where `rocminfo` shows gfx90a:sramecc+:xnack+.");
}

#[test]
fn spirv_runs_on_every_amd_gpu() {
    let sandbox = sources();
    // The translator to SPIR-V is not a part of clang, and only the magic number is read.
    sandbox.write("k.spv", b"\x03\x02\x23\x07\0\0\x01\0");
    let args = "--type=bc --targets=hip-spirv64-amd-amdhsa--amdgcnspirv --input=k.spv --output=k";
    run(&sandbox, BUNDLER, args);
    assert_eq!(verdicts(&sandbox, "k", "gfx90a,gfx1201,9.0"), "yy-");
    assert_contains(
        &printed(&sandbox, &["kernels", "k"], 0),
        "SPIR-V has no figures",
    );
}

#[test]
fn nvidia_s_code_does_not_run_on_an_amd_gpu() {
    let args = ["inspect", "small.o", "--gpu=mi300x", "--check"];
    let text = printed(&small_object(), &args, 1);
    assert_contains(&text, "Does not run on gfx942.");
    assert_contains(&text, "its code is for NVIDIA's GPUs");
}

#[test]
fn a_target_that_is_no_gpu_is_wrong_usage() {
    let sandbox = Sandbox::new();
    for (flag, hint) in [
        ("--gpu=gfx11-generic", "stands for several GPUs"),
        ("--gpu=gfx1100:xnack+", "gfx1100 has no feature `xnack`"),
        ("--gpu=gfx90a:xnack", "such as gfx1100"),
    ] {
        assert_contains(&printed(&sandbox, &["inspect", "k.o", flag], 2), hint);
    }
}
