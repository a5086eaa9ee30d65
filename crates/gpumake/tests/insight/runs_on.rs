//! `gpumake inspect` says whether a file runs on a GPU and driver, and if not, why.

use crate::samples::{assert_contains, fatbin, printed, run, small_object, tool};
use crate::support::{Cuda, Sandbox};

/// For each GPU: `m` if the file runs from machine code, `p` if from PTX, and `-` if not at all.
fn ways(sandbox: &Sandbox, file: &str, flags: &[&str]) -> String {
    let report = sandbox.json(&[&["inspect", "--json", file], flags].concat());
    let way = |fit: &serde_json::Value| match (fit["runs"] == true, fit["ptx_modules"] == 0) {
        (true, true) => 'm',
        (true, false) => 'p',
        (false, _) => '-',
    };
    report["gpus"].as_array().unwrap().iter().map(way).collect()
}

#[test]
fn each_kind_of_code_reaches_its_own_gpus() {
    let sandbox = Sandbox::new();
    let gpus = "--gpu=T4,a100,sm_86,RTX 4090,9.0,100,10.3,12.0";
    for (codes, expected) in [
        (&["sm_86"][..], "--mm----"),
        (&["sm_80", "compute_80"], "-mmmpppp"),
        (&["sm_100a", "compute_90a"], "----pm--"),
        (&["sm_100f"], "-----mm-"),
        (&["compute_100f"], "-----pp-"),
    ] {
        fatbin(&sandbox, Cuda::V13_0, "k.fatbin", codes, "");
        assert_eq!(ways(&sandbox, "k.fatbin", &[gpus]), expected, "{codes:?}");
    }
}

fn machine_code_crosses_to_and_from_a_tegra_only_where_nvlink_lets_it(cuda: Cuda) {
    let sandbox = Sandbox::new();
    let pairs = [
        (50, 53),
        (60, 62),
        (70, 72),
        (80, 86),
        (80, 87),
        (86, 87),
        (87, 87),
        (87, 89),
        (80, 88),
        (88, 89),
    ];
    let known = tool(&sandbox, cuda, "nvcc", "--list-gpu-code");
    for (code, gpu) in pairs {
        let (code, gpu) = (format!("sm_{code}"), format!("sm_{gpu}"));
        if !known.contains(&code) || !known.contains(&gpu) {
            continue;
        }
        fatbin(&sandbox, cuda, "k.fatbin", &[&code], "");
        tool(
            &sandbox,
            cuda,
            "ptxas",
            &format!("-c -arch={code} {code}.ptx -o part.cubin"),
        );
        let mut nvlink = sandbox.command(cuda.root().join("bin/nvlink"));
        nvlink.args(["-arch", &gpu, "part.cubin", "-o", "whole.cubin"]);
        let expected = if nvlink.ok().is_ok() { "m" } else { "-" };
        let found = ways(&sandbox, "k.fatbin", &["--gpu", &gpu]);
        assert_eq!(found, expected, "{code} on {gpu}");
    }
}

on_toolkits!(machine_code_crosses_to_and_from_a_tegra_only_where_nvlink_lets_it);

#[test]
fn a_tegra_is_named_as_the_reason_and_can_use_ptx() {
    let sandbox = Sandbox::new();
    fatbin(&sandbox, Cuda::V13_0, "k.fatbin", &["sm_80"], "");
    let text = printed(&sandbox, &["inspect", "k.fatbin", "--gpu=orin"], 0);
    assert_contains(&text, "sm_80 machine code is not supported on 8.7, a Tegra");
    fatbin(
        &sandbox,
        Cuda::V13_0,
        "k.fatbin",
        &["sm_80", "compute_80"],
        "",
    );
    assert_eq!(ways(&sandbox, "k.fatbin", &["--gpu=orin"]), "p");
}

#[test]
#[ignore = "part of the full check"]
fn ptx_needs_its_own_release_and_machine_code_only_its_major_version() {
    let sandbox = Sandbox::new();
    fatbin(
        &sandbox,
        Cuda::V12_6,
        "12.fatbin",
        &["sm_80", "compute_80"],
        "",
    );
    fatbin(
        &sandbox,
        Cuda::V13_0,
        "13.fatbin",
        &["sm_80", "compute_80"],
        "",
    );
    for (file, driver, expected) in [
        ("12.fatbin", "11.8", "--"),
        ("12.fatbin", "12.4", "m-"),
        ("12.fatbin", "12.5", "mp"),
        ("13.fatbin", "12.9", "--"),
        ("13.fatbin", "13", "mp"),
    ] {
        let found = ways(&sandbox, file, &["--gpu=80,90", "--driver", driver]);
        assert_eq!(found, expected, "{file} under {driver}");
    }
    let text = printed(
        &sandbox,
        &["inspect", "12.fatbin", "--gpu=90", "--driver=12.4"],
        0,
    );
    assert_contains(&text, "sm_80 machine code runs only on 8.0 and later 8.x");
    assert_contains(
        &text,
        "compute_80 is PTX 8.5, which needs a driver for CUDA 12.5",
    );
}

#[test]
fn one_member_without_an_image_is_named_and_fails_the_check() {
    let sandbox = small_object();
    fatbin(&sandbox, Cuda::V13_0, "old.fatbin", &["sm_80"], "");
    run(&sandbox, "ar", "rc both.a small.o old.fatbin");
    printed(&sandbox, &["inspect", "both.a", "--check", "--gpu=86"], 0);
    let text = printed(&sandbox, &["inspect", "both.a", "--check", "--gpu=90"], 1);
    assert_contains(&text, "Runs only in part");
    assert_contains(&text, "No kernel image in 1 module (old.fatbin)");
}

#[test]
fn a_gpu_or_driver_that_cannot_be_is_wrong_usage() {
    let sandbox = Sandbox::new();
    for (flag, hint) in [
        ("--gpu=fast", "such as 8.6"),
        ("--driver=550.54", "nvidia-smi"),
    ] {
        assert_contains(&printed(&sandbox, &["inspect", "k.o", flag], 2), hint);
    }
}
