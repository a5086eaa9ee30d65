//! Microsoft's dialect, on clang-cl. With `/Brepro` an object holds no time, and can be compared.

use crate::harness::{Call, Counts, call, text};
use crate::support::Sandbox;

const CLANG_CL: &str = "clang-cl-14";

fn clang_cl<'a>(sandbox: &'a Sandbox, line: &str) -> Call<'a> {
    call(sandbox, CLANG_CL, &format!("/Brepro {line}"))
}

/// Checks that a call is built and is then a hit.
#[track_caller]
fn check_twice(call: &Call<'_>, files: &[&str]) {
    call.check(files).assert_built();
    call.check(files).assert_hit();
}

fn utf_16(text: &str) -> Vec<u8> {
    let units = "\u{feff}".encode_utf16().chain(text.encode_utf16());
    units.flat_map(u16::to_le_bytes).collect()
}

#[test]
fn each_spelling_of_a_compile_gives_the_compilers_own_files_and_messages() {
    let sandbox = Sandbox::new();
    let code = "#include \"h.h\"\nint f(void) { int unused; return VALUE; }\n";
    for source in ["src/k.cpp", "src/k.c", "src/k.text"] {
        sandbox.write(source, code);
    }
    sandbox.write("src/h.h", "#define VALUE 1\n");
    sandbox.write("out/.keep", "");
    let absolute = format!("/c {}", sandbox.path("src/k.cpp").display());
    for (line, files) in [
        (
            "/nologo /c /W4 /showIncludes /showFilenames src/k.cpp",
            &["k.obj"][..],
        ),
        (
            "-c -O2 -MD -EHsc -std:c++17 -Z7 -Foout/a.obj -- src/k.cpp",
            &["out/a.obj"],
        ),
        ("/c /Zi /Fdout/ /FS /Foout/b src/k.cpp", &["out/b.obj"]),
        ("/c /Foout/ src/k.c", &["out/k.obj"]),
        ("/c /Tp src/k.text", &["k.obj"]),
        ("/c /Tcsrc/k.text", &["k.obj"]),
        (
            "/c /TP src/k.c -clang:-MD -clang:-MTk -clang:-MFk.d",
            &["k.obj", "k.d"],
        ),
        (&absolute, &["k.obj"]),
    ] {
        check_twice(&clang_cl(&sandbox, line), files);
    }
    let (hit, _) = clang_cl(
        &sandbox,
        "/nologo /c /W4 /showIncludes /showFilenames src/k.cpp",
    )
    .launch();
    let printed = text(&hit.stdout);
    assert!(printed.contains("k.cpp\n") && printed.contains("Note: including file: src/h.h\n"));

    sandbox.write("src/h.h", "#error broken\n");
    let failing = clang_cl(&sandbox, "/c src/k.cpp");
    assert_eq!(failing.check(&["k.obj"]).calls("failed"), 1);
}

#[test]
fn a_header_is_tracked_and_shadowed_through_each_kind_of_folder() {
    for (options, variable) in [
        ("/Inear /I far", ""),
        ("/external:Inear /external:I far", ""),
        ("/imsvc near -imsvcfar", ""),
        ("", "INCLUDE"),
        ("/external:env:OTHER", "OTHER"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("k.c", "#include <sub\\h.h>\nint value = VALUE;\n");
        sandbox.write("far/sub/h.h", "#define VALUE 1\n");
        let mut call = clang_cl(&sandbox, &format!("/c k.c /showIncludes {options}"));
        if !variable.is_empty() {
            call = call.env(variable, "near;far");
        }
        check_twice(&call, &["k.obj"]);
        sandbox.write("far/sub/h.h", "#define VALUE 2\n");
        call.check(&["k.obj"]).assert_built();
        sandbox.write("near/sub/other.h", "");
        call.check(&["k.obj"]);
        sandbox.write("near/sub/h.h", "#define VALUE 3\n");
        check_twice(&call, &["k.obj"]);
    }
}

#[test]
fn a_quoted_header_is_shadowed_from_beside_any_file_that_is_open() {
    for asking in [
        "#include \"h.h\"\n",
        "#define TEXT(name) #name\n#include TEXT(h.h)\n",
        "#pragma include_alias(\"alias.h\", \"h.h\")\n#include \"alias.h\"\n",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("src/k.c", "#include \"../outer/a.h\"\nint value = VALUE;\n");
        sandbox.write("outer/a.h", "#include \"../inner/b.h\"\n");
        sandbox.write("inner/b.h", asking);
        let call = clang_cl(&sandbox, "/c src/k.c /Ifar");
        for (value, folder) in ["far", "src", "outer", "inner"].into_iter().enumerate() {
            sandbox.write(format!("{folder}/h.h"), format!("#define VALUE {value}\n"));
            check_twice(&call, &["k.obj"]);
        }
    }
}

#[test]
fn clangs_usual_driver_searches_in_the_same_way_for_that_target() {
    let sandbox = Sandbox::new();
    sandbox.write("src/k.c", "#include \"../lib/a.h\"\nint value = VALUE;\n");
    sandbox.write("lib/a.h", "#include \"h.h\"\n");
    let line = "--target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible -c src/k.c";
    for (value, (folder, searched)) in [("a", "a"), ("b", "b"), ("src", "b")].iter().enumerate() {
        sandbox.write(format!("{folder}/h.h"), format!("#define VALUE {value}\n"));
        check_twice(
            &call(&sandbox, "clang", line).env("INCLUDE", searched),
            &["k.o"],
        );
    }
}

#[test]
fn forced_headers_and_those_that_are_only_tested_for_are_tracked() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "src/k.c",
        "#include \"../lib/a.h\"\nint value = VALUE + EXTRA;\n",
    );
    sandbox.write(
        "lib/a.h",
        "#if __has_include(\"maybe.h\")\n#define EXTRA 10\n#else\n#define EXTRA 0\n#endif\n",
    );
    let call = clang_cl(&sandbox, "/c src/k.c /Ifar /FI forced.h");
    for (file, contents) in [
        ("far/forced.h", "#define VALUE 1\n"),
        ("far/forced.h", "#define VALUE 2\n"),
        ("forced.h", "#define VALUE 3\n"),
        ("src/maybe.h", ""),
    ] {
        sandbox.write(file, contents);
        check_twice(&call, &["k.obj"]);
    }
}

