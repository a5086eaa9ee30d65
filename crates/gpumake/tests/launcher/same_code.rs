//! A C or C++ file is not compiled again if the preprocessor gives the same code, and only then.

use crate::harness::{call, nvcc};
use crate::support::Sandbox;

/// Flags, a header with an `@`, what that is before and after, and whether gcc and clang may skip the
/// compile.
#[rustfmt::skip]
const EDITS: &[(&str, &str, &str, &str, [bool; 2])] = &[
    ("", "// @\nint f() { return 1; }", "one", "two", [true, true]),
    ("-g", "int f() { return 1; } // @", "one", "two", [true, false]),
    ("", "@int f() { return 1; }", "", "/* A new line. */\n", [true, false]),
    ("", "#define UNUSED @\nint f() { return 1; }", "1", "2", [true, true]),
    ("", "@#ifndef GUARD\nint f() { return 1; }\n#endif", "", "#define UNUSED \\\n 1\n", [true, false]),
    ("-Wall", "int f(int a) {\n  a++;\n@  return a; }", "", "  /* A\n   * comment. */\n\n", [true, false]),
    ("-Wextra", "int f(int a) {\nswitch (a) {\ncase 0: break;\n// @\ncase 1: a++;\n}\nreturn a; }", "one", "two", [true, true]),
    // Positions.
    ("-g", "@int f() { return 1; }", "", "\n", [false, false]),
    ("-g", "int f(int a) { return @a + 1; }", "", "   ", [false, false]),
    ("-g", "int f(int a) { return /* @ */ a + 1; }", "a", "longer", [false, false]),
    ("-g", "int f(int a) { const char* s = \"//\"; return @a + *s; }", "", "  ", [false, false]),
    ("", "@int f() { return __builtin_LINE(); }", "", "\n", [false, false]),
    ("-g3", "#define UNUSED @\nint f() { return 1; }", "1", "2", [false, false]),
    ("-g", "#line 5\nint f(int a) { return @a; }\n\n\n\n\n", "", "  ", [false, false]),
    // What decides a warning.
    ("-Wextra", "int f(int a) {\nswitch (a) {\ncase 0: a++;\n// @\ncase 1: a++;\n}\nreturn a; }", "fall through", "oops", [false, false]),
    ("-Wextra", "int f(int a) {\nswitch (a) {\ncase 0: a++; // @\ncase 1: a++;\n}\nreturn a; }", "fall through", "oops", [false, false]),
    ("-Wextra", "#include <errno.h>\nint f(int a) {\nswitch (a) {\ncase 0: a++;\n// @\n\ncase EINTR: a++;\n}\nreturn a; }", "fall through", "oops", [false, false]),
    ("-Wextra", "int f(int a) {\nswitch (a) {\ncase 0: a++;\n// @\nagain\n:\ncase 1: a++;\n}\nreturn a; }", "fall through", "oops", [false, false]),
    ("-Wextra", "int f(int a) {\nswitch (a) {\ncase 0: a++;\n// @\ncase (\n1): a++;\n}\nreturn a; }", "fall through", "oops", [false, false]),
    ("-Wimplicit-fallthrough=2", "int f(int a) {\nswitch (a) {\ncase 0: a++;\n/* It @. */\ncase 1: a++;\n}\nreturn a; }", "FALLS -- Thru", "stops", [false, false]),
    ("-Wno-unknown-warning-option -Wimplicit-fallthrough=1", "int f(int a) {\nswitch (a) {\ncase 0: a++;\n@\ncase 1: a++;\n}\nreturn a; }", "// c", "", [false, false]),
    ("-Wextra", "int f(int a) {\nswitch (a) {\ncase 0: a++;\n// fall through\n@\ncase 1: a++;\n}\nreturn a; }", "", "#define UNUSED", [false, false]),
    ("-Wextra", "#define ID(x) x\nint f(int a) {\nID(switch (a) {\ncase 0: a++;\n// @\ncase 1: a++;\n})\nreturn a; }", "fall through", "oops", [false, false]),
    ("-Wall", "#define BODY \\\n  if (a) \\\n    a++; \\\n@a++;\nint f(int a) { BODY return a; }", "  ", "    ", [false, false]),
    ("-Wall", "#define ID(x) x\nint f(int a) { ID(\n  if (a)\n    a++;\n@a++;\n) return a; }", "  ", "    ", [false, false]),
    ("-Wall", "#define CAT(a, b) a##b\n#define one(x) x\n#define SAME(a) @\nint f(int a) { return CAT(SA, ME)(a); }", "one(a) == a", "a == a", [false, false]),
    ("-Wall", "// c\rint f(int a) { return @a == a; }", "", " ", [false, false]),
    ("-g", "/* *\\\n/ int f(int a) { return @a; } /* */", "", " ", [false, false]),
    ("-Wall", "#define SAME(a) a == a\n#define FAST @\nint f(int a) { return\n#if FAST\nSAME(a);\n#else\na == a;\n#endif\n}", "1", "0", [false, false]),
    ("-Wall", "#line 1 \"other.y\"\nint f() { int unused; return 1; } // @", "one", "two", [false, false]),
    ("-Wall -fmessage-length=30", "int f() { int not_used_anywhere_at_all; return @; }", "1", "2", [false, false]),
    ("-Wall", "int f(int a) {\n  if (a)\n    a++;\n@    a++;\n  return a; }", "// c\n", "    // c\n", [false, false]),
    ("-Wall", "#define SAME(a) a == a\nint f(int a) { return @; }", "SAME(a)", "a == a", [false, false]),
    ("-Wall", "@\nvoid g();\nint f() { return g ? 1 : 0; }", "#define g g", "", [false, false]),
    ("-Wall", "#define g h\n@\nvoid h();\nint f() { return g ? 1 : 0; }", "#define h h", "", [false, false]),
    ("-Wall", "#pragma push_macro(\"g\")\n#define g g\n@\nvoid g();\nint f() { return g ? 1 : 0; }", "", "#pragma pop_macro(\"g\")", [false, false]),
    ("-Wall", "int f(int a) {\n  if (a)\n    a++;\n@\n    a++;\n  return a; }", "#if 0\n#endif", "/*\n*/", [false, false]),
    ("-Wall", "int f(int a) {\n  if (a)\n    a++;\n@\n    a++;\n  return a; }", "// c", "#", [false, false]),
    ("", "@\nint f() { return 1; }", "", "#undef __FILE__", [false, false]),
    ("", "#pragma clang diagnostic warning \"-Wdocumentation\"\n/// \\param @ A value.\nint f(int x);", "x", "y", [false, false]),
    ("-Wall", "@\nint f() { return 1; }", "// Fine.", "/* /* */", [false, false]),
    ("", "@\nint f() { return 1; }", "", "#warning new", [false, false]),
    ("-Wall", "int f() { int unused; return 1; } // @", "one", "two", [false, false]),
    // A macro that the preprocessor leaves to the compiler.
    ("", "#define N @\n#pragma pack(N)\nstruct S { char a; int b; };\nint f() { return sizeof(S); }", "1", "2", [false, false]),
];

