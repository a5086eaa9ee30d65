//! Whatever can change a result is noticed.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use crate::harness::{Call, KERNEL, call, lean_clang, nvcc, shorten_prelude, text};
use crate::support::Sandbox;
use crate::support::clang::Clang;

const USES_VALUE: &str = "__global__ void k(int* x) { *x = VALUE; }\n";

/// Builds, sees a hit, makes the change, and sees a build that equals the compiler's own.
#[track_caller]
pub(crate) fn rebuilds_after(call: &Call<'_>, output: &str, change: impl FnOnce()) {
    call.run();
    call.run().assert_hit();
    change();
    call.check(&[output]).assert_built();
}

/// The same source, as CUDA for nvcc, as HIP for clang and as C for gcc and clang, each in a sandbox of its own.
fn for_each_compiler(head: &str, flags: &str, test: impl Fn(&Sandbox, &dyn Fn(&dyn Fn()))) {
    for compiler in ["nvcc", "hip", "gcc", "clang"] {
        let sandbox = Sandbox::new();
        shorten_prelude(&sandbox);
        sandbox.write("src/k.cu", format!("{head}\n{USES_VALUE}"));
        sandbox.write("src/k.c", format!("{head}\nint value = VALUE;\n"));
        let call = match compiler {
            "nvcc" => nvcc(&sandbox, &format!("-ptx src/k.cu -o out {flags}")),
            "hip" => lean_clang(
                &sandbox,
                Clang::Hip22,
                &format!("-c src/k.cu -o out {flags}"),
            ),
            _ => call(&sandbox, compiler, &format!("-c src/k.c -o out {flags}")),
        };
        test(&sandbox, &|change| rebuilds_after(&call, "out", change));
    }
}

#[test]
fn host_only_code() {
    let sandbox = Sandbox::new();
    let write = |value| {
        sandbox.write(
            "h.h",
            format!("#ifndef __CUDA_ARCH__\nint h() {{ return {value}; }}\n#endif\n"),
        )
    };
    write(1);
    sandbox.write("k.cu", format!("{KERNEL}#include \"h.h\"\n"));
    rebuilds_after(&nvcc(&sandbox, "-c k.cu"), "k.o", || write(2));
    sandbox.write("k.cu", "#ifndef __CUDA_ARCH__\n#include \"h.h\"\n#endif\n");
    rebuilds_after(
        &lean_clang(&sandbox, Clang::Cuda22, "-c k.cu"),
        "k.o",
        || write(3),
    );
}

#[test]
fn a_moved_lambda_that_clang_names_by_its_line() {
    let sandbox = Sandbox::new();
    let source = "template <class F> const char* name(F) { return __PRETTY_FUNCTION__; }\n\
                  const char* host() { return name([] {}); }\n";
    sandbox.write("k.cu", source);
    rebuilds_after(&nvcc(&sandbox, "-ccbin clang++ -c k.cu"), "k.o", || {
        sandbox.write("k.cu", format!("\n{source}"));
    });
}

#[test]
fn a_function_that_moves_to_a_file_that_an_option_names() {
    let sandbox = Sandbox::new();
    let options = "-finstrument-functions,-finstrument-functions-exclude-file-list=vendor";
    let call = nvcc(&sandbox, &format!("-c k.cu -Xcompiler {options}"));
    let function = "inline int f() { return 1; }";
    for (header, source) in [("", function), (function, "")] {
        sandbox.write("vendor.h", format!("{header}\n"));
        let user = "int g() { return f(); }";
        sandbox.write("k.cu", format!("#include \"vendor.h\"\n{source}\n{user}\n"));
        call.check(&["k.o"]);
    }
}

#[test]
fn a_header_that_appears_earlier_on_the_search_path() {
    for_each_compiler(
        "#include \"sub/x.h\"",
        "-Ia -Ib",
        |sandbox, rebuilds_after| {
            sandbox.write("b/sub/x.h", "#define VALUE 1\n");
            rebuilds_after(&|| sandbox.write("a/sub/x.h", "#define VALUE 2\n"));
            rebuilds_after(&|| sandbox.write("src/sub/x.h", "#define VALUE 3\n"));
        },
    );
}

#[test]
fn a_shadowed_header_whose_name_a_macro_builds() {
    let head = "#define TEXT(x) #x\n#define HEADER(x) TEXT(x.h)\n#include HEADER(x)";
    for_each_compiler(head, "-Ib", |sandbox, rebuilds_after| {
        sandbox.write("b/x.h", "#define VALUE 1\n");
        rebuilds_after(&|| sandbox.write("src/x.h", "#define VALUE 2\n"));
    });
}

