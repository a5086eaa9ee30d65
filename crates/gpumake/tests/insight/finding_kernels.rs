//! `gpumake kernels` finds each kernel of a build once, and sorts and filters them.

use gpumake_report::kernels::SpillNote;

use crate::samples::{
    SMALL, assert_contains, column, fatbin, kernels, printed, resources_cubin, run, small_object,
};
use crate::support::{Cuda, Sandbox};

#[test]
fn a_kernel_that_is_linked_into_several_files_is_listed_once() {
    let sandbox = small_object();
    run(&sandbox, "ar", "rc a.a small.o");
    run(&sandbox, "g++", "-shared small.o -o b.so");
    let rows = kernels(&sandbox, &[]);
    assert_eq!(column(&rows, "arch"), ["sm_80", "sm_90a"]);
    assert_eq!(column(&rows, "file"), ["small.o", "small.o"]);
    assert_eq!(
        column(&kernels(&sandbox, &["a.a", "--archs=90"]), "file"),
        ["a.a(small.o)"]
    );
}

#[test]
fn the_device_runtime_s_kernels_are_left_out() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    let source = "template <int> static __global__ void memset_3d_device(int* x) { *x = 1; }
        __global__ void parent(int* x) { memset_3d_device<0><<<1, 1>>>(x); }";
    sandbox.write("k.cu", source);
    let libraries = Cuda::V13_0.root().join("lib");
    let args = format!(
        "-dlink -rdc=true -arch=sm_90 k.cu -L{} -lcudadevrt -o link.o",
        libraries.display()
    );
    run(&sandbox, sandbox.nvcc(), &args);
    assert_contains(
        &run(&sandbox, "cuobjdump", "-res-usage link.o"),
        "memcpy_3d_device",
    );
    assert_eq!(
        column(&kernels(&sandbox, &[]), "name"),
        ["memset_3d_device<0>(int*)", "parent(int*)"]
    );
}

#[test]
fn cmake_s_probes_are_left_out_of_its_build_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("small.cu", SMALL);
    sandbox.write("probe.cu", "__global__ void probe() {} int main() {}");
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(small CUDA)\nadd_library(small OBJECT small.cu)\n\
         try_compile(works SOURCES ${CMAKE_SOURCE_DIR}/probe.cu)",
    );
    let (nvcc, libraries) = (sandbox.nvcc(), Cuda::V13_0.root().join("lib"));
    let args = format!(
        "-B build --debug-trycompile -DCMAKE_CUDA_ARCHITECTURES=90 -DCMAKE_CUDA_COMPILER={} -DCMAKE_CUDA_FLAGS=-L{}",
        nvcc.display(),
        libraries.display()
    );
    run(&sandbox, "cmake", &args);
    run(&sandbox, "cmake", "--build build");
    assert_eq!(column(&kernels(&sandbox, &["build"]), "name"), ["fill"]);
    let text = printed(&sandbox, &["kernels", "build"], 0);
    assert!(!text.contains("warning"), "{text}");
    let named = kernels(&sandbox, &["build/CMakeFiles/CMakeScratch"]);
    assert_eq!(column(&named, "name"), ["probe()"]);
}

#[test]
fn the_table_is_complete_after_a_cache_hit() {
    let sandbox = Sandbox::new();
    sandbox.write("small.cu", SMALL);
    let compile = || {
        printed(&sandbox, &["nvcc", "-c", "-arch=sm_90", "small.cu"], 0);
        kernels(&sandbox, &[])
    };
    let built = compile();
    std::fs::remove_file(sandbox.path("small.o")).unwrap();
    assert_eq!(compile(), built);
    assert_eq!(column(&built, "name"), ["fill"]);
    assert_eq!(sandbox.json(&["explain", "--json"])["summary"]["hit"], 1);
}

#[test]
fn rows_are_sorted_worst_first_and_filtered() {
    let sandbox = resources_cubin();
    let names = |args: &[&str]| column(&kernels(&sandbox, args), "name").join("; ");
    assert!(names(&["--sort=registers"]).starts_with("many_registers("));
    assert!(names(&["--sort=occupancy"]).starts_with("many_registers("));
    assert!(names(&["--sort=shared"]).starts_with("tile<10000>("));
    assert_eq!(
        names(&["--filter=ANONYMOUS"]),
        "(anonymous namespace)::anonymous(double*)"
    );
    assert_eq!(
        names(&["--spills"]),
        "caller(float*, int); spill_doubles(double*, int); spill_floats(float*, int)"
    );
    assert_eq!(names(&["--archs=80,86"]), "");
    assert_contains(
        &printed(&sandbox, &["kernels"], 0),
        "10 kernels, 3 with spills",
    );
}

#[test]
fn what_cannot_be_counted_is_named() {
    let sandbox = small_object();
    fatbin(&sandbox, Cuda::V13_0, "later.fatbin", &["compute_90"], "");
    sandbox.write("cut.o", &sandbox.read("small.o")[..999]);
    let text = printed(&sandbox, &["kernels"], 0);
    assert_contains(&text, "later.fatbin");
    assert_contains(&text, "cut.o is truncated or corrupt");
    assert_contains(
        &printed(&sandbox, &["kernels", "small.cu"], 1),
        "small.cu is not an ELF",
    );
    assert_contains(&printed(&sandbox, &["kernels", "absent"], 1), "absent");
}

#[test]
fn the_note_for_a_summary_counts_the_kernels_that_spill() {
    let (spilling, clean) = (resources_cubin(), small_object());
    let note = SpillNote::of([spilling.path("resources.cubin"), clean.path("small.o")]);
    assert_contains(
        &note.unwrap().to_string(),
        "3 kernels spill registers, most of all caller(",
    );
    assert_eq!(
        SpillNote::of([clean.path("small.o"), clean.path("small.cu")]),
        None
    );
}
