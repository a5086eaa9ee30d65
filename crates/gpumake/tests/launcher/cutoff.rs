//! An edit that leaves the device code alone skips the optimiser; any other edit does not.

use std::collections::BTreeSet;

use crate::harness::{KERNEL, TWO_ARCHS, nvcc, shorten_prelude, text};
use crate::support::{Cuda, Sandbox};

/// A source with `@` where it is edited, the text there before and after, and whether the
/// device code stays the same.
pub(crate) type Edit = (&'static str, &'static str, &'static str, bool);

#[rustfmt::skip]
pub(crate) const EDITS: &[Edit] = &[
    ("KERNEL { *x = 1; }\nint host() { return @; }", "1", "2", true),
    ("@KERNEL { float t = x[1]; *x = t; }", "", "// A comment.\n\n", true),
    ("@KERNEL { float t = x[1]; *x = t; }", "", "static __device__ inline int u(int a) { int b = a; return b; }\n", true),
    ("@KERNEL { float t = x[1]; *x = t; }", "", "template <class T> __device__ T u(T a) { return a + 1; }\n", true),
    ("@template <class... A> __device__ float f(A... a) { return (a + ...); } KERNEL { *x = f(x[1], n); }", "", "\n\n", true),
    ("struct H { int a; @ }; int host(H h) { return h.a; }\nKERNEL { *x = 1; }", "", "int b;", true),
    ("enum E { A, B @ };\ntemplate <E e> __device__ int f() { return e; } KERNEL { *x = f<B>() + (n == A); }", "", ", C", true),
    ("@CALLER KERNEL { call([&] { *x = n; }); }", "", "int added(int a) {\nreturn [a] {\nreturn a; }();\n}\n", true),
    ("struct H { int a; @ };\nconstexpr int get(H* h) { return h[1].a; } int host(H* h) { return get(h); }\nKERNEL { *x = 1; }", "", "int b;", true),
    // What the C fingerprint is blind to.
    ("enum class E : int { @ A, B }; KERNEL { *x = E(n) == E::B; }", "", "Z,", false),
    ("enum class E : char { A = @, B }; __device__ E e = E::B; KERNEL { *x = int(e); }", "','", "-4", false),
    ("@enum class E : int { A = __builtin_LINE() }; KERNEL { *x = E(n) == E::A; }", "", "\n", false),
    ("enum E { A @ }; __global__ void k(E* x) { x[1] = A; }", "", ", B = 1L << 40", false),
    ("#pragma pack(@)\nstruct S { char a; int b; }; __global__ void k(S* x) { x[1] = x[0]; }", "1", "2", false),
    ("__maxnreg__(8 * sizeof(R\"(ab\n@c)\")) KERNEL { *x = 1; }", "", " ", false),
    ("__maxnreg__(@) KERNEL { *x = 1; }", "32", "64", false),
    ("__cluster_dims__(@) KERNEL { *x = 1; }", "2", "4", false),
    ("struct S { int a[8]; }; __global__ void k(const @ S s, long* x) { *x = s.a[x[1]] + (long)&s; }", "", "__grid_constant__", false),
    ("#include <cuda_runtime.h>\nKERNEL { if (n > 0) [[@]] { *x = sinf(x[3]); } else { x[1] = x[2] / x[4]; } }", "likely", "unlikely", false),
    // What the IR fingerprint is blind to.
    ("@KERNEL { *x = __builtin_LINE(); }", "", "\n", false),
    // What only the two together would miss.
    ("@__maxnreg__(32 + 8 * __builtin_LINE()) KERNEL { *x = 1; }", "", "\n", false),
    ("ASKER@__maxnreg__(32 + line()) KERNEL { *x = 1; }", "", "\n", false),
    ("ASKER@__attribute__((noinline, maxnreg(32 + line()))) KERNEL { *x = 1; }", "", "\n", false),
    ("ASKER@__launch_bounds__(128, 1, line()) KERNEL { *x = 1; }", "", "\n", false),
    ("@ KERNEL { *x = 1; }", "__launch_bounds__(128, 1, 1)", "ASKER__launch_bounds__(128, 1, line())", false),
    ("ASKER@__global__ void k(int (*f)()) {\n#pragma nv_abi preserve_n_data(line())\nf(); }", "", "\n", false),
    ("ASKER@__launch_bounds__(128, 1, line() > 2 ? 2 : 0) KERNEL { *x = 1; }", "", "\n", false),
    // A header that asks costs nothing by itself.
    ("ASKER@__launch_bounds__(128, 1) KERNEL { *x = 1; }", "", "\n", true),
    // `assert` asks, since glibc 2.38.
    ("ASSERT KERNEL { assert(n); *x = 1; }\nint host() { return @; }", "1", "2", true),
    ("ASSERT @KERNEL { assert(n); *x = 1; }", "", "\n", false),
    // Code that seems dead.
    ("KERNEL { if (n) goto in; if (0) { in: *x = @; } }", "1", "2", false),
    ("KERNEL { if (n) goto in; if (0) { do { *x += @; in: n--; } while (n); } }", "1", "2", false),
    ("KERNEL { switch (n) { case 0: if (0) { case 1: *x = @; } } }", "1", "2", false),
    ("KERNEL { if (0) { *x = 5; } else { *x = @; } }", "1", "2", false),
    ("KERNEL { if (0) *x = 5; { x[1] = @; } }", "1", "2", false),
    ("KERNEL { if (0) { if (n) { *x = 5; } } x[1] = @; }", "1", "2", false),
    // Attributes and qualifiers.
    ("__launch_bounds__(@) KERNEL { *x = 1; }", "128", "256", false),
    ("__launch_bounds__(128, @) KERNEL { *x = 1; }", "1", "2", false),
    ("__device__ @ float f(float a) { return a * 3; } KERNEL { *x = f(x[1]); }", "", "__noinline__", false),
    ("__global__ void k(float* @ x, const float* @ y) { x[0] = *y; x[1] = *y; }", "", "__restrict__", false),
    ("KERNEL {\n#pragma unroll @\nfor (int i = 0; i < n; i++) x[i] += 1; }", "2", "8", false),
    ("__device__ @ int g; KERNEL { *x = g; }", "", "__managed__", false),
    ("#include <cuda_runtime.h>\n@ KERNEL { *x = 1; } void host() { k<<<1, 1>>>(0, 0); }", "", "static", false),
    ("KERNEL { __builtin_assume(n > @); *x = n / 4; }", "0", "-9", false),
    // Constants.
    ("KERNEL { constexpr float v = __builtin_bit_cast(float, @); *x = v; }", "0x7fc00000", "0x7fffffff", false),
    ("KERNEL { constexpr float v = @__builtin_nanf(\"\"); *x = v; }", "", "-", false),
    ("KERNEL { constexpr float v = @__builtin_huge_valf(); *x = v; }", "", "-", false),
    ("KERNEL { *x = @f; }", "1.00000012", "1.00000024", false),
    ("__global__ void k(double* x) { *x = 0x1.000000000000@p0; }", "1", "2", false),
    ("KERNEL { *x = @0.0f; }", "", "-", false),
    ("__constant__ float c[2] = {1, @}; KERNEL { *x = c[n]; }", "2", "3", false),
    ("#include <cuda_runtime.h>\n#include <cassert>\n@KERNEL { assert(n); }", "", "\n", false),
    ("#include <cuda_runtime.h>\n#include <cstdio>\nKERNEL { printf(R\"(a\n@b)\"); }", "# 1\n", "# 2\n", false),
    ("#include <cuda_runtime.h>\n#include <cstdio>\nKERNEL { printf(\"__T@\"); }", "1", "2", false),
    // Layouts.
    ("struct S { int __0, __1; }; __global__ void k(int* x, S s) { *x = s.__@; }", "0", "1", false),
    ("struct S { int __T1, __T2; }; struct R { int __T2, __T1; }; __global__ void k(S* s, R r) { s->__T@ = r.__T1; }", "1", "2", false),
    ("struct alignas(@) S { float a, b, c, d; }; __global__ void k(S* x) { x[0] = x[1]; }", "4", "16", false),
    ("struct S { int a : @, b : 5; }; __global__ void k(S* x) { x->b = 1; }", "3", "4", false),
    ("enum class E : @ { A = 1 }; __global__ void k(E* x) { x[1] = E::A; }", "char", "short", false),
    // Assembly.
    ("KERNEL { asm volatile(\"membar.@;\"); }", "gl", "cta", false),
    ("KERNEL { int a; asm @ (\"mov.u32 %0, %%clock;\" : \"=r\"(a)); }", "", "volatile", false),
];

/// A system header with a function that gives its caller's line.
const ASKER: &str = "# 1 \"s.h\" 1 3\n\
    __host__ __device__ constexpr int line(int n = __builtin_LINE()) { return n; }\n\
    # 2 \"k.cu\" 2\n";

const ASSERT: &str = "# 1 \"a.h\" 1 3\n\
    __device__ void fail(const char*, unsigned n) { asm volatile(\"// %0\" :: \"r\"(n)); }\n\
    #undef assert\n\
    #define assert(e) ((e) ? void (0) : fail (__builtin_FILE (), __builtin_LINE ()))\n\
    # 2 \"k.cu\" 2\n";

/// A template that a lambda is given to, whose name in the IR then holds the lambda's physical line.
const CALLER: &str = "template <class F> __device__ void call(const F& f) { f(); }\n";

/// The source of a row of [`EDITS`], with `part` in the place of its `@`.
pub(crate) fn edited(source: &str, part: &str, row: usize) -> String {
    let source = source
        .replace("KERNEL", "__global__ void k(float* x, int n)")
        .replace('@', part)
        .replace("ASKER", ASKER)
        .replace("ASSERT ", ASSERT)
        .replace("CALLER ", CALLER);
    // The rows share a cache, and the variable keeps each from reusing another's code.
    format!("{source}\nvoid exported() {{}}\n__device__ int row_{row};\n")
}

fn check_edits(cuda: Cuda, flags: &str, edits: &[Edit]) {
    let is_known = |(source, ..): &&Edit| cuda >= Cuda::V13_0 || !source.contains("nv_abi");
    let sandbox = Sandbox::with(cuda);
    shorten_prelude(&sandbox);
    for (row, (source, before, after, is_same)) in edits.iter().filter(is_known).enumerate() {
        let call = nvcc(
            &sandbox,
            &format!("-ptx -arch=sm_90 -std=c++20 -w --expt-relaxed-constexpr k.cu {flags}"),
        );
        let text = |part| edited(source, part, row);
        sandbox.write("k.cu", text(before));
        call.run();
        sandbox.write("k.cu", text(after));
        let counts = call.env("GPUMAKE_CUTOFF", "always").check(&["k.ptx"]);
        let runs = (counts.stage("cicc", "cut_off"), counts.ran("cicc"));
        // CUDA 12 has no IR fingerprint, so it only sees that a text is the same but for its layout.
        let is_layout = after
            .lines()
            .all(|line| line.is_empty() || line.starts_with("//"));
        let is_cut_off = *is_same && (cuda >= Cuda::V13_0 || is_layout);
        assert_eq!(
            runs,
            if is_cut_off { (1, 0) } else { (0, 1) },
            "{cuda:?}: {source}"
        );
    }
}

fn each_edit_gives_a_cold_builds_code(cuda: Cuda) {
    check_edits(cuda, "", EDITS);
}

on_toolkits!(each_edit_gives_a_cold_builds_code, quick: [V13_0], full: [V13_5]);

/// The rows of [`EDITS`] that test what the fingerprints are blind to.
const BLIND_SPOTS: &[Edit] = EDITS.split_at(25).0;

fn the_fingerprints_cover_each_other(cuda: Cuda) {
    check_edits(cuda, "", BLIND_SPOTS);
}

fn they_do_so_with_line_tables_too(cuda: Cuda) {
    check_edits(cuda, "-lineinfo", BLIND_SPOTS);
}

on_toolkits!(they_do_so_with_line_tables_too, quick: [], full: [V12_6, V13_0, V13_5]);

on_toolkits!(the_fingerprints_cover_each_other, quick: [], full: [V12_6, V12_8, V12_9, V13_1, V13_2, V13_3, V13_4]);

#[test]
fn the_optimiser_always_runs_on_a_release_that_is_not_tested() {
    let sandbox = Sandbox::new();
    shorten_prelude(&sandbox);
    let later = r#""$0" "$@" 2>&1 | sed s/VER_MINOR__=0/VER_MINOR__=99/ >&2"#;
    let call = nvcc(&sandbox, "-ptx k.cu").instead_of("nvcc", later);
    for above in ["", "// A comment.\n"] {
        sandbox.write("k.cu", format!("{above}{KERNEL}"));
        assert_eq!(call.run().ran("cicc"), 1);
    }
}

#[test]
fn a_host_edit_runs_neither_the_optimiser_nor_ptxas() {
    let sandbox = Sandbox::new();
    let call = nvcc(&sandbox, &format!("-c k.cu {TWO_ARCHS}")).env("GPUMAKE_CUTOFF", "always");
    let source = "__global__ void k(int* x) { int unused; *x = 1; }\n";
    sandbox.write("k.cu", format!("{source}int host() {{ return 1; }}\n"));
    call.run();
    // The warning must move with the kernel.
    sandbox.write("k.cu", format!("\n\n{source}int host() {{ return 2; }}\n"));
    let counts = call.check(&["k.o"]);
    assert_eq!(counts.device_runs(), (0, 0));
    assert_eq!(counts.stage("cicc", "cut_off"), 2);
    assert_eq!((counts.ran("front end"), counts.ran("host")), (2, 1));
}

#[test]
fn the_host_compile_waits_for_the_front_end_alone() {
    let sandbox = Sandbox::new();
    let call = nvcc(&sandbox, "-c k.cu").env("GPUMAKE_CUTOFF", "always");
    sandbox.write("k.cu", KERNEL);
    call.run();
    // cicc finds this error only after its front end.
    let refused = "#pragma nv_diag_error 20011\nint host();\n\
        template <class T> __host__ __device__ int both(T) { return host(); }\n\
        __global__ void other(int* x) { *x = both(1); }";
    sandbox.write("k.cu", format!("{KERNEL}{refused}\n"));
    let counts = call.check(&["k.o"]);
    assert!(!call.plain().status.success());
    assert_eq!((counts.stage("cicc", "failed"), counts.ran("host")), (1, 1));
}

#[test]
fn a_host_compile_that_starts_early_gives_nvccs_object_and_messages() {
    let sandbox = Sandbox::new();
    let line = format!("-c k.cu {TWO_ARCHS} -Xcompiler -Wall,-Werror=return-type");
    let call = nvcc(&sandbox, &line).env("GPUMAKE_CUTOFF", "always");
    let private = "namespace { __global__ void p(int) {} }\nstatic auto* used = p;\n";
    for host in [
        "int host() { return 1; }",
        "int host() { int a = 0; return a < 1u ? a = 1, 2 : 3; }",
        "int host() { }",
        "int host() { return 1; } __global__ void added(float*) {}",
    ] {
        // A new first symbol changes the module id, so that the early stub is of no use.
        for first in ["", "void first() {}\n"] {
            sandbox.write("k.cu", format!("{first}{KERNEL}{private}{host}\n"));
            let counts = call.check(&["k.o"]);
            let runs = counts.ran("host") + counts.stage("host", "failed");
            assert_eq!(runs, 1, "{first}{host}");
        }
    }
}

#[test]
fn the_stub_has_nvccs_name_whatever_the_source_is_called() {
    let sandbox = Sandbox::new();
    for name in ["é", "+written+k"] {
        let source = format!("{name}.cu");
        sandbox.write(&source, KERNEL);
        nvcc(&sandbox, &format!("-c -g -o k.o {source}")).run();
        let object = sandbox.read("k.o");
        let strings = text(&object);
        let stubs = strings
            .split(['\0', '/'])
            .filter(|string| string.ends_with(".stub.c"));
        assert_eq!(
            BTreeSet::from_iter(stubs),
            [&*format!("{name}.cudafe1.stub.c")].into()
        );
    }
}

fn a_comment_needs_no_setting_and_reuses_the_host_compile(cuda: Cuda) {
    let sandbox = Sandbox::with_all_headers(cuda);
    let call = nvcc(&sandbox, "-c k.cu -arch=sm_90");
    sandbox.write("k.cu", KERNEL);
    call.run();
    sandbox.write("k.cu", format!("// A comment.\n{KERNEL}"));
    let counts = call.check(&["k.o"]);
    assert_eq!(counts.device_runs(), (0, 0));
    assert_eq!((counts.ran("fingerprint"), counts.ran("host")), (0, 0));
}

on_toolkits!(a_comment_needs_no_setting_and_reuses_the_host_compile, quick: [V13_0], full: [V12_6]);

#[test]
fn a_kernel_edit_reuses_the_host_compile() {
    for (flags, host) in [
        ("", ""),
        ("-g", "int host() { return 1; }"),
        ("", "struct Error { int source_location; };"),
        (
            "",
            "template <class T> auto text() { return R\"(\n#if 0\n)\"; }",
        ),
        (
            "",
            "int line(int n = __builtin_LINE()) { return n; }\nint host() { return line(); }",
        ),
    ] {
        let sandbox = Sandbox::new();
        let call = nvcc(&sandbox, &format!("-c k.cu -arch=sm_90 {flags}"));
        sandbox.write("k.cu", format!("{KERNEL}{host}\n"));
        call.run();
        sandbox.write(
            "k.cu",
            format!("{}{host}\n", KERNEL.replace("2.0f", "3.0f")),
        );
        let counts = call.run();
        assert_eq!(
            (counts.device_runs(), counts.ran("host")),
            ((1, 1), 0),
            "{host}"
        );

        // A longer kernel moves the host code, which verification notices if the assembly is stale.
        sandbox.write(
            "k.cu",
            format!("{}{host}\n", KERNEL.replace("2.0f", "\n4.0f")),
        );
        call.env("GPUMAKE_VERIFY", "1").run().assert_built();
    }
}

fn without_the_cut_off_equal_ptx_still_skips_ptxas(cuda: Cuda) {
    // CUDA 12 cannot cut off this edit whatever the policy.
    let policy = if cuda < Cuda::V13_0 { "always" } else { "off" };
    let sandbox = Sandbox::with(cuda);
    let call = nvcc(&sandbox, "-cubin k.cu").env("GPUMAKE_CUTOFF", policy);
    sandbox.write("k.cu", format!("{KERNEL}int host() {{ return 1; }}\n"));
    call.run();
    sandbox.write("k.cu", format!("{KERNEL}int host() {{ return 2; }}\n"));
    assert_eq!(call.check(&["k.cubin"]).device_runs(), (1, 0));
}

on_toolkits!(without_the_cut_off_equal_ptx_still_skips_ptxas, quick: [V13_0], full: [V12_6]);

#[test]
fn with_debug_information_or_quoted_lines_moved_lines_are_a_change() {
    for flags in ["-G", "-lineinfo --source-in-ptx"] {
        let sandbox = Sandbox::new();
        let call = nvcc(&sandbox, &format!("-ptx k.cu {flags}")).env("GPUMAKE_CUTOFF", "always");
        for source in [
            KERNEL.to_owned(),
            format!("\n{KERNEL}"),
            format!("\n{} // Note.\n", KERNEL.trim()),
        ] {
            sandbox.write("k.cu", source);
            call.check(&["k.ptx"]).assert_built();
        }
    }
}

#[test]
fn binary_ir_is_cut_off_while_its_lines_stay() {
    for (mode, output) in [("-dc -dlto", "k.o"), ("-optix-ir", "k.optixir")] {
        let sandbox = Sandbox::new();
        let call =
            nvcc(&sandbox, &format!("{mode} -arch=sm_90 k.cu")).env("GPUMAKE_CUTOFF", "always");
        for (above, value, cut_off) in [("", 1, 0), ("", 2, 1), ("\n", 2, 0)] {
            sandbox.write(
                "k.cu",
                format!("{above}{KERNEL}int host() {{ return {value}; }}\n"),
            );
            assert_eq!(call.check(&[output]).stage("cicc", "cut_off"), cut_off);
        }
    }
}

#[test]
fn the_optimisers_warnings_are_never_replayed_with_old_lines() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    let source = "__global__ void k(int* x) { int a = 0; __iAtomicAdd(&a, 1); *x = a; }\n";
    let call = nvcc(&sandbox, "-ptx k.cu").env("GPUMAKE_CUTOFF", "always");
    sandbox.write("k.cu", source);
    assert!(text(&call.launch().0.stderr).contains("k.cu(1)"));
    sandbox.write("k.cu", format!("\n{source}"));
    assert_eq!(call.check(&["k.ptx"]).ran("cicc"), 1);
}

