//! A toolkit that gpumake installed gets further libraries, by `--with` or on demand.

use assert_cmd::Command;

use crate::fixtures::{assert_mentions, run, with_pip};
use crate::stand_ins::{dynamic_section, library, pack_wheel, project, wheels_in};
use crate::support::Sandbox;

const INSTALLATION: &str = "data/gpumake/toolkits/cuda-13.0.2";

/// gpumake with a pip that sees only the wheels in the folder `index`.
fn with_stand_ins(sandbox: &Sandbox, args: &[&str]) -> Command {
    let mut command = with_pip(sandbox, args);
    command.env("PIP_NO_INDEX", "1");
    command.env("PIP_FIND_LINKS", sandbox.path("index"));
    command
}

/// The first word after each `Installing`.
fn installed(messages: &str) -> Vec<&str> {
    let after = messages.split("Installing ").skip(1);
    after.filter_map(|rest| rest.split(' ').next()).collect()
}

#[test]
fn nvidias_small_wheels_are_added_and_serve_a_program() {
    let sandbox = Sandbox::new();
    let root = wheels_in(&sandbox, INSTALLATION);
    let install = ["toolkit", "install", "13.0", "--with", "nvtx,nvml"];
    let first = run(&mut with_pip(&sandbox, &install), 0);
    assert_eq!(installed(&first.err), ["nvml", "nvtx"]);
    assert_eq!(first.out, root.to_str().unwrap());
    assert!(root.join("lib/stubs/libnvidia-ml.so").is_file());
    assert_eq!(run(&mut with_stand_ins(&sandbox, &install), 0).err, "");

    project(
        &sandbox,
        "main.c",
        &["nvtx", "nvml", "profiler-api"],
        &["nvtx3/nvToolsExt.h", "nvml.h", "cuda_profiler_api.h"],
        "nvtxMarkA(\"start\"), cudaProfilerStart(), nvmlErrorString(0), nvmlInit()",
    );
    let offline = run(&mut with_pip(&sandbox, &["build", "--offline"]), 1);
    assert_mentions(&offline.err, &["toolkit install 13.0 --with profiler-api"]);
    let built = run(&mut with_pip(&sandbox, &["build"]), 0);
    assert_eq!(installed(&built.err), ["profiler"]);
    let dynamic = dynamic_section(&sandbox);
    assert!(
        dynamic.contains("[libnvidia-ml.so.1]") && !dynamic.contains("stubs"),
        "{dynamic}"
    );
}

#[test]
fn a_library_comes_with_those_that_it_needs_in_the_versions_of_the_release() {
    let sandbox = Sandbox::new();
    wheels_in(&sandbox, INSTALLATION);
    for (wheel, version, header, file, value) in [
        (
            "nvidia-nvjitlink",
            "13.0.88",
            "nvJitLink.h",
            "libnvJitLink.so.13",
            "1",
        ),
        (
            "nvidia-cusparse",
            "12.6.3.3",
            "cusparse.h",
            "libcusparse.so.12",
            "10",
        ),
        (
            "nvidia-nvjitlink",
            "13.5.79",
            "nvJitLink.h",
            "libnvJitLink.so.13",
            "2",
        ),
    ] {
        library(
            &sandbox,
            &format!("{wheel}/nvidia/cu13"),
            header,
            file,
            value,
        );
        pack_wheel(&sandbox, wheel, version);
    }
    let install = ["toolkit", "install", "13", "--with", "cusparse"];
    let added = run(&mut with_stand_ins(&sandbox, &install), 0);
    assert_eq!(installed(&added.err), ["nvjitlink", "cusparse"]);
    let (uses, headers) = (["cusparse", "nvJitLink"], ["cusparse.h", "nvJitLink.h"]);
    project(
        &sandbox,
        "main.c",
        &uses,
        &headers,
        "cusparse() + nvJitLink()",
    );
    let ran = run(&mut with_pip(&sandbox, &["run", "--offline", "app"]), 0);
    assert_eq!(ran.out, "11");
}

#[test]
fn a_separate_wheel_goes_into_the_toolkits_own_folders() {
    let sandbox = Sandbox::new();
    let root = wheels_in(&sandbox, INSTALLATION);
    let install = ["toolkit", "install", "13.0", "--with", "nccl"];
    let failed = run(&mut with_stand_ins(&sandbox, &install), 1);
    assert_mentions(&failed.err, &["pip cannot install nvidia-nccl-cu13>=2,<3"]);

    library(
        &sandbox,
        "nvidia-nccl-cu13/nvidia/nccl",
        "nccl.h",
        "libnccl.so.2",
        "7",
    );
    pack_wheel(&sandbox, "nvidia-nccl-cu13", "2.28.3");
    run(&mut with_stand_ins(&sandbox, &install), 0);
    assert!(root.join("lib/libnccl.so").is_file());
    project(&sandbox, "main.c", &["nccl"], &["nccl.h"], "nccl()");
    let ran = run(&mut with_pip(&sandbox, &["run", "--offline", "app"]), 0);
    assert_eq!(ran.out, "7");
}

#[test]
fn a_library_that_no_wheel_holds_is_refused_before_any_download() {
    let sandbox = Sandbox::new();
    for (name, status, message) in [
        (
            "cufft-static",
            1,
            "NVIDIA's wheels do not hold cufft-static",
        ),
        ("cuffft", 2, "no library called `cuffft`"),
    ] {
        let install = ["toolkit", "install", "13.0", "--with", name];
        let refused = run(&mut with_stand_ins(&sandbox, &install), status);
        assert_mentions(&refused.err, &[message]);
    }
    assert!(!sandbox.path("data").exists());
}