fn edits_are_skipped_only_if_nothing_shows_them(compiler: &str, column: usize) {
    let sandbox = Sandbox::new();
    for (row, (flags, header, before, after, is_skipped)) in EDITS.iter().enumerate() {
        sandbox.write("a.cpp", format!("#include \"a.h\"\nint row = {row};\n"));
        let call = call(&sandbox, compiler, &format!("-c a.cpp -MD {flags}"));
        sandbox.write("a.h", header.replace('@', before) + "\n");
        call.run();
        sandbox.write("a.h", header.replace('@', after) + "\n");
        let counts = call.check(&["a.o", "a.d"]);
        assert_eq!(counts.ran("cc") == 0, is_skipped[column], "{header}");
    }
}

#[test]
fn with_gcc() {
    edits_are_skipped_only_if_nothing_shows_them("g++", 0);
}

#[test]
fn with_clang() {
    edits_are_skipped_only_if_nothing_shows_them("clang++", 1);
}

#[test]
fn a_warning_on_comments_is_seen_however_it_is_turned_on() {
    let sandbox = Sandbox::new();
    for flag in ["-Wdocumentation", "-Werror=documentation"] {
        for name in ["x", "y"] {
            sandbox.write(
                "a.c",
                format!("/// \\param {name} A value.\nint f(int x);\n"),
            );
            call(&sandbox, "clang", &format!("-c a.c {flag}")).check(&["a.o"]);
        }
    }
}