#[test]
fn response_files_and_variables_are_part_of_the_call() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include <h.h>\nconst char* text = TEXT;\n");
    sandbox.write("in clude/h.h", "");
    let options = |text| format!("/c \"/Iin clude\"\r\n/DTEXT=\\\"{text}\\\" /Fo\"o é.obj\" k.c");
    for contents in [options("one").into_bytes(), utf_16(&options("two"))] {
        sandbox.write("args.rsp", contents);
        check_twice(&clang_cl(&sandbox, "@args.rsp"), &["o é.obj"]);
    }
    let call = || clang_cl(&sandbox, "k.c '/Iin clude' /Fotyped.obj");
    check_twice(&call().env("CL", "/c /DTEXT#0"), &["typed.obj"]);
    check_twice(&call().env("CL", "/c /DTEXT#\\\"a\\\""), &["typed.obj"]);
    check_twice(
        &call().env("_CL_", "/c /DTEXT#0 /Folast.obj"),
        &["last.obj"],
    );
}

#[test]
fn a_use_of_the_time_is_not_stored() {
    let sandbox = Sandbox::new();
    let call = call(&sandbox, CLANG_CL, "/c /Wall /WX -Wno-date-time k.c");
    sandbox.write(
        "k.c",
        "#define JOIN(a, b) a##b\nchar f(void);\nchar f(void) { return JOIN(__TI, ME__)[7]; }\n",
    );
    call.run().assert_built();
    call.run().assert_built();
    sandbox.write(
        "k.c",
        "/* __TIME__ */ char f(void);\nchar f(void) { return \"12:00:00\"[7]; }\n",
    );
    call.run().assert_built();
    call.run().assert_hit();
}

#[test]
fn what_cannot_be_tracked_passes_through_with_its_reason() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cpp", "#include \"h.h\"\nint f() { return 1; }\n");
    sandbox.write("j.cpp", "");
    sandbox.write("h.h", "");
    sandbox.write("library.cpp", "#ifdef COM\n#import \"a.tlb\"\n#endif\n");
    sandbox.write("module.cpp", "struct module {};\nmodule m;\n");
    for (line, reason) in [
        ("/c k.cpp /Ych.h", "precompiled header"),
        ("/c k.cpp /FA", "option with side files"),
        ("/c k.cpp /novel", "unknown option"),
        ("/c k.cpp -Xclang -print-stats", "unknown option"),
        ("/c k.cpp j.cpp", "several sources in one call"),
        ("/c k.cpp -fmodules", "C++ modules"),
        ("/c module.cpp", "C++ modules"),
        ("/c library.cpp", "#import"),
        ("/E k.cpp", "not a compile"),
    ] {
        let call = clang_cl(&sandbox, line);
        let (ours, counts) = call.launch();
        counts.assert_passed_through(reason);
        let theirs = call.plain();
        assert_eq!(
            (ours.status, ours.stdout),
            (theirs.status, theirs.stdout),
            "{line}"
        );
    }
}

#[test]
fn verification_compares_only_objects_without_a_time() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value = 1;\n");
    for call in [
        clang_cl(&sandbox, "/c k.c"),
        call(&sandbox, CLANG_CL, "/c k.c"),
    ] {
        call.run().assert_built();
        assert_eq!(call.clone().env("GPUMAKE_VERIFY", "1").run().ran("cc"), 1);
        call.run().assert_hit();
    }
}

#[test]
fn ninja_learns_the_headers_of_a_cmake_project_from_a_hit() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(sample CXX)\nadd_library(sample OBJECT k.cpp)\n\
         target_include_directories(sample SYSTEM PRIVATE \"in clude\")\n",
    );
    sandbox.write("k.cpp", "#include <x.h>\nint answer() { return ANSWER; }\n");
    sandbox.cmake(&format!(
        "-B build -G Ninja -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER={CLANG_CL} \
         -DCMAKE_CXX_COMPILER_WORKS=ON -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY \
         -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_COMPILER_LAUNCHER=gpumake"
    ));
    for (answer, verdict) in [(7, "built"), (8, "built"), (7, "hit"), (9, "built")] {
        Counts::take(&sandbox);
        sandbox.write("in clude/x.h", format!("#define ANSWER {answer}\n"));
        sandbox.cmake("--build build");
        let counts = Counts::take(&sandbox);
        assert_eq!(counts.calls(verdict), 1, "{}", counts.0);
    }
}