#[test]
fn a_header_that_is_only_asked_about() {
    let head = "#define HAS(x) __has_include(x)\n#if HAS(<x.h>)\n#define VALUE 1\n#else\n#define VALUE 2\n#endif";
    for_each_compiler(head, "-Ia", |sandbox, rebuilds_after| {
        rebuilds_after(&|| sandbox.write("a/x.h", ""));
    });
}

#[test]
fn a_nested_header_replaced_by_an_older_file_of_the_same_size() {
    for_each_compiler("#include \"a.h\"", "", |sandbox, rebuilds_after| {
        sandbox.write("src/a.h", "#include \"b.h\"\n");
        let write = |value| {
            sandbox.write("src/b.h", format!("#define VALUE {value}\n"));
            let file = fs::File::open(sandbox.path("src/b.h")).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        };
        write(1);
        rebuilds_after(&|| write(2));
    });
}

#[test]
fn a_link_that_points_elsewhere() {
    for_each_compiler("#include <x.h>", "-Icurrent", |sandbox, rebuilds_after| {
        sandbox.write("one/x.h", "#define VALUE 1\n");
        sandbox.write("two/x.h", "#define VALUE 2\n");
        symlink("one", sandbox.path("current")).unwrap();
        rebuilds_after(&|| {
            fs::remove_file(sandbox.path("current")).unwrap();
            symlink("two", sandbox.path("current")).unwrap();
        });
    });
}

/// Makes `name` a symbolic link to `target`, whatever it was.
fn relink(sandbox: &Sandbox, target: &str, name: &str) {
    let path = sandbox.path(name);
    fs::remove_file(&path)
        .or_else(|_| fs::remove_dir_all(&path))
        .unwrap();
    symlink(target, path).unwrap();
}

#[test]
fn an_include_folder_that_becomes_another_s_twin() {
    for_each_compiler(
        "#include <x.h>",
        "-Ia -Ib -isystem s",
        |sandbox, rebuilds_after| {
            for (folder, value) in [("a", 1), ("b", 2), ("s", 1)] {
                sandbox.write(format!("{folder}/x.h"), format!("#define VALUE {value}\n"));
            }
            rebuilds_after(&|| relink(sandbox, "a", "s"));
        },
    );
}

#[test]
fn a_system_header_with_the_same_contents_under_another_real_path() {
    for (name, first, second) in [
        ("current", "1", "2"),
        ("current", "a-longer-name", "2"),
        ("current/x.h", "../1/x.h", "../2/x.h"),
        ("current/x.h", "../a-longer-name/x.h", "../2/x.h"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("k.c", "#include <x.h>\n");
        for folder in ["1", "2", "a-longer-name", "current"] {
            sandbox.write(format!("{folder}/x.h"), "int value;\n");
        }
        relink(&sandbox, first, name);
        let line = format!("-MD -c k.c -isystem {}", sandbox.path("current").display());
        let call = call(&sandbox, "gcc", &line);
        call.run();
        relink(&sandbox, second, name);
        call.check(&["k.d"]);
    }
}

#[test]
fn a_copy_that_becomes_a_link_and_a_copy_again_under_clangs_pragma_once() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.c",
        "int value = 0\n#include \"a.h\"\n#include \"b.h\"\n;\n",
    );
    let write = |name| {
        sandbox.write(name, "#pragma once\n+1\n");
        set_time(&sandbox, name, 1);
    };
    write("a.h");
    write("b.h");
    let call = call(&sandbox, "clang", "-c k.c");
    rebuilds_after(&call, "k.o", || relink(&sandbox, "a.h", "b.h"));
    fs::remove_file(sandbox.path("b.h")).unwrap();
    write("b.h");
    call.check(&["k.o"]);
}

#[test]
fn a_copy_that_pragma_once_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include \"a.h\"\n#include \"b.h\"\n");
    sandbox.write("a.h", "#pragma once\nint a = 1;\n");
    symlink("a.h", sandbox.path("b.h")).unwrap();
    rebuilds_after(&call(&sandbox, "gcc", "-c k.c"), "k.o", || {
        fs::remove_file(sandbox.path("b.h")).unwrap();
        sandbox.write("b.h", "int b = 2;\n");
    });
}

fn set_time(sandbox: &Sandbox, name: &str, minutes: u64) {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(60 * minutes);
    let file = fs::File::open(sandbox.path(name)).unwrap();
    file.set_modified(time).unwrap();
}