#[test]
fn a_branch_with_the_same_tokens_gets_its_own_warnings() {
    let sandbox = Sandbox::new();
    sandbox.write("folder/a.h", "");
    for (condition, flag) in [("defined A", "-DA"), ("__has_include(<a.h>)", "-Ifolder")] {
        sandbox.write(
            "a.c",
            format!(
                "#define SAME(a) a == a\nint f(int a) {{ return\n\
                 #if {condition}\nSAME(a);\n#else\na == a;\n#endif\n}}\n"
            ),
        );
        for flag in [flag, ""] {
            call(&sandbox, "gcc", &format!("-Wall -Werror {flag} -c a.c")).check(&["a.o"]);
        }
    }
}

#[test]
fn options_that_change_which_comments_show_are_followed() {
    let sandbox = Sandbox::new();
    for (compiler, flags) in [
        ("gcc", "-Wimplicit-fallthrough=01"),
        ("clang", "-Wimplicit-fallthrough -fno-show-source-location"),
    ] {
        for comment in ["// Go on.", ""] {
            sandbox.write(
                "a.c",
                format!("void f(int* a) {{ switch (*a) {{ case 1: ++*a; {comment}\ncase 2: --*a; }} }} {comment}\n"),
            );
            call(&sandbox, compiler, &format!("{flags} -c a.c")).check(&["a.o"]);
        }
    }
}

#[test]
fn clang_warns_of_a_no_break_space_in_an_unused_macro() {
    let sandbox = Sandbox::new();
    for space in [" ", "\u{a0}"] {
        sandbox.write("a.c", format!("#define UNUSED 1{space}\nint x;\n"));
        call(&sandbox, "clang", "-Werror -c a.c").check(&["a.o"]);
    }
}

#[test]
fn a_pragma_that_compares_the_times_of_files_is_always_run() {
    let sandbox = Sandbox::new();
    for pragma in [
        "#pragma GCC dependency \"grammar.y\"",
        "_Pragma(\"GCC  dependency \\\"grammar.y\\\"\")",
    ] {
        sandbox.write("a.c", format!("{pragma}\nint x;\n"));
        for date in ["yesterday", "tomorrow"] {
            let touch = ["-d", date, "grammar.y"];
            sandbox.command("touch").args(touch).assert().success();
            call(&sandbox, "gcc", "-Werror -c a.c").check(&["a.o"]);
        }
    }
}

#[test]
fn code_that_moves_between_the_source_and_a_header_gets_its_warnings() {
    let sandbox = Sandbox::new();
    for (line, code) in [
        ("-xc++", "namespace { struct A {}; }\nstruct B { A a; };\n"),
        ("-Wall", "static const int x = 1;\n"),
    ] {
        for [header, source] in [["", code], [code, ""], ["", code]] {
            sandbox.write("a.h", header);
            sandbox.write("a.c", format!("#include \"a.h\"\n{source}"));
            call(&sandbox, "gcc", &format!("{line} -Werror -c a.c")).check(&["a.o"]);
        }
    }
}

#[test]
fn a_macro_that_moves_out_of_a_system_header_gets_its_warnings() {
    let sandbox = Sandbox::new();
    let definition = "#define CAST(x) ((int)x)\n";
    for [system, own] in [[definition, "\n"], ["\n", definition]] {
        sandbox.write("system/s.h", system);
        sandbox.write(
            "a.cpp",
            format!("#include <s.h>\n{own}int f(long x) {{ return CAST(x); }}\n"),
        );
        for compiler in ["g++", "clang++"] {
            call(
                &sandbox,
                compiler,
                "-isystem system -Wold-style-cast -c a.cpp",
            )
            .check(&["a.o"]);
        }
    }
}