/// Replaces the text above a function that cicc warns about only after its front end.
#[track_caller]
fn assert_late_message_survives(cuda: Cuda, before: &str, after: &str) {
    let calls_host = "template <class T> __host__ __device__ int both(T) { return host(); }";
    let kernel = "__global__ void k(int* x) { *x = both(1); }";
    let sandbox = Sandbox::with(cuda);
    let call = nvcc(&sandbox, "-ptx k.cu").env("GPUMAKE_CUTOFF", "always");
    for above in [before, after] {
        sandbox.write(
            "k.cu",
            format!("int host();\n{above}{calls_host}\n{kernel}\n"),
        );
        call.check(&["k.ptx"]);
    }
    assert!(text(&call.plain().stderr).contains("calling a __host__"));
}

fn a_message_from_after_the_front_end_survives_a_comment(cuda: Cuda) {
    assert_late_message_survives(cuda, "", "// A comment.\n");
}

on_toolkits!(a_message_from_after_the_front_end_survives_a_comment, quick: [V13_0], full: [V12_6]);

#[test]
fn a_message_from_after_the_front_end_follows_declarations_and_pragmas() {
    let [quiet, fatal] = ["suppress", "error"].map(|how| format!("#pragma nv_diag_{how} 20011\n"));
    assert_late_message_survives(Cuda::V13_0, "", "int added;\n");
    assert_late_message_survives(Cuda::V13_0, &quiet, &fatal);
    assert_late_message_survives(Cuda::V13_4, "#pragma nv_exec_check_disable\n", "");
}

