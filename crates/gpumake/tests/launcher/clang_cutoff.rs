//! clang's optimiser runs only if an edit has changed the GPU's code, or could change its messages.

use crate::harness::{Call, Counts, clang, lean_clang, text};
use crate::support::Sandbox;
use crate::support::clang::Clang;

/// Has the front end run first, since a small kernel is optimised before its run can be stopped.
fn eager(call: Call<'_>) -> Call<'_> {
    call.env("GPUMAKE_CUTOFF", "always")
}

/// How many passes were cut off, and how many optimised.
fn passes(counts: &Counts) -> (u64, u64) {
    (counts.stage("device", "cut_off"), counts.ran("device"))
}

on_clangs!(the_object_is_clangs_own_cold_on_a_hit_and_after_a_cut_off);
fn the_object_is_clangs_own_cold_on_a_hit_and_after_a_cut_off(which: Clang) {
    let sandbox = Sandbox::new();
    let header = if which.is_hip() {
        "#include <hip/hip_runtime.h>"
    } else {
        ""
    };
    // An output that is IR holds the position of any assembly.
    let assembly = if which == Clang::Hip22NewDriver {
        ""
    } else {
        "asm(\"\");"
    };
    let write = |host: &str, factor| {
        // The library's `tanhf` has multiplications that only the whole compile fuses.
        let kernel = format!(
            "__global__ void k(float* x) {{ x[threadIdx.x] = tanhf(*x) * {factor}; {assembly} }}"
        );
        let launch = "void launch(float* x) { k<<<1, Host().threads>>>(x); }";
        sandbox.write(
            "k.cu",
            format!("{header}\nstruct Host {{\n{host}\n}};\n{kernel}\n{launch}\n"),
        );
    };
    let call = eager(clang(&sandbox, which, "-cuid=unit -O3 -MD -c k.cu"));
    let files = &["k.o", "k.d"];
    write("int threads = 32;", 2);
    assert_eq!(passes(&call.check(files)), (0, 2));
    let made = files.map(|file| sandbox.read(file));
    call.run().assert_hit();
    assert!(files.map(|file| sandbox.read(file)) == made);

    write("int added = 1;\nint threads = 64;", 2);
    let counts = call.check(files);
    assert_eq!(passes(&counts), (2, 0));
    assert_eq!(
        ["lld", "ptxas", "linker wrapper", "host"].map(|it| counts.ran(it)),
        [0, 0, 0, 1]
    );
}

on_clangs!(
    whatever_the_optimiser_reads_is_noticed,
    [Hip15, Hip22, Cuda22]
);
fn whatever_the_optimiser_reads_is_noticed(which: Clang) {
    let sandbox = Sandbox::new();
    for (options, top, attribute, body, cut_off) in [
        ("", "", "", "*x + 1", 0),
        ("", "\nint host;", "", "*x + 1", 2),
        ("", "", "", "*x + 2", 0),
        (
            "",
            "",
            "__attribute__((launch_bounds(64), amdgpu_waves_per_eu(2)))",
            "*x + 2",
            0,
        ),
        ("", "", "", "__builtin_LINE()", 0),
        ("", "\n", "", "__builtin_LINE()", 0),
        ("-mllvm -unroll-threshold=1", "", "", "*x + 1", 0),
        ("-fgpu-rdc", "", "", "*x + 1", 0),
        ("-fgpu-rdc", "\nint host;", "", "*x + 1", 2),
        ("-fgpu-rdc -O3", "", "", "({ asm(\"\"); 1; })", 0),
        (
            "-fgpu-rdc -O3",
            "int host;",
            "",
            "({ asm(\"\"); 1; })",
            if which.is_hip() { 0 } else { 2 },
        ),
        ("-gline-tables-only", "", "", "*x + 1", 0),
        ("-gline-tables-only", "\n", "", "*x + 1", 0),
    ] {
        sandbox.write(
            "k.cu",
            format!("{top}\n__global__ {attribute} void k(int* x) {{ *x = {body}; }}\n"),
        );
        let call = eager(lean_clang(
            &sandbox,
            which,
            &format!("-O2 {options} -c k.cu"),
        ));
        let counts = call.check(&["k.o"]);
        assert_eq!(
            passes(&counts),
            (cut_off, 2 - cut_off),
            "{options} {top} {attribute} {body}"
        );
    }
}

#[test]
fn the_front_ends_warnings_get_their_new_lines() {
    let sandbox = Sandbox::new();
    let call = eager(lean_clang(&sandbox, Clang::Hip22, "-O2 -Wall -c k.cu"));
    for (top, cut_off) in [("", 0), ("\n\nint host;", 2)] {
        sandbox.write(
            "k.cu",
            format!("{top}\n__global__ void k(int* x) {{ int unused; *x = 1; }}\n"),
        );
        assert_eq!(passes(&call.check(&["k.o"])).0, cut_off);
    }
}

on_clangs!(the_optimisers_warnings_are_never_lost, [Hip15, Hip22]);
fn the_optimisers_warnings_are_never_lost(which: Clang) {
    let sandbox = Sandbox::new();
    let call = eager(lean_clang(&sandbox, which, "-O2 -c k.cu"));
    let kernel = "__global__ void k(int* x, int n) {\n#pragma clang loop vectorize(enable)\n\
                  for (int i = 0; i < n; i++) x[i] = x[x[i]];\n}\n";
    let ignored =
        "#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Wpass-failed\"\n";
    let restored = "#pragma clang diagnostic pop\n";
    for (source, warns, cut_off) in [
        (format!("{ignored}{kernel}{restored}"), false, 0),
        (
            format!("int host;\n{ignored}{kernel}{restored}int more;\n"),
            false,
            2,
        ),
        (format!("{ignored}{restored}{kernel}"), true, 0),
        (format!("int host;\n{ignored}{restored}{kernel}"), true, 0),
    ] {
        sandbox.write("k.cu", &source);
        assert_eq!(passes(&call.check(&["k.o"])).0, cut_off, "{source}");
        assert_eq!(
            text(&call.launch().0.stderr).contains("loop not vectorized"),
            warns
        );
    }
}

on_clangs!(a_comment_moves_the_assembly_in_ir, [Hip15, Hip22]);
fn a_comment_moves_the_assembly_in_ir(which: Clang) {
    let sandbox = Sandbox::new();
    for comment in ["Short.", "A little longer."] {
        let source = format!("// {comment}\n__global__ void k() {{ asm(\"\"); }}\n");
        sandbox.write("k.cu", source);
        lean_clang(&sandbox, which, "-O1 -fgpu-rdc -c k.cu").check(&["k.o"]);
    }
}

#[test]
fn a_warning_on_assembly_shows_once_its_header_is_the_users() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "include/f.h",
        "__device__ inline void f() { asm volatile(\"s_nop 0\" ::: \"m0\"); }\n",
    );
    sandbox.write("k.cu", "#include <f.h>\n__global__ void k() { f(); }\n");
    for (option, verdict) in [("-isystem", "built"), ("-I", "failed")] {
        let call = lean_clang(
            &sandbox,
            Clang::Hip22,
            &format!("-O2 -Werror {option} include -c k.cu"),
        );
        assert_eq!(eager(call).check(&["k.o"]).calls(verdict), 1);
    }
}

