//! ptxas takes idle cores for large PTX, and its output does not depend on how many there are.

use object::{Object, ObjectSection};

use crate::harness::{nvcc, text};
use crate::support::{Cuda, Sandbox};

/// Kernels whose PTX is large, though most of it is a comment.
fn large_source() -> String {
    let comment = "x".repeat(200_000);
    let kernel = |number| {
        format!(
            "__global__ void k{number}(int* x) {{ asm volatile(\"// {comment}\"); x[*x] = {number}; }}\n"
        )
    };
    String::from_iter((0..6).map(kernel))
}

fn kernels(cubin: &[u8]) -> Vec<(String, Vec<u8>)> {
    let file = object::File::parse(cubin).unwrap();
    let sections = file
        .sections()
        .map(|it| (it.name().unwrap().to_owned(), it.data().unwrap().to_vec()));
    let mut kernels = Vec::from_iter(sections.filter(|(name, _)| name.starts_with(".text.")));
    kernels.sort();
    kernels
}

/// The cubin that a cold build gives with this many cores, and the options that ptxas had.
fn build(sandbox: &Sandbox, cores: u8, flags: &str) -> (Vec<u8>, String) {
    let note = r#"case "$*" in *.ptx*) echo "$*" > "$HOME/options" ;; esac"#;
    let call = nvcc(sandbox, &format!("-cubin -arch=sm_90 k.cu {flags}")).after("ptxas", note);
    let call = call.env(
        "GPUMAKE_CACHE_DIR",
        sandbox.home().join(format!("cache {cores}")),
    );
    assert!(
        call.env("GPUMAKE_JOBS", cores.to_string())
            .launcher()
            .status()
            .unwrap()
            .success()
    );
    (
        sandbox.read("k.cubin"),
        text(&sandbox.read(sandbox.home().join("options"))),
    )
}

fn the_budget_decides_the_threads_and_nothing_else(cuda: Cuda) {
    let sandbox = Sandbox::with(cuda);
    sandbox.write("k.cu", large_source());
    let cubins = [(1, 2), (5, 5), (20, 8)].map(|(cores, threads)| {
        let (cubin, options) = build(&sandbox, cores, "");
        assert!(
            options.ends_with(&format!("-split-compile {threads}\n")),
            "{options}"
        );
        cubin
    });
    assert!(cubins[0] == cubins[1] && cubins[0] == cubins[2]);
    nvcc(&sandbox, "-cubin -arch=sm_90 k.cu").plain();
    assert_eq!(kernels(&cubins[0]).len(), 6);
    assert_eq!(kernels(&cubins[0]), kernels(&sandbox.read("k.cubin")));
}

on_toolkits!(the_budget_decides_the_threads_and_nothing_else, quick: [V13_0], full: [V12_8, V13_4, V13_5]);

fn a_release_that_was_not_surveyed_keeps_one_thread(cuda: Cuda) {
    let sandbox = Sandbox::with(cuda);
    sandbox.write("k.cu", large_source());
    let (_, options) = build(&sandbox, 4, "");
    assert!(!options.contains("-split-compile"), "{options}");
}

on_toolkits!(a_release_that_was_not_surveyed_keeps_one_thread, quick: [], full: [V12_6]);

#[test]
fn the_users_own_choice_and_untested_options_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", large_source());
    for flags in ["-Xptxas -split-compile=1", "-rdc=true", "-Xptxas -O1"] {
        let (cubin, options) = build(&sandbox, 4, flags);
        assert!(!options.contains("-split-compile 4"), "{options}");
        nvcc(&sandbox, &format!("-cubin -arch=sm_90 k.cu {flags}")).plain();
        assert!(cubin == sandbox.read("k.cubin"), "{flags}");
    }
}
