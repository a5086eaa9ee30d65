//! `gpumake toolkit install` leaves a whole toolkit or nothing.

use std::path::Path;

use crate::fixtures::{assert_mentions, run, with_pip};
use crate::support::Sandbox;

fn installations(sandbox: &Sandbox) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path("data/gpumake/toolkits")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect()
}

/// One test for all that needs an installation, since each takes a download.
#[test]
#[ignore = "part of the full check"]
fn an_installed_toolkit_serves_gpumake_and_cmake() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "data/gpumake/toolkits/.partial-of-a-killed-install/file",
        "",
    );
    let first = run(
        &mut with_pip(&sandbox, &["toolkit", "install", "13.0.2"]),
        0,
    );
    assert_mentions(&first.err, &["Installing CUDA 13.0.2", "License Agreement"]);
    assert_eq!(installations(&sandbox), ["cuda-13.0.2"]);

    let again = run(
        with_pip(&sandbox, &["toolkit", "install", "13"]).env("PIP_NO_INDEX", "1"),
        0,
    );
    assert_eq!((&again.out, again.err.as_str()), (&first.out, ""));
    assert_mentions(
        &run(&mut with_pip(&sandbox, &["toolkit", "list"]), 0).out,
        &[&format!("gpumake  {} (installed)", first.out)],
    );

    let add = ["toolkit", "install", "13.0", "--with", "nvtx,nvml,nvjpeg"];
    assert_eq!(run(&mut with_pip(&sandbox, &add), 0).out, first.out);
    cmake_builds_with(&sandbox, &Path::new(&first.out).join("bin/nvcc"));
    a_manifest_gets_a_further_library(&sandbox);
}

fn a_manifest_gets_a_further_library(sandbox: &Sandbox) {
    sandbox.write(
        "gpumake.toml",
        "[project]\nname = 'p'\nversion = '1.0.0'\n[cuda]\ntoolkit = '13.0'\narchs = '90'\n\
         [dependencies]\nfatbin = { toolkit = 'nvfatbin' }\n\
         [[executable]]\nname = 'version'\nsources = ['version.cpp']\nuses = ['fatbin']\n",
    );
    sandbox.write(
        "version.cpp",
        "#include <cstdio>\n#include <nvFatbin.h>\n\
         int main() { unsigned major, minor; nvFatbinVersion(&major, &minor); std::printf(\"%u\", major); }",
    );
    let offline = run(&mut with_pip(sandbox, &["build", "--offline"]), 1);
    assert_mentions(&offline.err, &["has no nvfatbin"]);
    let online = run(&mut with_pip(sandbox, &["run", "version"]), 0);
    assert_mentions(&online.err, &["Installing nvfatbin for CUDA 13.0.2"]);
    assert_eq!(online.out, "13");
    assert_eq!(installations(sandbox), ["cuda-13.0.2"]);
}

fn cmake_builds_with(sandbox: &Sandbox, nvcc: &Path) {
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p CUDA)\nfind_package(CUDAToolkit REQUIRED)\n\
         add_executable(program main.cu)\ntarget_link_libraries(program CUDA::cuda_driver CUDA::nvtx3 CUDA::nvml CUDA::nvjpeg)\n\
         set_target_properties(program PROPERTIES CUDA_SEPARABLE_COMPILATION ON INTERPROCEDURAL_OPTIMIZATION ON)\n",
    );
    sandbox.write(
        "main.cu",
        "#include <nvjpeg.h>\n#include <nvtx3/nvToolsExt.h>\n__global__ void k() {}\n\
         int main() { int major; nvtxMarkA(\"start\"); nvjpegGetProperty(MAJOR_VERSION, &major);\n\
         return major != 13 || cudaGetErrorName(cudaSuccess)[0] != 'c'; }",
    );
    run(
        sandbox
            .command("cmake")
            .args(["-GNinja", "-Bbuild", "."])
            .arg(format!(
                "-DCMAKE_BUILD_RPATH={}",
                nvcc.with_file_name("../lib").display()
            ))
            .env("CUDACXX", nvcc),
        0,
    );
    run(sandbox.command("cmake").args(["--build", "build"]), 0);
    run(&mut sandbox.command(sandbox.path("build/program")), 0);
}

#[test]
fn a_failed_install_leaves_nothing() {
    let sandbox = Sandbox::new();
    let printed = run(
        with_pip(&sandbox, &["toolkit", "install", "13.0"]).env("PIP_NO_INDEX", "1"),
        1,
    );
    assert_mentions(
        &printed.err,
        &[
            "pip cannot install cuda-toolkit[",
            "No matching distribution",
        ],
    );
    assert_eq!(installations(&sandbox), [""; 0]);
}

#[test]
fn an_install_needs_no_flock() {
    let sandbox = Sandbox::new();
    let mut install = with_pip(&sandbox, &["toolkit", "install", "13.0"]);
    install.env("LD_PRELOAD", sandbox.without_flock());
    let printed = run(install.env("PIP_NO_INDEX", "1"), 1);
    assert_mentions(&printed.err, &["pip cannot install cuda-toolkit["]);
}

#[test]
fn cuda_12_is_referred_to_conda_forge() {
    let printed = run(
        &mut with_pip(&Sandbox::new(), &["toolkit", "install", "12.6"]),
        1,
    );
    assert_mentions(&printed.err, &["conda-forge", "cuda-nvcc=12.6"]);
}
