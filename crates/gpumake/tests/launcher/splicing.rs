//! In incremental mode ptxas assembles only the kernels that changed, and the cubin is the one that it
//! makes of the whole module.

use crate::harness::{Call, nvcc, text};
use crate::incremental::{incremental, remarks};
use crate::support::{Cuda, Sandbox};

/// Between them, these kernels use all that ptxas shares out over a module.
const KERNELS: &str = r#"#include <cassert>
#include <cstdio>
__device__ int counter;
__constant__ float table[8];
__device__ __noinline__ float helper(float x) { return x / table[1] + 1; }
extern "C" __global__ void divides(float* x, float y) { x[threadIdx.x] = x[0] / y; atomicAdd(&counter, 1); }
__global__ void prints(float* x, double y) {
    __shared__ float s[64];
    s[threadIdx.x] = x[1];
    __syncthreads();
    printf("%f\n", helper(s[63 - threadIdx.x]) + y * 1.2345678);
}
__global__ void asserts(float* x, long a) {
    extern __shared__ float d[];
    d[threadIdx.x] = a;
    __syncthreads();
    x[threadIdx.x] = helper(d[3]) + table[2];
    assert(a);
}
__global__ void plain(float* x) { *x = 4; }
template <int N> __global__ void ballast(float* x) {
#pragma unroll
    for (int i = 0; i < 60; i++) x[i] += x[x[i] > N ? i : 0] + counter;
}
void* use[] = {(void*)ballast<1>, (void*)ballast<2>, (void*)ballast<3>, (void*)ballast<4>,
               (void*)ballast<5>, (void*)ballast<6>, (void*)ballast<7>, (void*)ballast<8>};
"#;

/// Each edit in turn, with the reason why ptxas must then assemble all kernels.
const EDITS: [(&str, &str, Option<&str>); 10] = [
    ("*x = 4;", "*x = 5;", None),
    // More code and more registers.
    (
        "x[0] / y",
        "x[0] / y + x[7] * x[9] + x[20] * x[30] * x[41] + x[50] * x[60] * x[71]",
        None,
    ),
    ("1.2345678", "8.7654321", None),
    ("+ table[2]", "- table[3] * x[8]", None),
    ("table[1] + 1", "table[1] + 2", None),
    ("*x = 5;", "*x = 5 / x[1];", Some("other sections, helpers")),
    ("s[64]", "s[128]", Some("other sections, helpers")),
    (r#""%f\n""#, r#""%g\n""#, Some("strings")),
    ("> N", "< N", Some("a large share")),
    ("5 / x[1]", "6 / x[2]", None),
];

/// Builds the cubin, which must be what ptxas makes of the PTX. Returns the remark on ptxas.
fn build(sandbox: &Sandbox, architecture: &str, source: &str) -> Option<String> {
    let call =
        |mode| -> Call<'_> { incremental(sandbox, &format!("{mode} -arch={architecture} k.cu")) };
    sandbox.write("k.cu", source);
    call("-ptx").run();
    let counts = call("-cubin").run();
    let remarks = remarks(sandbox);
    let remark = remarks.lines().find(|it| it.starts_with("assembled all"));
    let line = format!("-cubin -arch={architecture} k.ptx -o whole.cubin");
    let whole = nvcc(sandbox, &line).plain();
    assert!(whole.status.success(), "{}", text(&whole.stderr));
    let is_equal = sandbox.read("k.cubin") == sandbox.read("whole.cubin");
    assert!(is_equal, "{architecture}: {source}");
    match remark {
        None if counts.stage("ptxas", "reused") == 0 => Some(String::new()),
        _ => remark.map(str::to_owned),
    }
}

fn each_cubin_is_that_of_the_whole_module(cuda: Cuda, architecture: &str) {
    let sandbox = Sandbox::with_all_headers(cuda);
    let mut source = KERNELS.to_owned();
    assert_eq!(build(&sandbox, architecture, &source).as_deref(), Some(""));
    for (old, new, reason) in EDITS {
        source = source.replacen(old, new, 1);
        match (build(&sandbox, architecture, &source), reason) {
            (None, None) => {}
            (Some(remark), Some(reason)) if remark.contains(reason) => {}
            (remark, _) => panic!("{architecture}, {new}: {remark:?}"),
        }
    }
}

fn for_ampere(cuda: Cuda) {
    each_cubin_is_that_of_the_whole_module(cuda, "sm_80");
}

fn for_hopper(cuda: Cuda) {
    each_cubin_is_that_of_the_whole_module(cuda, "sm_90");
}

fn for_blackwell(cuda: Cuda) {
    each_cubin_is_that_of_the_whole_module(cuda, "sm_120");
}

on_toolkits!(for_ampere, quick: [], full: [V12_8, V13_0, V13_4, V13_5]);
on_toolkits!(for_hopper, quick: [], full: [V12_8, V13_0, V13_4, V13_5]);
on_toolkits!(for_blackwell, quick: [V13_0], full: [V12_8, V13_4, V13_5]);

#[test]
fn a_kernel_that_prints_is_spliced_though_the_last_kernels_use_no_variable() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    let source = KERNELS.replace(" + counter;", ";");
    build(&sandbox, "sm_90", &source);
    assert_eq!(
        build(&sandbox, "sm_90", &source.replace("1.2345678", "8.7654321")),
        None
    );
}

#[test]
fn a_function_that_all_its_callers_share_is_not_spliced() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    let through_pointer = "__device__ float twice(float x) { return 2 * x; }
        __device__ float (*pointer)(float) = twice;
        __global__ void calls(float* x) { *x = pointer(*x); }";
    let source = format!("{KERNELS}{through_pointer}");
    build(&sandbox, "sm_90", &source);
    let remark = build(&sandbox, "sm_90", &source.replace("*x = 4;", "*x = 5;"));
    let remark = remark.unwrap();
    assert!(remark.contains("not independent"), "{remark}");
}

/// The first makes a kernel's unwinding tables longer, and the second reorders its relocations.
fn an_edit_that_changes_the_shape_of_a_table_is_not_spliced(cuda: Cuda) {
    let sandbox = Sandbox::with_all_headers(cuda);
    for (architecture, old, new) in [
        ("sm_80", "1.2345678", "8.7654321 * x[5] * x[6]"),
        ("sm_120", "table[1] + 1", "table[1] * x + 2"),
    ] {
        build(&sandbox, architecture, KERNELS);
        let remark = build(&sandbox, architecture, &KERNELS.replace(old, new));
        assert!(remark.unwrap().contains("attributes or relocations"));
    }
}

on_toolkits!(an_edit_that_changes_the_shape_of_a_table_is_not_spliced, quick: [], full: [V13_0]);

#[test]
fn the_messages_of_unchanged_kernels_come_again() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    let call = incremental(&sandbox, "-cubin -arch=sm_90 -Xptxas -v k.cu");
    for source in [KERNELS, &KERNELS.replace("*x = 4;", "*x = 5;")] {
        sandbox.write("k.cu", source);
        let messages = text(&call.launch().0.stderr);
        assert_eq!(messages.matches("Compiling entry").count(), 12);
    }
}
