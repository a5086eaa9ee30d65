//! `gpumake toolkit install` leaves a whole toolkit or nothing.

use std::path::Path;

use assert_cmd::Command;

use crate::fixtures::{assert_mentions, run};
use crate::support::Sandbox;

/// gpumake with a data folder of its own, and the developer's settings for pip.
fn gpumake(sandbox: &Sandbox, args: &[&str]) -> Command {
    let is_for_pip = |name: &str| {
        name == "HOME"
            || ["PIP_", "SSL_", "_PROXY"]
                .iter()
                .any(|part| name.to_uppercase().contains(part))
    };
    let mut command = sandbox.gpumake(args);
    command.envs(std::env::vars().filter(|(name, _)| is_for_pip(name)));
    command
        .env("XDG_DATA_HOME", sandbox.path("data"))
        .env_remove("GPUMAKE_CUDA");
    command
}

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
    let first = run(&mut gpumake(&sandbox, &["toolkit", "install", "13.0.2"]), 0);
    assert_mentions(&first.err, &["Installing CUDA 13.0.2", "License Agreement"]);
    assert_eq!(installations(&sandbox), ["cuda-13.0.2"]);

    let again = run(
        gpumake(&sandbox, &["toolkit", "install", "13"]).env("PIP_NO_INDEX", "1"),
        0,
    );
    assert_eq!((&again.out, again.err.as_str()), (&first.out, ""));
    assert_mentions(
        &run(&mut gpumake(&sandbox, &["toolkit", "list"]), 0).out,
        &[&format!("gpumake  {} (installed)", first.out)],
    );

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
    let offline = run(&mut gpumake(sandbox, &["build", "--offline"]), 1);
    assert_mentions(&offline.err, &["has no nvfatbin"]);
    let online = run(&mut gpumake(sandbox, &["run", "version"]), 0);
    assert_mentions(&online.err, &["Installing nvfatbin for CUDA 13.0.2"]);
    assert_eq!(online.out, "13");
    assert_eq!(installations(sandbox), ["cuda-13.0.2"]);
}

fn cmake_builds_with(sandbox: &Sandbox, nvcc: &Path) {
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p CUDA)\nfind_package(CUDAToolkit REQUIRED)\n\
         add_executable(program main.cu)\ntarget_link_libraries(program CUDA::cuda_driver)\n\
         set_target_properties(program PROPERTIES CUDA_SEPARABLE_COMPILATION ON INTERPROCEDURAL_OPTIMIZATION ON)\n",
    );
    sandbox.write(
        "main.cu",
        "__global__ void k() {}\nint main() { return cudaGetErrorName(cudaSuccess)[0] != 'c'; }",
    );
    run(
        sandbox
            .command("cmake")
            .args(["-GNinja", "-Bbuild", "."])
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
        gpumake(&sandbox, &["toolkit", "install", "13.0"]).env("PIP_NO_INDEX", "1"),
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
    let mut install = gpumake(&sandbox, &["toolkit", "install", "13.0"]);
    install.env("LD_PRELOAD", sandbox.without_flock());
    let printed = run(install.env("PIP_NO_INDEX", "1"), 1);
    assert_mentions(&printed.err, &["pip cannot install cuda-toolkit["]);
}

#[test]
fn cuda_12_is_referred_to_conda_forge() {
    let printed = run(
        &mut gpumake(&Sandbox::new(), &["toolkit", "install", "12.6"]),
        1,
    );
    assert_mentions(&printed.err, &["conda-forge", "cuda-nvcc=12.6"]);
}
