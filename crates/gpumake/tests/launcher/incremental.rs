//! In incremental mode only the kernels that changed are optimised, and one ordinary module comes out.

use std::collections::BTreeMap;

use object::{Object, ObjectSection, ObjectSymbol};

use crate::cutoff::{EDITS, edited};
use crate::harness::{Call, TWO_ARCHS, nvcc, shorten_prelude, text};
use crate::support::{Cuda, Sandbox};

/// Three kernels, of which two are instances of a template. Each `@` and a letter can be edited.
const SOURCE: &str = r#"#include <cstdio>
__device__ int counter = 3;
__constant__ float table[2] = {1, @t};
__managed__ int managed;
template <class T> __device__ T per_type = T(1);
struct Pair { int a; @p int b; };
__device__ __noinline__ int mix(int a, int b) { return a * b + @m; }
__device__ int tile(int at) { __shared__ int s[32]; s[at] = at; __syncthreads(); return s[31 - at]; }
namespace {
__global__ void first(Pair* x) {
    x->b = mix(x->a, 7) + tile(x->a) + counter++ + @f;
    printf("first %d\n", managed);
}
}
template <class T> __global__ void second(T* x) {
    if constexpr (sizeof(T) == 4) *x += @s;
    *x = mix(*x, x[1]) * table[1] + tile(*x) + counter + per_type<T>;
    printf("second\n");
}
void launch() { first<<<1, 1>>>(0); second<float><<<1, 1>>>(0); second<double><<<1, 1>>>(0); }
"#;

/// Writes [`SOURCE`] with these parts edited.
fn write(sandbox: &Sandbox, letters: &str) {
    let parts = ["t", "m", "f", "s"].map(|it| (it, "2", "5"));
    let source = parts.into_iter().chain([("p", "", "int added;")]).fold(
        SOURCE.to_owned(),
        |source, (letter, old, new)| {
            let part = if letters.contains(letter) { new } else { old };
            source.replace(&format!("@{letter}"), part)
        },
    );
    sandbox.write("k.cu", source);
}

/// However quick the optimiser is, the file is split.
pub(crate) fn incremental<'a>(sandbox: &'a Sandbox, line: &str) -> Call<'a> {
    let call = nvcc(sandbox, line).env("GPUMAKE_INCREMENTAL", "1");
    call.env("GPUMAKE_CUTOFF", "always")
}

/// What the last call has to say of its stages.
pub(crate) fn remarks(sandbox: &Sandbox) -> String {
    let journal = walkdir::WalkDir::new(sandbox.cache())
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let journal = journal.filter(|it| it.path().extension().is_some_and(|it| it == "jsonl"));
    let lines = text(&sandbox.read(journal.last().unwrap().path()));
    let job: serde_json::Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    let reasons = job["remarks"].as_array().into_iter().flatten();
    Vec::from_iter(reasons.map(|it| it["reason"].as_str().unwrap())).join("\n")
}

/// A cubin's kernels, data and line tables, and the names of its symbols but the anonymous ones.
fn contents(cubin: &[u8]) -> (BTreeMap<String, Vec<u8>>, Vec<String>) {
    let file = object::File::parse(cubin).unwrap();
    let starts = [".text.", ".nv.global", ".nv.constant3", ".debug_line"];
    let sections = file
        .sections()
        .map(|it| (it.name().unwrap().to_owned(), it.data().unwrap().to_vec()));
    let names = file.symbols().map(|it| it.name().unwrap().to_owned());
    let mut names =
        Vec::from_iter(names.filter(|it| !it.contains('$') && !it.starts_with("__unnamed")));
    names.sort();
    let is_kept = |(name, _): &(String, _)| starts.iter().any(|it| name.starts_with(it));
    (sections.filter(is_kept).collect(), names)
}

/// Builds `k.cubin`, whose contents must be those of plain nvcc's.
#[track_caller]
fn check(sandbox: &Sandbox, call: &Call<'_>, context: &str) {
    let (ours, _) = call.launch();
    let built = ours
        .status
        .success()
        .then(|| contents(&sandbox.read("k.cubin")));
    let theirs = call.plain();
    assert_eq!(
        (text(&ours.stderr), ours.status),
        (text(&theirs.stderr), theirs.status),
        "{context}"
    );
    if let Some((sections, symbols)) = built {
        let expected = contents(&sandbox.read("k.cubin"));
        assert_eq!(symbols, expected.1, "{context}");
        for (name, data) in &expected.0 {
            assert!(
                sections.get(name) == Some(data),
                "{name} differs: {context}"
            );
        }
    }
}

