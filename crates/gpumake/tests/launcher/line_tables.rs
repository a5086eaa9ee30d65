//! With `-lineinfo`, lines that move are renumbered in the PTX, and the optimiser does not run.

use crate::harness::nvcc;
use crate::support::{Cuda, Sandbox};

const HEADER: &str =
    "1\n__device__ __forceinline__ float twice(float a) {\n2\n  return a * 2;\n}\n";
const SOURCE: &str = "#include \"twice.h\"\n3\n\
    __global__ void k(float* x, int n) {\n\
    \x20 for (int i = 0; i < n; i++) {\n4\n\
    \x20   x[i] = n > 9 ? twice(x[i]) : twice(x[0]);5 x[n] = i;\n\
    \x20 }6\n}\n7\nvoid exported() {}\n";

/// Writes the files with `text` in the place of one marker, and nothing in that of the others.
fn write(sandbox: &Sandbox, marker: char, text: &str) {
    for (name, template) in [("twice.h", HEADER), ("k.cu", SOURCE)] {
        let fill = |line: &str| {
            let is_marker = |at: usize| at == 0 || line[..at].ends_with([';', '}']);
            let filled = line.char_indices().map(|(at, character)| match character {
                '1'..='7' if is_marker(at) && character == marker => text.to_owned(),
                '1'..='7' if is_marker(at) => String::new(),
                _ => character.to_string(),
            });
            String::from_iter(filled)
        };
        sandbox.write(
            name,
            String::from_iter(template.split_inclusive('\n').map(fill)),
        );
    }
}

fn moved_lines_give_nvccs_line_tables(cuda: Cuda) {
    let sandbox = Sandbox::with(cuda);
    let call = nvcc(&sandbox, "-ptx -lineinfo -arch=sm_90 k.cu").env("GPUMAKE_CUTOFF", "always");
    write(&sandbox, '1', "");
    call.run();
    let has_ir = cuda >= Cuda::V13_0;
    for (marker, text, is_cut_off) in [
        ('1', "// Above all.\n\n", true),
        ('2', "// In an inlined function.\n", true),
        ('4', &"\n".repeat(20), true),
        ('3', "#line 500\n", true),
        (
            '3',
            "struct Host {\nint a;\n};\nstatic int host() {\nreturn 1;\n}\n",
            has_ir,
        ),
        ('3', "#line 7 \"other.cu\"\n", false),
        // Two statements that were on one line, and a column that moves.
        ('5', "\n", false),
        ('5', "\n#line 6\n", false),
    ] {
        write(&sandbox, marker, text);
        let counts = call.check(&["k.ptx"]);
        assert_eq!(
            counts.stage("cicc", "cut_off"),
            u64::from(is_cut_off),
            "{text}"
        );
    }
}

on_toolkits!(moved_lines_give_nvccs_line_tables, quick: [V13_0], full: [V12_6, V12_8, V12_9, V13_1, V13_2, V13_3, V13_4, V13_5]);

#[test]
fn a_comment_gives_nvccs_object_without_the_optimiser_or_a_proof() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    let call = nvcc(&sandbox, "-c -lineinfo -arch=sm_90 k.cu").env("GPUMAKE_CUTOFF", "always");
    // The toolkit's own headers are in the line tables too.
    let source = "__global__ void k(int* x) {\n  atomicAdd(x, __shfl_sync(~0u, *x, 0));\n}\n";
    sandbox.write("k.cu", source);
    call.run();
    sandbox.write("k.cu", format!("// A comment.\n{source}"));
    let counts = call.check(&["k.o"]);
    assert_eq!(
        (counts.device_runs(), counts.ran("fingerprint")),
        ((0, 1), 0)
    );
}

#[test]
fn the_users_own_line_directives_are_not_renumbered() {
    let sandbox = Sandbox::new();
    let call = nvcc(&sandbox, "-ptx -lineinfo k.cu");
    let source = "__global__ void k(int* x) {\nasm(\".loc 1 2 0\");\n*x = 1;\n}\n";
    for above in ["", "\n"] {
        sandbox.write("k.cu", format!("{above}{source}"));
        assert_eq!(call.check(&["k.ptx"]).ran("cicc"), 1);
    }
}
