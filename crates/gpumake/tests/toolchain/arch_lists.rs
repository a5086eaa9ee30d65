//! `gpumake archs` reads every form of list, and checks it against the real nvcc.

use std::collections::BTreeSet;

use crate::fixtures::{assert_mentions, images, run};
use crate::support::{Cuda, Sandbox};

fn args(sandbox: &Sandbox, list: &str) -> String {
    run(&mut sandbox.gpumake(&["archs", list]), 0).out
}

/// The images in the fatbin that nvcc plans for these arguments.
fn planned(sandbox: &Sandbox, args: &str) -> BTreeSet<String> {
    let mut nvcc = sandbox.command(sandbox.nvcc());
    let plan = run(
        nvcc.args(["--dryrun", "-c", "k.cu"]).args(args.split(' ')),
        0,
    )
    .err;
    let images = plan
        .split("kind=")
        .skip(1)
        .map(|rest| rest.split(",file").next().unwrap());
    images.map(str::to_owned).collect()
}

#[test]
fn each_form_means_its_images() {
    let sandbox = Sandbox::new();
    for (list, expected) in [
        ("80,90", "sm_80 sm_90 compute_90"),
        (" 9.0; SM_80  90,", "sm_80 sm_90 compute_90"),
        ("\"80;90\"\r", "sm_80 sm_90 compute_90"),
        ("90a", "sm_90a"),
        ("80,90a,100f", "sm_80 sm_90a sm_100f compute_80"),
        ("90-real", "sm_90"),
        ("80,90-real", "sm_80 sm_90 compute_80"),
        ("90-virtual", "compute_90"),
        ("compute_90", "compute_90"),
        ("8.0 9.0+PTX", "sm_80 sm_90 compute_90"),
        ("8.0+ptx 9.0", "sm_80 sm_90 compute_80 compute_90"),
        ("8.6(8.0)", "sm_86(80)"),
        ("8.6(8.0)+PTX", "sm_86(80) compute_80"),
        ("Ampere", "sm_80 sm_86 sm_87 sm_88 compute_88"),
        ("ada,hopper", "sm_89 sm_90 compute_90"),
        ("default", ""),
        ("", ""),
    ] {
        assert_eq!(images(&args(&sandbox, list)), expected, "{list}");
    }
}

#[test]
fn json_lists_the_arguments() {
    let printed = Sandbox::new().json(&["archs", "90a", "--json"]);
    assert_eq!(
        printed,
        serde_json::json!({ "args": ["-gencode=arch=compute_90a,code=sm_90a"] })
    );
}

fn all_and_all_major_are_what_nvcc_means_by_them(cuda: Cuda) {
    let sandbox = Sandbox::with(cuda);
    for list in ["all", "all-major"] {
        let expected = planned(&sandbox, &format!("-arch={list}"));
        assert!(expected.len() > 5);
        assert_eq!(planned(&sandbox, &args(&sandbox, list)), expected, "{list}");
    }
}

on_toolkits!(all_and_all_major_are_what_nvcc_means_by_them);

#[test]
fn an_instruction_of_one_gpu_builds_without_generic_ptx() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", r#"__global__ void __maxnreg__(64) k() { asm volatile("setmaxnreg.dec.sync.aligned.u32 40;"); }"#);
    run(
        sandbox
            .command(sandbox.nvcc())
            .args(["-fatbin", "k.cu", &args(&sandbox, "90a")]),
        0,
    );
}

#[test]
#[ignore = "part of the full check"]
fn machine_code_can_come_from_an_older_virtual_architecture() {
    let sandbox = Sandbox::with(Cuda::V12_6);
    sandbox.write(
        "k.cu",
        "#if __CUDA_ARCH__ != 610\n#error\n#endif\n__global__ void k() {}",
    );
    let args = args(&sandbox, "7.0(6.1)");
    run(
        sandbox
            .command(sandbox.nvcc())
            .args(["-cubin", "k.cu", &args]),
        0,
    );
    assert_eq!(planned(&sandbox, &args), ["elf,sm=70".to_owned()].into());
}

#[test]
fn a_bad_list_is_quoted_beside_a_right_form() {
    let sandbox = Sandbox::new();
    for (list, parts) in [
        ("80,9O", ["`9O`", "such as 80,90"]),
        ("8", ["`8`", "such as 80,90"]),
        ("8.60", ["`8.60`", "such as 80,90"]),
        ("é", ["`é`", "such as 80,90"]),
        ("99999999999", ["`99999999999`", "such as 80,90"]),
        ("8.0(8.6)", ["sm_80 from compute_86", "8.6(8.0)"]),
        ("default,90", ["`default`", "such as 80,90"]),
        ("100,100f", ["sm_100 and sm_100f", "keep one"]),
        ("80a", ["sm_80a", "starts at sm_90"]),
    ] {
        assert_mentions(&run(&mut sandbox.gpumake(&["archs", list]), 2).err, &parts);
    }
}

#[test]
fn an_architecture_of_an_older_toolkit_names_both_toolkits() {
    let sandbox = Sandbox::new();
    for (list, parts) in [
        (
            "50,60",
            [
                "CUDA 13.0 cannot build for sm_50",
                "sm_75 to sm_121; sm_50 needs CUDA 12",
            ],
        ),
        (
            "8.0(6.1)",
            ["CUDA 13.0 cannot build for sm_61", "needs CUDA 12"],
        ),
        ("pascal", ["cannot build for pascal", "needs CUDA 12"]),
        ("101", ["sm_101", "calls it sm_110"]),
    ] {
        assert_mentions(&run(&mut sandbox.gpumake(&["archs", list]), 2).err, &parts);
    }
}

#[test]
#[ignore = "part of the full check"]
fn an_architecture_of_a_newer_toolkit_names_both_toolkits() {
    assert_mentions(
        &run(
            &mut Sandbox::with(Cuda::V12_6).gpumake(&["archs", "120"]),
            2,
        )
        .err,
        &[
            "CUDA 12.6 cannot build for sm_120",
            "needs CUDA 12.8 or later",
        ],
    );
}
