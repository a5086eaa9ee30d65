//! The CMake module, with real CMake and nvcc.

use std::path::Path;

use crate::fixtures::{Printed, assert_mentions, fake_driver, run};
use crate::support::{Cuda, Sandbox};

/// Runs CMake code that has the module but no project.
fn script(sandbox: &Sandbox, code: &str, gpus: &str, status: i32) -> Printed {
    sandbox.write(
        "Gpumake.cmake",
        run(&mut sandbox.gpumake(&["cmake-module"]), 0).out,
    );
    sandbox.write("script.cmake", format!("include(./Gpumake.cmake)\n{code}"));
    let mut cmake = sandbox.command("cmake");
    run(
        cmake
            .args(["-P", "script.cmake"])
            .env("LD_LIBRARY_PATH", fake_driver(sandbox))
            .env("GPUS", gpus),
        status,
    )
}

/// The value of a variable after some code.
fn value(cuda: Cuda, code: &str, variable: &str, gpus: &str) -> String {
    let sandbox = Sandbox::with(cuda);
    script(
        &sandbox,
        &format!("{code}\nfile(WRITE value \"${{{variable}}}\")"),
        gpus,
        0,
    );
    sandbox.read_text("value").trim().to_owned()
}

fn build(sandbox: &Sandbox, source: &Path, generator: &str, settings: &[&str]) {
    let mut cmake = sandbox.command("cmake");
    run(
        cmake
            .arg(source)
            .args(["-Bbuild", "-G", generator])
            .args(settings)
            .env("CUDACXX", sandbox.nvcc()),
        0,
    );
    run(
        sandbox
            .command("cmake")
            .args(["--build", "build", "--parallel", "2"]),
        0,
    );
}

fn the_example_builds_through_the_launcher_with_ninja(cuda: Cuda) {
    let sandbox = Sandbox::with_all_headers(cuda);
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/cmake");
    let flags = "-DCMAKE_CXX_FLAGS=-O1 -Wp,-D_FORTIFY_SOURCE=2 -Wpedantic -Werror -std=gnu++17";
    build(&sandbox, &example, "Ninja", &["-DARCHS=8.0", flags]);
    assert_mentions(
        &run(&mut sandbox.command(sandbox.path("build/show_ptx")), 0).out,
        &[".entry scale"],
    );

    let images = run(
        sandbox
            .command("cuobjdump")
            .args(["--list-elf", "--list-ptx", "build/squares"]),
        0,
    )
    .out;
    assert_mentions(&images, &["sm_80.cubin", "sm_80.ptx"]);
    assert!(
        !images.contains("sm_52"),
        "CMake's default was built too: {images}"
    );
    let commands = run(
        sandbox
            .command("ninja")
            .args(["-C", "build", "-t", "commands", "squares"]),
        0,
    )
    .out;
    assert_mentions(
        &commands,
        &[&format!("/gpumake {}", sandbox.nvcc().display())],
    );
}

on_toolkits!(the_example_builds_through_the_launcher_with_ninja, quick: [V13_4], full: [V12_6]);

#[test]
fn flags_and_embedded_ptx_reach_targets_in_other_folders_with_make() {
    let sandbox = Sandbox::with(Cuda::V13_4);
    sandbox.write(
        "Gpumake.cmake",
        run(&mut sandbox.gpumake(&["cmake-module"]), 0).out,
    );
    sandbox.write("CMakeLists.txt", include_str!("cmake_module.cmake"));
    sandbox.write(
        "consumer/CMakeLists.txt",
        "add_executable(second ../main.cpp)",
    );
    sandbox.write("contrib/cub/version.cuh", "#define OWN_CUB 1");
    sandbox.write(
        "main.cpp",
        "#include <cstdio>\n#include <cstring>\n#include \"ptx.h\"\n\
         int main() { std::puts((const char *)k); return sizeof k != k_size || std::strlen((const char *)k) != k_size; }",
    );
    let kernel = |name| {
        format!(
            "#include <cub/version.cuh>\ntemplate <class A, class B> struct Pair {{ A a; B b; }};\n\
             static_assert(OWN_CUB && sizeof(PAIR) == 8 && sizeof(TEXT) == 5 && ONE + TWO + THREE == 6);\n\
             extern \"C\" __global__ void {name}() {{}}"
        )
    };
    sandbox.write("k.cu", kernel("before"));
    build(&sandbox, &sandbox.path(""), "Unix Makefiles", &[]);

    sandbox.write("k.cu", kernel("after"));
    run(
        sandbox
            .command("cmake")
            .args(["--build", "build", "--parallel", "2"]),
        0,
    );
    for program in ["build/first", "build/consumer/second"] {
        assert_mentions(
            &run(&mut sandbox.command(sandbox.path(program)), 0).out,
            &[".entry after", ".target sm_86"],
        );
    }
}

#[test]
fn auto_is_the_gpus_or_else_nvccs_default_with_lambdas() {
    let flags = |list: &str, gpus| {
        value(
            Cuda::V13_0,
            &format!("set_cuda_arch_flags({list})"),
            "CMAKE_CUDA_FLAGS",
            gpus,
        )
    };
    let hopper = "-gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_90,code=compute_90 --extended-lambda";
    assert_eq!(flags("Auto", "9.0"), hopper);
    assert_eq!(flags("Auto", ""), "--extended-lambda");
    assert_eq!(flags("\"\"", "9.0"), "");
    assert_eq!(
        value(Cuda::V13_0, "detect_devices(found)", "found", "8.6 9.0 8.6"),
        "8.6;9.0"
    );
}

#[test]
#[ignore = "part of the full check"]
fn the_build_options_give_their_flags() {
    let code =
        "set(CC61 ON)\nset(CC70_SYNC ON)\nset(CUDA_BUILD_DEBUG ON)\ngpumake_cuda_build_options()";
    assert_eq!(
        value(Cuda::V12_6, code, "CMAKE_CUDA_FLAGS", ""),
        "-gencode=arch=compute_61,code=sm_61 -gencode=arch=compute_61,code=sm_70 -Xcompiler=-Wall -D_FORCE_INLINES \
         -DVERBOSE --extended-lambda --use_fast_math --expt-relaxed-constexpr --keep -Xptxas=-v -G"
    );
}

#[test]
fn clang_gets_the_target_and_the_sysroot() {
    let code = "set(CMAKE_CUDA_HOST_COMPILER /usr/bin/clang++)\nset(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)\n\
                set(CMAKE_SYSROOT /root)\nget_cuda_flags_from_cxx_flags(flags \"-DA=\\\"1;2\\\"\")";
    assert_eq!(
        value(Cuda::V13_0, code, "flags", ""),
        "-DA=1\\;2 -Xcompiler=-Wno-unused-function -Xcompiler=-Wno-unused-parameter \
         -Xcompiler=--target=aarch64-linux-gnu -Xcompiler=--sysroot=/root"
    );
    assert_eq!(
        value(
            Cuda::V13_0,
            "get_cuda_flags_from_cxx_flags(flags \"\")",
            "flags",
            ""
        ),
        ""
    );
}

#[test]
fn a_bad_list_stops_the_configuration_with_gpumakes_message() {
    let printed = script(&Sandbox::new(), "set_cuda_arch_flags(3.5,5.0)", "", 1);
    assert_mentions(&printed.err, &["cannot build for sm_35", "needs CUDA 11"]);
}