#[test]
fn by_default_the_compile_itself_is_stopped_and_no_front_end_runs_apart() {
    let sandbox = Sandbox::new();
    let options = "-O3 -Wall --no-offload-arch=gfx1100 -c k.cu";
    let call = lean_clang(&sandbox, Clang::Hip22, options);
    // Its optimiser takes seconds, and its front end no time.
    let kernel = "__global__ void k(volatile float* x) {\n#pragma unroll\n\
                  for (int i = 0; i < 800; i++) x[i] = x[i + 1] / x[i + 2];\n}";
    for (host, expected, front_ends) in [
        ("", (0, 1), 0),
        ("int host;", (1, 0), 1),
        // The front end then runs to its end, for the count of its warnings.
        ("void host() { int unused; }", (1, 0), 2),
    ] {
        sandbox.write("k.cu", format!("{host}\n{kernel}\n"));
        let counts = call.check(&["k.o"]);
        assert_eq!(
            (passes(&counts), counts.ran("front end")),
            (expected, front_ends)
        );
    }
}

#[test]
fn verification_runs_the_optimiser_again_and_off_never_skips_it() {
    let sandbox = Sandbox::new();
    let call = eager(lean_clang(&sandbox, Clang::Cuda22, "-O2 -c k.cu"));
    for (host, name, value) in [
        (1, "GPUMAKE_VERIFY", "0"),
        (2, "GPUMAKE_VERIFY", "1"),
        (3, "GPUMAKE_CUTOFF", "off"),
    ] {
        sandbox.write(
            "k.cu",
            format!("int host = {host};\n__global__ void k(int* x) {{ *x = 1; }}\n"),
        );
        assert_eq!(
            call.clone().env(name, value).check(&["k.o"]).ran("device"),
            2
        );
    }
}