#[test]
fn copies_that_pragma_once_tells_apart_by_their_times() {
    for (before, after) in [(1, 2), (2, 1)] {
        let sandbox = Sandbox::new();
        sandbox.write("k.c", "#include \"a/x.h\"\n#include \"b/x.h\"\n");
        for folder in ["a", "b"] {
            sandbox.write(format!("{folder}/x.h"), "#pragma once\n#include \"y.h\"\n");
            sandbox.write(format!("{folder}/y.h"), format!("int {folder} = 1;\n"));
        }
        let date = |name, minutes| set_time(&sandbox, name, minutes);
        date("a/x.h", 1);
        date("b/x.h", before);
        let call = call(&sandbox, "gcc", "-c k.c");
        rebuilds_after(&call, "k.o", || date("b/x.h", after));
        date("a/x.h", 11);
        date("b/x.h", 10 + after);
        call.check(&["k.o"]).assert_hit();
    }
}

#[test]
fn copies_that_only_the_host_compile_of_nvcc_includes() {
    for (before, after) in [(1, 2), (2, 1)] {
        let sandbox = Sandbox::new();
        sandbox.write("k.cu", KERNEL);
        sandbox.write(
            "include/fatbinary_section.h",
            "#include_next <fatbinary_section.h>\n#include \"a/x.h\"\n#include \"b/x.h\"\n",
        );
        for folder in ["a", "b"] {
            sandbox.write(
                format!("include/{folder}/x.h"),
                "#pragma once\n#include \"y.h\"\n",
            );
            sandbox.write(
                format!("include/{folder}/y.h"),
                format!("int from_{folder} = 1;\n"),
            );
        }
        set_time(&sandbox, "include/a/x.h", 1);
        set_time(&sandbox, "include/b/x.h", before);
        let call = nvcc(&sandbox, "-c k.cu -Iinclude");
        rebuilds_after(&call, "k.o", || set_time(&sandbox, "include/b/x.h", after));
    }
}

#[test]
fn variables_that_the_compilers_read() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        format!("#ifndef VALUE\n#include <x.h>\n#endif\n{USES_VALUE}"),
    );
    sandbox.write("3/x.h", "#define VALUE 3\n");
    sandbox.write("4/x.h", "#define VALUE 4\n");
    for (name, value) in [
        ("NVCC_APPEND_FLAGS", "-DVALUE=1"),
        ("NVCC_APPEND_FLAGS", "-DVALUE=2"),
        ("CPATH", "3"),
        ("CPATH", "4"),
    ] {
        nvcc(&sandbox, "-ptx k.cu")
            .env(name, value)
            .check(&["k.ptx"])
            .assert_built();
    }
}

#[test]
fn a_nested_options_file() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", USES_VALUE);
    sandbox.write("outer", "--options-file inner\n");
    sandbox.write("inner", "-DVALUE=1\n");
    let call = nvcc(&sandbox, "-ptx k.cu -optf outer");
    rebuilds_after(&call, "k.ptx", || sandbox.write("inner", "-DVALUE=2\n"));
}

#[test]
fn the_time_unless_it_is_fixed() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "__device__ char when[] = __TIME__;\n");
    let call = nvcc(&sandbox, "-ptx k.cu");
    call.run();
    let first = sandbox.read("k.ptx");
    std::thread::sleep(std::time::Duration::from_secs(1));
    call.run().assert_built();
    assert_ne!(text(&sandbox.read("k.ptx")), text(&first));
    let fixed = call.env("SOURCE_DATE_EPOCH", "1000");
    fixed.check(&["k.ptx"]);
    fixed.run().assert_hit();
}

#[test]
fn a_file_that_the_assembler_reads() {
    let sandbox = Sandbox::new();
    let source = "asm(\".data\\n.incbin \\\"blob\\\"\\n.text\");\n";
    sandbox.write("k.cu", format!("{KERNEL}{source}"));
    sandbox.write("k.c", source);
    for blob in ["one", "two"] {
        sandbox.write("blob", blob);
        nvcc(&sandbox, "-c k.cu").check(&["k.o"]).assert_built();
        call(&sandbox, "gcc", "-c k.c")
            .check(&["k.o"])
            .assert_built();
    }
}

#[test]
fn a_precompiled_header() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include \"p.h\"\nint value = VALUE;\n");
    sandbox.write("p.h", "#define VALUE 1\n");
    sandbox.write("q.h", "#define VALUE 2\n");
    rebuilds_after(&call(&sandbox, "gcc", "-c k.c"), "k.o", || {
        sandbox
            .command("gcc")
            .args(["q.h", "-o", "p.h.gch"])
            .assert()
            .success();
    });
}

#[test]
fn a_header_that_clang_finds_precompiled() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value = VALUE;\n");
    sandbox.write("p.h", "#define VALUE 1\n");
    sandbox.write("q.h", "#define VALUE 2\n");
    rebuilds_after(
        &call(&sandbox, "clang", "-include p.h -c k.c"),
        "k.o",
        || {
            assert!(
                call(&sandbox, "clang", "q.h -o p.h.pch")
                    .plain()
                    .status
                    .success()
            );
        },
    );
}