fn only_the_kernels_that_an_edit_reaches_are_compiled(cuda: Cuda) {
    for flags in ["-cubin -arch=sm_90", &format!("-c -lineinfo {TWO_ARCHS}")] {
        let sandbox = Sandbox::with_all_headers(cuda);
        let call = incremental(&sandbox, &format!("{flags} -std=c++17 k.cu"));
        write(&sandbox, "");
        call.run();
        for (letters, remark) in [
            (
                "f",
                "recompiled 1 of 3 kernels: `(anonymous namespace)::first(Pair*)`",
            ),
            ("fp", "recompiled 1 of 3 kernels after a change to `Pair`"),
            ("fpt", "recompiled 2 of 3 kernels after a change to `table`"),
            (
                "fptm",
                "recompiled 3 of 3 kernels after a change to `mix(int, int)`",
            ),
            // Each kernel has been seen, though never with the others.
            ("t", ""),
        ] {
            write(&sandbox, letters);
            let counts = call
                .clone()
                .env("GPUMAKE_VERIFY", if letters == "fp" { "1" } else { "0" })
                .run();
            assert!(
                remarks(&sandbox).starts_with(remark),
                "{letters}: {}",
                remarks(&sandbox)
            );
            assert_eq!(counts.ran("cicc") == 0, remark.is_empty(), "{letters}");
        }
    }
}

on_toolkits!(only_the_kernels_that_an_edit_reaches_are_compiled);

#[test]
fn one_instance_of_a_template_is_compiled_alone_and_each_function_keeps_its_callers() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    let call = incremental(&sandbox, "-cubin -arch=sm_90 k.cu");
    for letters in ["", "s", "sf"] {
        write(&sandbox, letters);
        call.run();
        assert_eq!(
            letters == "s",
            remarks(&sandbox).contains("1 of 3 kernels: `second<float>")
        );
    }
    let (_, ours) = contents(&sandbox.read("k.cubin"));
    call.plain();
    let (_, theirs) = contents(&sandbox.read("k.cubin"));
    assert!(
        theirs.iter().all(|name| ours.contains(name)),
        "{ours:?} {theirs:?}"
    );
}

#[test]
fn a_line_number_changes_only_the_instances_in_which_it_can_be_reached() {
    let sandbox = Sandbox::new();
    let call = incremental(&sandbox, "-cubin -arch=sm_90 k.cu");
    for comment in ["", "// A comment.\n"] {
        let source = format!(
            "{comment}template <int N> __global__ void k(int* x) {{\n\
             if (N > 2) {{ *x = __LINE__; return; }}\n*x = N; }}\n\
             void launch() {{ k<1><<<1, 1>>>(0); k<2><<<1, 1>>>(0); k<3><<<1, 1>>>(0); }}\n"
        );
        sandbox.write("k.cu", source);
        check(&sandbox, &call, comment);
    }
    assert!(remarks(&sandbox).starts_with("recompiled 1 of 3 kernels: `k<3>"));
}

#[test]
fn an_empty_parameter_pack_is_no_shared_variable() {
    let sandbox = Sandbox::new();
    let call = incremental(&sandbox, "-cubin -arch=sm_90 k.cu");
    for value in ["1", "2"] {
        let source = format!(
            "template <class... A> __device__ int sum(A... a) {{ return (0 + ... + a); }}\n\
             __global__ void kept(int* x) {{ *x = sum() + sum(x[1]); }}\n\
             __global__ void edited(int* x) {{ *x = sum() + sum(x[1], {value}); }}\n"
        );
        sandbox.write("k.cu", source);
        check(&sandbox, &call, value);
    }
    assert!(remarks(&sandbox).starts_with("recompiled 1 of 2"));
}