#[test]
fn the_assemblers_line_table_follows_lines_that_move() {
    let sandbox = Sandbox::new();
    for flags in [
        "-Wa,-g",
        "-Wa,--noexecstack,--gdwarf-5",
        "-Xassembler --gdwarf-4",
    ] {
        for start in ["", "\n"] {
            sandbox.write(
                "a.c",
                format!("{start}void f(void) {{ __asm__(\"nop\"); }}\n"),
            );
            call(&sandbox, "gcc", &format!("-pipe {flags} -c a.c")).check(&["a.o"]);
        }
    }
}

#[test]
fn an_openmp_target_region_has_the_name_of_its_present_file() {
    let sandbox = Sandbox::new();
    let code = "void f(int* a) {\n#pragma omp target map(a[0:1])\n*a = 1;\n}\n";
    let with_nvcc = nvcc(&sandbox, "-ccbin clang++ -Xcompiler -fopenmp -c a.cu");
    for earlier in ["first", "second"] {
        sandbox.write("a.c", code);
        call(&sandbox, "clang", "-fopenmp -c a.c").check(&["a.o"]);
        sandbox.write("a.cu", code);
        with_nvcc.check(&["a.o"]);
        for source in ["a.c", "a.cu"] {
            let kept = sandbox.path(format!("{earlier}-{source}"));
            std::fs::rename(sandbox.path(source), kept).unwrap();
        }
    }
}

#[test]
fn a_warning_may_suggest_a_macro_that_is_unused() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "int f(void) { return fooo(1); }\n");
    for flags in ["", "-Dfoo(x)=x", "-D__DATE__=1"] {
        call(&sandbox, "gcc", &format!("-c a.c {flags}")).check(&["a.o"]);
    }
    sandbox.write("a.c", "int x;\n");
    call(&sandbox, "gcc", "-c a.c").run();
    (call(&sandbox, "gcc", "-c a.c -DUNUSED").check(&["a.o"])).assert_hit();
    call(&sandbox, "gcc", "-c a.c -D__DATE__=1").check(&["a.o"]);
}

#[test]
fn unused_options_keep_the_object_and_its_warnings_and_get_their_own_depfile() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.c",
        "#include <x.h>\nint f(void) { int unused; return X; }\n",
    );
    sandbox.write("one/x.h", "#define X 1\n");
    sandbox.write("two/x.h", "#include <stddef.h>\n#define X 1\n");
    let build =
        |flags| call(&sandbox, "gcc", &format!("-c a.c -Wall -MMD {flags}")).check(&["a.o", "a.d"]);
    build("-Ione").assert_built();
    build("-Ione -Inone").assert_hit();
    build("-Itwo").assert_built();
}

#[test]
fn what_gccs_preprocessor_ignores_in_c_still_counts() {
    let sandbox = Sandbox::new();
    for (flags, header, before, after) in [
        (
            "",
            "#pragma GCC optimize(\"O2\")\n#ifdef __OPTIMIZE__\nint value = @;\n#endif",
            "1",
            "2",
        ),
        (
            "",
            "#pragma GCC diagnostic error \"-Wundef\"\n#define @ 0\n#if FOO\n#endif",
            "FOO",
            "BAR",
        ),
        (
            "-g",
            "static int f(int a) { return @a; } void* p = f;",
            "",
            "  ",
        ),
    ] {
        let folder = if flags.is_empty() {
            "-I."
        } else {
            "-isystem ."
        };
        sandbox.write("a.c", "#include <x.h>\n");
        for part in [before, after] {
            sandbox.write("x.h", header.replace('@', part) + "\n");
            call(&sandbox, "gcc", &format!("-c a.c {folder} {flags}")).check(&["a.o"]);
        }
    }
}

#[test]
fn an_edit_between_the_preprocessor_and_the_compiler_stores_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#include \"x.h\"\n");
    sandbox.write("x.h", "int old;\n");
    let call = call(&sandbox, "gcc", "-c a.c");
    let edited = call.clone().after("gcc", "echo 'int old;' > x.h");
    edited.env("BEFORE", "echo 'int new;' > x.h").run();
    call.after("gcc", "").check(&["a.o"]).assert_built();
}
