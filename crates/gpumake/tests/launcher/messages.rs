//! Warnings, errors and exit statuses are nvcc's.

use crate::harness::{KERNEL, TWO_ARCHS, nvcc, text};
use crate::support::{Cuda, Sandbox};

fn warnings_come_in_nvccs_order_on_a_hit_too(cuda: Cuda) {
    let source = "#warning preprocessed\n\
        __global__ void __launch_bounds__(1024, 64) k(int* x) { int unused; *x = 1; }\n\
        int host(int a, unsigned b) { int spare; return a < b; }\n";
    let sandbox = Sandbox::with(cuda);
    sandbox.write("k.cu", source);
    let call = nvcc(
        &sandbox,
        &format!("-c k.cu -O1 -O2 -Xcompiler -Wall {TWO_ARCHS}"),
    );
    call.check(&["k.o"]).assert_built();
    let (replayed, counts) = call.launch();
    counts.assert_hit();
    assert_eq!(text(&replayed.stderr), text(&call.plain().stderr));
    for stage in [
        "nvcc warning",
        "#warning",
        "#177-D",
        "ptxas warning",
        "-Wsign-compare",
    ] {
        assert!(text(&replayed.stderr).contains(stage), "{stage}");
    }
}

on_toolkits!(warnings_come_in_nvccs_order_on_a_hit_too, quick: [V13_0], full: [V12_6]);

#[test]
fn a_host_warning_moves_with_its_line() {
    let sandbox = Sandbox::new();
    let call = nvcc(&sandbox, "-c k.cu -Xcompiler -Wall");
    let source = "int host(int a, unsigned b) { return a < b; }\n";
    sandbox.write("k.cu", source);
    call.run();
    for edited in [
        source.replace('\n', " // Quoted too.\n"),
        format!("\n\n{source}"),
    ] {
        sandbox.write("k.cu", edited);
        assert_eq!(call.check(&["k.o"]).ran("host"), 1);
    }
}

#[test]
fn a_failure_in_any_stage_is_nvccs_and_is_not_stored() {
    let sandbox = Sandbox::new();
    let call = nvcc(
        &sandbox,
        &format!("-c k.cu -MD -Xcompiler -Wall,-Werror {TWO_ARCHS}"),
    );
    for (stage, fault) in [
        ("preprocess", "#include <missing.h>"),
        ("cudafe++", "int broken("),
        (
            "cicc",
            "#if __CUDA_ARCH__ == 900\nstatic_assert(false);\n#endif",
        ),
        (
            "ptxas",
            "__global__ void big(int* x) { __shared__ int s[99999]; s[*x] = 1; *x = s[x[1]]; }",
        ),
        ("host", "int host(int a, unsigned b) { return a < b; }"),
    ] {
        sandbox.write("k.cu", format!("{KERNEL}{fault}\n"));
        let counts = call.check(&["k.o", "k.d"]);
        assert_eq!(counts.calls("failed"), 1);
        assert_ne!(counts.stage(stage, "failed"), 0, "{}", counts.0);
    }
    assert_eq!(call.launch().1.stage("host", "failed"), 1);
}