#[test]
fn an_assumption_concerns_only_the_kernels_that_reach_it() {
    let sandbox = Sandbox::new();
    let call = incremental(&sandbox, "-cubin -arch=sm_90 -w k.cu");
    for least in ["-9", "0"] {
        let source = format!(
            "constexpr int LEAST = {least};\n\
             void host(int* p) {{ __attribute__((__assume__(p != nullptr))); }}\n\
             __global__ void kept(int* x) {{ *x = 1; }}\n\
             __global__ void assumes(int* x, int n) {{\n[[assume(n > LEAST)]];\n*x = n / 4; }}\n"
        );
        sandbox.write("k.cu", source);
        check(&sandbox, &call, least);
    }
    let remarks = remarks(&sandbox);
    assert!(
        remarks.starts_with("recompiled 1 of 2 kernels: `assumes"),
        "{remarks}"
    );
}

/// Each edit that the cut-off is tested with, beside another kernel.
fn no_edit_leaves_a_stale_kernel_with(cuda: Cuda, flags: &str) {
    let sandbox = Sandbox::with(cuda);
    shorten_prelude(&sandbox);
    let line = format!("-cubin -arch=sm_90 -std=c++20 -w --expt-relaxed-constexpr k.cu {flags}");
    let (call, mut split) = (incremental(&sandbox, &line), 0);
    for (row, (source, before, after, _)) in EDITS.iter().enumerate() {
        let text = |part| edited(source, part, row) + "__global__ void other(int* x) { *x = 1; }\n";
        sandbox.write("k.cu", text(before));
        call.launch();
        sandbox.write("k.cu", text(after));
        check(&sandbox, &call, source);
        split += usize::from(!remarks(&sandbox).contains("cannot be compiled kernel by kernel"));
    }
    assert!(split > EDITS.len() * 9 / 10, "only {split} were split");
}

fn no_edit_leaves_a_stale_kernel(cuda: Cuda) {
    no_edit_leaves_a_stale_kernel_with(cuda, "");
}

on_toolkits!(no_edit_leaves_a_stale_kernel, quick: [V13_0], full: [V13_5]);

#[test]
fn kernels_that_move_keep_their_code_and_get_their_new_lines() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    let call = incremental(&sandbox, "-cubin -arch=sm_90 -lineinfo k.cu");
    for (added, remark) in [
        ("", "no earlier"),
        ("x[1]++;\n", "1 of 3 kernels: `upper"),
        ("x[1]++;\n\n", "1 of 3"),
    ] {
        let source = format!(
            "__global__ void upper(int* x) {{\n{added}*x = 1; }}\n\
             __device__ int helper(int a) {{\nreturn __shfl_sync(~0u, a, 0);\n}}\n\
             __global__ void lower(int* x) {{\natomicAdd(x, helper(*x));\n}}\n\
             __global__ void empty() {{}}\n"
        );
        sandbox.write("k.cu", source);
        check(&sandbox, &call.clone().env("GPUMAKE_VERIFY", "1"), added);
        assert!(remarks(&sandbox).contains(remark), "{}", remarks(&sandbox));
    }
}

#[test]
fn a_recompiled_kernel_keeps_its_restricted_pointers_and_its_positions() {
    let sandbox = Sandbox::new();
    let call = incremental(&sandbox, "-ptx -lineinfo k.cu");
    let body = "{ S s; const float* __restrict__ a = p.a; float* __restrict__ b = p.b; b[0] = a[0]; b[1] = a[1];";
    for (plain, instance) in [(1, 1), (2, 1), (2, 2)] {
        let source = format!(
            "struct P {{ const float* a; float* b; }};\n\
             struct S {{ __device__ S() {{}} __device__ ~S() {{}} }};\n\
             __global__ void plain(P p) {body} b[2] = {plain}; }}\n\
             template <int N> __global__ void generic(P p) {body} b[2] = N; }}\n\
             template __global__ void generic<0>(P);\ntemplate __global__ void generic<{instance}>(P);\n"
        );
        sandbox.write("k.cu", source);
        let lines = || {
            let ptx = sandbox.read_text("k.ptx");
            let chosen = ptx
                .lines()
                .filter(|it| it.contains("ld.global") || it.contains(".loc\t"));
            Vec::from_iter(chosen.map(|it| it.split(", function_name").next().unwrap().to_owned()))
        };
        call.run();
        assert_eq!(remarks(&sandbox).contains("recompiled 1 of 3"), plain == 2);
        let ours = lines();
        call.plain();
        // An instance that is compiled alone starts at its opening brace, and not at its name.
        let at_name = ours.iter().map(|line| line.replace("1 4 62", "1 4 47"));
        assert_eq!(Vec::from_iter(at_name), lines());
        assert!(ours.iter().any(|line| line.contains("ld.global.nc")));
    }
}

