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
