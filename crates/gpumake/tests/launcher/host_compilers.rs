//! gcc and clang are cached too, so that gpumake can be a build's only launcher.

use crate::harness::call;
use crate::support::Sandbox;

#[test]
fn objects_and_warnings_are_the_compilers() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cpp",
        "#include <vector>\nint f(std::vector<int>& v, int unused) { return v[0]; }\n",
    );
    sandbox.write("flags", "-O2 '-DTEXT=\"a b\"'\n-Wextra");
    for compiler in ["g++", "clang++", "aarch64-linux-gnu-g++"] {
        let call = call(&sandbox, compiler, "-g @flags -c k.cpp");
        assert_eq!(call.check(&["k.o"]).ran("cc"), 1);
        call.check(&["k.o"]).assert_hit();
    }
}

#[test]
fn a_system_header_counts_though_the_depfile_omits_it() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include <x.h>\nint value = VALUE;\n");
    for value in [1, 2] {
        sandbox.write("system/x.h", format!("#define VALUE {value}\n"));
        call(&sandbox, "gcc", "-isystem system -MMD -c k.c")
            .check(&["k.o", "k.d"])
            .assert_built();
    }
}

#[test]
fn everything_else_runs_unchanged() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int main(void) { return 0; }\n");
    for (line, file, reason) in [
        (
            "k.c -o program",
            "program",
            "compiles and links in one call",
        ),
        ("-E k.c -o k.i", "k.i", "not a compile"),
        ("-c k.c -save-temps", "k.s", "option with side files"),
    ] {
        call(&sandbox, "gcc", line)
            .check(&[file])
            .assert_passed_through(reason);
    }
    call(&sandbox, "gcc", "-c k.c -o /dev/zero")
        .check(&[])
        .assert_passed_through("output is not a plain file");
    call(&sandbox, "gcc", "-c none.c")
        .check(&[])
        .assert_passed_through("input is missing or not a plain file");
    call(&sandbox, "/bin/false", "")
        .check(&[])
        .assert_passed_through("unknown compiler");
}

#[test]
fn a_failed_compile_leaves_its_depfile() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int broken(\n");
    assert_eq!(
        call(&sandbox, "gcc", "-MD -c k.c")
            .check(&["k.o", "k.d"])
            .calls("failed"),
        1
    );
}

#[test]
fn a_missing_temporary_folder_is_left_to_the_compiler() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value;\n");
    let call = call(&sandbox, "gcc", "-c k.c").env("TMPDIR", sandbox.path("gone"));
    call.check(&["k.o"])
        .assert_passed_through("no temporary folder");
}

#[test]
fn a_source_named_as_the_output_is_not_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value;\n");
    call(&sandbox, "gcc", "-c k.c -o ./k.c")
        .check(&[])
        .assert_passed_through("refused by the compiler");
    assert_eq!(sandbox.read_text("k.c"), "int value;\n");
}
