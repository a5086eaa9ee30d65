//! An embedded OpenCL source needs no files at run time, and means what it meant with them.

use gpumake_toolchain::embed::inline_includes;

use crate::fixtures::{assert_mentions, run};
use crate::support::Sandbox;

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "src/k.cl",
        "/* #include \"none.h\"\n#include \"none.h\" */\n// continued \\\n#include \"none.h\"\n\
         #ifdef EARLY\n#include \"once.h\"\n#endif\n\
         #ifdef NEVER\n#include \"none.h\"\n#endif\n\
         constant char text[] = \"/*\";\n\
         \t# include \"once.h\" // again\n#include <lib.h>\n#include \"once.h\"\n\
         int line = __LINE__;\n",
    );
    sandbox.write(
        "src/once.h",
        "\u{feff}#pragma once\r\nint once = __LINE__;\r\n",
    );
    sandbox.write(
        "a lib/lib.h",
        "#ifndef LIB\n#define LIB\n#include \"deep/inner.h\"\nint lib;\n#endif",
    );
    sandbox.write(
        "a lib/deep/inner.h",
        "#include \"../lib.h\"\nint inner; // no final line break",
    );
    sandbox
}

#[test]
fn the_text_preprocesses_as_the_files_do() {
    let sandbox = project();
    let inlined = inline_includes(&sandbox.path("src/k.cl"), &[sandbox.path("a lib")]).unwrap();
    sandbox.write("alone/k.cl", &inlined.text);
    let tokens = |args: &[&str]| {
        let printed = run(
            sandbox
                .command("clang")
                .args(["-E", "-P", "-x", "c"])
                .args(args),
            0,
        );
        printed.out.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    for define in ["-DEARLY", "-DLATE"] {
        let expected = tokens(&[define, "-Ia lib", "src/k.cl"]);
        assert_mentions(
            &expected,
            &["int once = 2;", "int inner; int lib; int line = 15;"],
        );
        assert_eq!(tokens(&[define, "alone/k.cl"]), expected);
    }
    assert!(inlined.absent.contains(&sandbox.path("src/none.h")));
}

#[test]
fn make_rebuilds_the_header_when_a_nested_include_changes() {
    let sandbox = project();
    sandbox.write(
        "Makefile",
        "k.h:\n\tgpumake embed src/k.cl -I 'a lib' -o k.h --depfile k.d\n-include k.d\n",
    );
    run(&mut sandbox.command("make"), 0);
    run(sandbox.command("make").arg("--question"), 0);
    run(
        sandbox
            .command("make")
            .args(["--question", "--what-if", "a lib/deep/inner.h"]),
        1,
    );
    sandbox.write("src/k.cl", "// no includes\n");
    std::fs::remove_file(sandbox.path("a lib/deep/inner.h")).unwrap();
    run(&mut sandbox.command("make"), 0);
    assert!(!sandbox.read_text("k.d").contains("inner.h"));
}

#[test]
fn a_missing_include_is_an_error_at_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cl",
        "#ifndef GUARD\n#define GUARD\n#include \"gone.h\"\n#endif\n",
    );
    assert_mentions(
        &run(&mut sandbox.gpumake(&["embed", "k.cl", "-o", "k.h"]), 2).err,
        &["`gone.h`", "--> k.cl:3"],
    );
}

#[test]
fn includes_that_multiply_are_refused() {
    let sandbox = Sandbox::new();
    for level in 0..40 {
        sandbox.write(
            format!("{level}.cl"),
            format!("#include \"{}.cl\"\n", level + 1).repeat(2),
        );
    }
    sandbox.write("40.cl", "int x;");
    assert_mentions(
        &run(&mut sandbox.gpumake(&["embed", "0.cl", "-o", "k.h"]), 2).err,
        &["too large", "10000"],
    );
}
