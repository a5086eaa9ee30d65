//! Embedded files arrive in C and C++ byte for byte, aligned, and ending in a NUL.

use gpumake_toolchain::Dialect;
use gpumake_toolchain::embed::Arrays;

use crate::fixtures::{assert_mentions, run};
use crate::support::Sandbox;

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

/// Bytes of every value, more than a string literal may hold.
fn contents() -> Vec<u8> {
    (0..70_001_u32)
        .map(|index| (index * 7).to_le_bytes()[0])
        .collect()
}

/// Builds a program of a C and a C++ file that both use `kernels.h`, and gives its `kernels_exp`.
fn seen_by_a_program(sandbox: &Sandbox, further: &[&str]) -> Vec<u8> {
    let includes =
        "#include <math.h>\n#include <stdio.h>\n#include \"kernels.h\"\n#include \"kernels.h\"\n";
    let print =
        "int print(void) { return fwrite(kernels_exp, 1, kernels_exp_size + 1, stdout) == 0; }\n";
    let main = "extern \"C\" int print();\n\
                int main() { return (size_t)kernels_exp % 16 || kernels_no_bytes_size != 0 || exp(0) != 1 || print(); }\n";
    sandbox.write("print.c", [includes, print].concat());
    sandbox.write("main.cpp", [includes, main].concat());
    run(
        sandbox
            .command("gcc")
            .args(STRICT)
            .args(["-std=c89", "-c", "print.c"]),
        0,
    );
    let mut link = sandbox.command("clang++");
    run(
        link.args(STRICT)
            .args(["-Wl,--fatal-warnings", "main.cpp", "print.o"])
            .args(further),
        0,
    );
    sandbox
        .command(sandbox.path("a.out"))
        .assert()
        .success()
        .get_output()
        .stdout
        .clone()
}

#[test]
fn the_portable_header_holds_the_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("exp.ptx", contents());
    sandbox.write("no-bytes.cubin", "");
    run(
        &mut sandbox.gpumake(&["embed", "no-bytes.cubin", "exp.ptx", "-o", "kernels.h"]),
        0,
    );
    assert_eq!(
        seen_by_a_program(&sandbox, &[]),
        [contents(), vec![0]].concat()
    );
    assert!(!sandbox.read_text("kernels.h").contains('"'));
}

#[test]
fn an_exact_sizeof_leaves_out_the_nul_that_an_optimiser_still_finds() {
    let sandbox = Sandbox::new();
    sandbox.write("exp.ptx", contents());
    sandbox.write("no-bytes.cubin", "");
    sandbox.write("text.ptx", "abc");
    let files = ["no-bytes.cubin", "exp.ptx", "text.ptx"];
    let mut embed = sandbox.gpumake(&["embed", "--exact-sizeof", "-o", "kernels.h"]);
    run(embed.args(files), 0);
    assert_eq!(
        seen_by_a_program(&sandbox, &[]),
        [contents(), vec![0]].concat()
    );

    sandbox.write(
        "sizes.c",
        "#include <string.h>\n#include \"kernels.h\"\n\
         typedef char exact[sizeof kernels_exp == 70001 && sizeof kernels_text == 3 ? 1 : -1];\n\
         static const unsigned char *const table[] = {kernels_text};\n\
         int main(void) { return strlen((const char *)kernels_text) != 3 || kernels_text[0] != 'a' || table[0][3]; }\n",
    );
    for (compiler, language) in [
        ("gcc", "-xc"),
        ("clang", "-xc"),
        ("g++", "-xc++"),
        ("clang++", "-xc++"),
    ] {
        let mut compile = sandbox.command(compiler);
        run(compile.args(STRICT).args(["-O2", language, "sizes.c"]), 0);
        run(&mut sandbox.command(sandbox.path("a.out")), 0);
    }
}

#[test]
fn the_assembled_form_holds_the_same_bytes() {
    let sandbox = Sandbox::new();
    let files = ["no-bytes.cubin", "a \"odd\\ é\nfolder/exp.ptx"];
    sandbox.write(files[0], "");
    sandbox.write(files[1], contents());
    let arrays = Arrays::new("kernels_", &files).unwrap();
    sandbox.write("kernels.h", arrays.declarations("owner", Dialect::Gcc));
    sandbox.write(
        "data.s",
        arrays
            .iter()
            .map(|array| array.assembly("owner", array.file()))
            .collect::<String>(),
    );
    assert_eq!(
        seen_by_a_program(&sandbox, &["data.s"]),
        [contents(), vec![0]].concat()
    );
    run(
        sandbox
            .command("aarch64-linux-gnu-g++")
            .args(["-c", "data.s"]),
        0,
    );
}

#[test]
fn names_that_clash_or_cannot_be_used_are_refused() {
    let sandbox = Sandbox::new();
    let cases: [(&[&str], _); 7] = [
        (
            &["a/k.ptx", "b/k.cubin"],
            "a/k.ptx and b/k.cubin would both define `out_k`",
        ),
        (&["a-b.ptx", "a_b.ptx"], "would both define `out_a_b`"),
        (&["k.ptx", "k_size.ptx"], "would both define `out_k_size`"),
        (
            &["exp.ptx", "--prefix="],
            "`exp`, which is a function of C's library",
        ),
        (&["int.ptx", "--prefix="], "`int`, which C or C++ reserves"),
        (
            &["2d.ptx", "--prefix="],
            "`2d`, which does not start with a letter",
        ),
        (&["k.ptx", "--prefix=a;b"], "`a;b` cannot start a name"),
    ];
    for (args, message) in cases {
        assert_mentions(
            &run(sandbox.gpumake(&["embed", "-o", "out.h"]).args(args), 2).err,
            &[message],
        );
        assert!(!sandbox.path("out.h").exists());
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kept");
    run(&mut sandbox.gpumake(&["embed", "k.cl", "-o", "./k.cl"]), 2);
    assert_eq!(sandbox.read_text("k.cl"), "kept");
}

#[test]
fn a_file_cannot_include_two_headers_that_give_one_name_other_bytes() {
    let sandbox = Sandbox::new();
    for folder in ["a", "b"] {
        let [file, header] = ["k.ptx", "k.h"].map(|name| format!("{folder}/{name}"));
        sandbox.write(&file, folder);
        run(&mut sandbox.gpumake(&["embed", &file, "-o", &header]), 0);
    }
    for (second, status) in [("a", 0), ("b", 1)] {
        sandbox.write(
            "both.c",
            format!("#include \"a/k.h\"\n#include \"{second}/k.h\"\n"),
        );
        run(sandbox.command("gcc").args(["-c", "both.c"]), status);
    }
}