#[test]
fn a_system_folder_whose_link_points_elsewhere() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include <lib/a.h>\nint value = VALUE;\n");
    for version in ["1", "2"] {
        sandbox.write(format!("{version}/lib/a.h"), "#include \"b.h\"\n");
        sandbox.write(
            format!("{version}/lib/b.h"),
            format!("#define VALUE {version}\n"),
        );
    }
    let link = sandbox.path("current");
    symlink("1", &link).unwrap();
    let call = call(
        &sandbox,
        "gcc",
        &format!("-c k.c -isystem {}", link.display()),
    );
    rebuilds_after(&call, "k.o", || {
        fs::remove_file(&link).unwrap();
        symlink("2", &link).unwrap();
    });
}

#[test]
fn a_header_that_a_macro_asks_about_beside_its_user() {
    let sandbox = Sandbox::new();
    sandbox.write("include/h.h", "#define FOUND __has_include(\"x.h\")\n");
    sandbox.write(
        "src/k.c",
        "#include <h.h>\n#if FOUND\nint found = 1;\n#endif\n",
    );
    let call = call(&sandbox, "gcc", "-c src/k.c -Iinclude");
    rebuilds_after(&call, "k.o", || sandbox.write("src/x.h", ""));
}

#[test]
fn assembly_included_from_a_raw_string() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cpp", "asm(R\"(\n.include \"x.s\"\n)\");\n");
    for byte in [1, 2] {
        sandbox.write("x.s", format!(".byte {byte}\n"));
        call(&sandbox, "g++", "-c k.cpp")
            .check(&["k.o"])
            .assert_built();
    }
}

#[test]
fn a_header_that_another_spelling_includes() {
    for head in ["%:include \"x.h\"", "\x0c#inc\\\nlude \"x.h\""] {
        for_each_compiler(head, "-Ib", |sandbox, rebuilds_after| {
            sandbox.write("b/x.h", "#define VALUE 1\n");
            rebuilds_after(&|| sandbox.write("src/x.h", "#define VALUE 2\n"));
        });
    }
}

#[test]
fn a_header_that_is_asked_about_by_a_name_that_macros_make() {
    let sandbox = Sandbox::new();
    let head = "#define TEXT(x) #x\n#define HAS(x) __has_include(x)\n";
    sandbox.write(
        "k.c",
        format!("{head}#if HAS(TEXT(x.h))\nint found = 1;\n#endif\n"),
    );
    let call = call(&sandbox, "gcc", "-c k.c");
    call.run();
    sandbox.write("x.h", "");
    call.check(&["k.o"]);
}

#[test]
fn a_time_or_an_assembler_s_file_that_macros_paste_together() {
    let pasted = [
        "#define JOIN(a, b) a##b\nconst char when[] = JOIN(__TI, ME__);",
        "#define JOIN(a, b) a##b\nconst char when[] = JOIN(__DA, TE__);",
        "#define START \".data\\n.INC\"\nasm(START \"bin \\\"blob\\\"\\n.text\");",
    ];
    let sandbox = Sandbox::new();
    shorten_prelude(&sandbox);
    sandbox.write("blob", "");
    for source in pasted {
        for (compiler, line) in [
            ("gcc", "-c k.c"),
            ("clang", "-c k.c"),
            ("nvcc", "-c k.c"),
            ("nvcc", "-ptx k.cu"),
        ] {
            sandbox.write(line.split_once(' ').unwrap().1, format!("{source}\n"));
            let call = call(&sandbox, compiler, line);
            call.run().assert_built();
            call.run().assert_built();
        }
        let hip = lean_clang(&sandbox, Clang::Hip22, "-c k.cu");
        hip.run().assert_built();
        hip.run().assert_built();
    }
}

#[test]
fn a_time_that_is_only_mentioned_costs_no_hit() {
    let head = "#define WHEN __TIME__\nconst char noon[] = \"12:00:00\";\n#define VALUE 1";
    for_each_compiler(
        &format!("#include \"x.h\"\n{head}"),
        "",
        |sandbox, rebuilds_after| {
            sandbox.write("src/x.h", "");
            rebuilds_after(&|| sandbox.write("src/x.h", "int other;\n"));
        },
    );
}

#[test]
fn the_line_that_a_warning_quotes_from_a_file_that_only_a_directive_names() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.c",
        "#line 1 \"grammar.y\"\nint f(void) { int unused; return 0; }\n",
    );
    sandbox.write("grammar.y", "the old line of the grammar\n");
    rebuilds_after(&call(&sandbox, "gcc", "-Wall -c k.c"), "k.o", || {
        sandbox.write("grammar.y", "the new line of the grammar\n");
    });
}
