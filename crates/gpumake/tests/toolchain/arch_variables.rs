//! Without a list, variables decide: each by its owner's rules, and gpumake's own first.

use gpumake_toolchain::arch::ArchList;

use crate::fixtures::{assert_mentions, environment, fake_driver, images, run};
use crate::support::{Cuda, Sandbox};

#[test]
fn each_variable_is_read_by_its_owners_rules() {
    let sandbox = Sandbox::new();
    for (name, value, expected) in [
        ("GPUMAKE_ARCHS", "80;90", "sm_80 sm_90 compute_90"),
        ("CUDAARCHS", "80;90", "sm_80 sm_90 compute_80 compute_90"),
        ("CUDAARCHS", "80-real;90-virtual", "sm_80 compute_90"),
        ("CUDAARCHS", "OFF", ""),
        ("CUDAARCHS", "N", ""),
        ("CUDAARCHS", "Ignore", ""),
        ("CUDAARCHS", "NOTFOUND", ""),
        ("CUDAARCHS", "ARCHS-NOTFOUND", ""),
        ("TORCH_CUDA_ARCH_LIST", "8.0 9.0", "sm_80 sm_90"),
        (
            "TORCH_CUDA_ARCH_LIST",
            "8.0+PTX;9.0a",
            "sm_80 sm_90a compute_80",
        ),
        ("TORCH_CUDA_ARCH_LIST", "Ampere", "sm_80 sm_86 compute_86"),
        ("CUDA_COMPUTE_CAP", "86", "sm_86 compute_86"),
        ("CUDA_COMPUTE_CAP", "90a", "sm_90a compute_90a"),
    ] {
        let printed = run(sandbox.gpumake(&["archs"]).env(name, value), 0);
        assert_eq!(images(&printed.out), expected, "{name}={value}");
    }
}

#[test]
fn pytorchs_words_for_the_newest_gpus_and_for_this_machines_are_read() {
    let sandbox = Sandbox::with(Cuda::V13_5);
    let driver = fake_driver(&sandbox);
    for (value, expected) in [
        ("Rubin", "sm_107 compute_107"),
        ("native", "sm_86 sm_90 compute_90"),
        ("Auto", "sm_86 sm_90 compute_90"),
    ] {
        let mut archs = sandbox.gpumake(&["archs"]);
        archs.env("LD_LIBRARY_PATH", &driver).env("GPUS", "8.6 9.0");
        let printed = run(archs.env("TORCH_CUDA_ARCH_LIST", value), 0);
        assert_eq!(images(&printed.out), expected, "{value}");
    }
}

#[test]
fn an_error_names_the_variable() {
    let sandbox = Sandbox::new();
    for (value, parts) in [
        ("8.0;Hoper", ["`Hoper`", "8.6+PTX"]),
        ("Rubin", ["sm_107", "CUDA 13.4 or later"]),
        ("7.0;8.0", ["sm_70", "CUDA 12"]),
    ] {
        let printed = run(
            sandbox
                .gpumake(&["archs"])
                .env("TORCH_CUDA_ARCH_LIST", value),
            2,
        );
        assert_mentions(&printed.err, &parts);
        assert_mentions(&printed.err, &["(in TORCH_CUDA_ARCH_LIST)"]);
    }
}

#[test]
fn a_project_outranks_other_tools_variables_but_not_gpumakes() {
    let list = |text: &str| text.parse::<ArchList>().ok();
    let choose = |flag, own| {
        let environment = environment()
            .with("CUDAARCHS", "75")
            .with("GPUMAKE_ARCHS", own);
        ArchList::choose(flag, list("86"), &environment).ok()
    };
    assert_eq!(choose(None, ""), list("86"));
    assert!(choose(None, "auto").unwrap().probes_gpus());
    assert_eq!(choose(list("90"), "auto"), list("90"));
}
