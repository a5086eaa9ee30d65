//! The example library builds with its committed results, and agrees with a CPU BLAS.

use crate::project::assert_has;
use crate::support::{Cuda, Sandbox};

#[test]
fn the_gemm_example_passes_its_tests() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/gemm");
    let common = [
        "-C",
        example,
        "--out-dir",
        "out",
        "--archs",
        "90-real",
        "--offline",
    ];
    sandbox
        .gpumake(&[&["build"], &common[..]].concat())
        .assert()
        .success();
    let result = sandbox
        .command(sandbox.path("out/release/bin/against_cblas"))
        .arg("opencl")
        .assert()
        .success();
    assert_has(
        &String::from_utf8_lossy(&result.get_output().stdout),
        "gemm, 8-byte numbers: 0 of 78300 wrong",
    );

    let macros =
        sandbox.read_text("out/release/generated/gemm_single_cuda/gemm_single_cuda_parameters.h");
    assert_has(&macros, "__CUDA_ARCH__ == 900");
}
