//! Objects that clang compiles from CUDA are read as nvcc's are.

use crate::amd::samples::sources;
use crate::samples::{assert_contains, column, kernels, printed, run};
use crate::support::Sandbox;
use crate::support::clang::Clang;

const SOURCE: &str = "
    static __global__ void tile(int* data) {
        __shared__ volatile int staged[100];
        volatile int local[20];
        local[data[0]] = staged[data[1]];
        staged[data[2]] = local[data[3]];
    }
    void* address = (void*)tile;";

/// Compiles `k.o` for sm_90a, and gives what `ptxas -v` printed.
fn compile(sandbox: &Sandbox, clang: Clang, flags: &str) -> String {
    sandbox.write("k.cu", SOURCE);
    let common = "-c -O2 -nogpuinc -include prelude.h --offload-arch=sm_90a -Xcuda-ptxas -v k.cu";
    run(
        sandbox,
        clang.program(),
        &format!("{} {common} {flags}", clang.setup()),
    )
}

#[test]
fn the_figures_are_those_of_ptxas_with_either_driver() {
    let sandbox = sources();
    for clang in [Clang::Cuda22, Clang::Cuda22OldDriver] {
        for flags in ["", "-fgpu-rdc"] {
            let report = compile(&sandbox, clang, flags);
            let rows = kernels(&sandbox, &["k.o"]);
            assert_eq!(column(&rows, "name"), ["tile(int*)"], "{clang:?} {flags}");
            let row = &rows[0];
            assert_eq!(row["arch"], "sm_90a");
            assert_eq!(row["relocatable"], !flags.is_empty());
            assert_contains(&report, &format!("Used {} registers", row["registers"]));
            assert_contains(
                &report,
                &format!(" {} bytes stack frame", row["stack_bytes"]),
            );
            assert_contains(&report, &format!(" {} bytes smem", row["shared_bytes"]));
            for (gpu, driver, status) in
                [("9.0", "13.0", 0), ("9.0", "12.8", 1), ("10.0", "13.0", 1)]
            {
                let args = [
                    "inspect", "k.o", "--check", "--gpu", gpu, "--driver", driver,
                ];
                printed(&sandbox, &args, status);
            }
        }
    }
}

#[test]
fn input_for_link_time_optimisation_is_bitcode() {
    let sandbox = sources();
    compile(&sandbox, Clang::Cuda22, "-fgpu-rdc -foffload-lto");
    let text = printed(&sandbox, &["inspect", "k.o", "--gpu=9.0,8.0"], 0);
    assert_contains(&text, "9.0: 1 module from bitcode, after a device link");
    assert_contains(&text, "sm_90a bitcode runs only on 9.0");
}