#[test]
fn a_header_that_is_the_systems_no_longer_gives_its_warnings() {
    let sandbox = Sandbox::new();
    let header =
        "int host();\ntemplate <class T> __host__ __device__ int both(T) { return host(); }\n";
    let source = "#include <both.h>\n__global__ void k(int* x) { *x = both(1); }\n";
    sandbox.write("include/both.h", header);
    sandbox.write("k.cu", source);
    let calls =
        ["-isystem", "-I"].map(|option| nvcc(&sandbox, &format!("-ptx k.cu {option} include")));
    let warned = calls.map(|call| {
        call.check(&["k.ptx"]);
        !call.plain().stderr.is_empty()
    });
    assert_eq!(warned, [false, true]);
}

#[test]
fn verification_reruns_every_reuse() {
    let sandbox = Sandbox::new();
    let call = nvcc(&sandbox, "-c -g k.cu").env("GPUMAKE_CUTOFF", "always");
    let source = "namespace { __global__ void k(int* x) { *x = 1; } }\nstatic auto* used = k;\n";
    sandbox.write("k.cu", source);
    call.run();
    let call = call.env("GPUMAKE_VERIFY", "1");
    assert_eq!(call.run().device_runs(), (1, 1));
    sandbox.write("k.cu", format!("\n{source}"));
    let counts = call.run();
    assert_eq!(
        (counts.stage("cicc", "cut_off"), counts.ran("cicc")),
        (1, 1)
    );
}