#[test]
fn warnings_come_once_and_errors_are_nvccs() {
    let sandbox = Sandbox::new();
    let call = incremental(&sandbox, "-cubin -arch=sm_90 k.cu");
    for (value, is_split) in [
        ("1", false),
        ("2", true),
        ("undeclared", false),
        ("3", true),
    ] {
        let source = format!(
            "static __device__ int used_once() {{ return 1; }}\n\
             __global__ void a(int* x) {{ int unused; *x = used_once(); }}\n\
             __global__ void b(int* x) {{ *x = {value}; }}\n"
        );
        sandbox.write("k.cu", source);
        check(&sandbox, &call, value);
        assert_eq!(
            remarks(&sandbox).contains("recompiled 1 of 2"),
            is_split,
            "{value}"
        );
    }
}

#[test]
fn what_cannot_be_split_safely_is_compiled_whole_and_explained() {
    let pointer = "__shared__ int bias; __device__ int f(int a) { return a + bias; }\n\
                   __device__ int (*pointer)(int) = f;";
    for (flags, above, value, reason) in [
        (
            "",
            "__device__ int& n() { static int n; return n; }",
            "n()++",
            "the variable `n()::n`",
        ),
        (
            "",
            pointer,
            "(bias = x[3], pointer(*x))",
            "takes the address",
        ),
        ("", "", "atomicAdd(&local, 1)", "messages"),
        (
            "",
            "constexpr int N = 16; __device__ __attribute__((assume_aligned(N))) int* p(int* a) { return a; }",
            "*p(x)",
            "`assume_aligned` takes an expression",
        ),
        (
            "",
            "extern \"C\" { __device__ int g; }\n__device__ int get() { int v; asm(\"ld.global.u32 %0, [g];\" : \"=r\"(v)); return v; }",
            "get()",
            "which kernels use `g`",
        ),
        ("-G", "", "1", "-G"),
        ("-rdc=true", "", "1", "relocatable"),
        ("-std=c++14", "", "1", "C++14"),
    ] {
        let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
        let call = incremental(&sandbox, &format!("-cubin -arch=sm_90 k.cu {flags}"));
        for edit in [1, 2] {
            let kernel = |name, added| {
                format!(
                    "__global__ void {name}(int* x) {{ int local = x[1]; *x = {value} + {added}; x[2] = local; }}\n"
                )
            };
            sandbox.write(
                "k.cu",
                format!("{above}\n{}{}", kernel("a", edit), kernel("b", 0)),
            );
            check(&sandbox, &call, reason);
        }
        assert!(
            remarks(&sandbox).contains(reason),
            "{reason}: {}",
            remarks(&sandbox)
        );
    }
}

#[test]
fn changed_kernels_compile_side_by_side_within_the_budget() {
    for (cores, parts) in [("1", 1), ("3", 3)] {
        let sandbox = Sandbox::new();
        let slow =
            r#"case "$*" in *syntax-only* | *skeleton* | *part-*) ;; *.ii*) sleep 20 ;; esac"#;
        let call = incremental(&sandbox, "-ptx k.cu")
            .after("cicc", slow)
            .env("GPUMAKE_JOBS", cores);
        let counts = [1, 2].map(|value| {
            let kernel = |n| format!("__global__ void k{n}(int* x) {{ x[{n}] = {value}; }}\n");
            sandbox.write("k.cu", String::from_iter((0..6).map(kernel)));
            call.run()
        });
        assert_eq!(counts[1].ran("cicc"), parts);
        assert_eq!(sandbox.read_text("k.ptx").matches(".entry").count(), 6);
    }
}

#[test]
fn a_build_that_is_not_incremental_gets_nvccs_own_bytes() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    for letters in ["", "f"] {
        write(&sandbox, letters);
        incremental(&sandbox, "-ptx k.cu").run();
    }
    assert!(remarks(&sandbox).contains("recompiled"));
    assert_eq!(nvcc(&sandbox, "-ptx k.cu").check(&["k.ptx"]).ran("cicc"), 1);
}
