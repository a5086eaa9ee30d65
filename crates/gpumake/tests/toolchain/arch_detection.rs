//! `auto` asks the driver, and copes with whatever it finds.

use assert_cmd::Command;

use crate::fixtures::{assert_mentions, fake_driver, images, run};
use crate::support::{Cuda, Sandbox};

fn machine(cuda: Cuda) -> Sandbox {
    let sandbox = Sandbox::with(cuda);
    fake_driver(&sandbox);
    sandbox
}

fn archs(sandbox: &Sandbox, list: &str, gpus: &str) -> Command {
    let mut command = sandbox.gpumake(&["archs", list]);
    command
        .env("LD_LIBRARY_PATH", sandbox.path("driver"))
        .env("GPUS", gpus);
    command
}

#[test]
fn each_kind_of_gpu_is_built_for_once() {
    let sandbox = machine(Cuda::V13_0);
    let printed = run(&mut archs(&sandbox, "auto", "9.0 8.6 8.6"), 0);
    assert_eq!(
        (images(&printed.out).as_str(), printed.err.as_str()),
        ("sm_86 sm_90 compute_90", "")
    );
    assert_eq!(
        images(&run(&mut archs(&sandbox, "auto-a", "8.6 9.0"), 0).out),
        "sm_86 sm_90a compute_86"
    );
    assert_eq!(
        run(&mut archs(&sandbox, "--detect", "9.0 8.6 8.6"), 0).out,
        "8.6 9.0"
    );
}

#[test]
fn an_explicit_list_never_loads_the_driver() {
    let sandbox = machine(Cuda::V13_0);
    run(&mut archs(&sandbox, "80,all-major", "9.0"), 0);
    assert!(!sandbox.path("driver-was-loaded").exists());
    run(&mut archs(&sandbox, "native", "9.0"), 0);
    assert!(sandbox.path("driver-was-loaded").exists());
}

#[test]
fn without_an_answer_auto_warns_and_falls_back() {
    let sandbox = machine(Cuda::V13_0);
    let falls_back = |command: &mut Command, reason| {
        let printed = run(command, 0);
        assert_eq!(images(&printed.out), "sm_75 compute_75");
        assert_mentions(&printed.err, &["warning", reason, "sm_75"]);
    };
    falls_back(&mut archs(&sandbox, "auto", ""), "no GPU is visible");
    falls_back(
        archs(&sandbox, "auto", "9.0").env("INIT", "803"),
        "cuInit failed with error 803",
    );
    falls_back(
        &mut archs(&sandbox, "auto", "9999.9999"),
        "which no GPU has",
    );
    sandbox.write("driver/libcuda.so.1", "not a library");
    falls_back(&mut archs(&sandbox, "auto", "9.0"), "no NVIDIA driver");
}

#[test]
#[ignore = "part of the full check"]
fn a_gpu_newer_than_the_toolkit_gets_ptx_and_a_warning() {
    let printed = run(&mut archs(&machine(Cuda::V12_6), "auto", "12.0"), 0);
    assert_eq!(images(&printed.out), "sm_90 compute_90");
    assert_mentions(
        &printed.err,
        &["(sm_120) is newer than CUDA 12.6", "CUDA 12.8 or later"],
    );
}

#[test]
fn a_gpu_older_than_the_toolkit_is_an_error_only_when_alone() {
    let sandbox = machine(Cuda::V13_0);
    assert_mentions(
        &run(&mut archs(&sandbox, "auto", "6.1"), 2).err,
        &["Test GPU (sm_61)", "needs CUDA 12"],
    );
    let printed = run(&mut archs(&sandbox, "auto", "6.1 8.6"), 0);
    assert_eq!(images(&printed.out), "sm_86 compute_86");
    assert_mentions(&printed.err, &["warning", "sm_61"]);
}
