//! A name that is not UTF-8 keeps its bytes, or is refused. It never turns into another name.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use gpumake_engine::search::contains;

use crate::projects::*;
use crate::support::Sandbox;

const APP: &str = "executable = [{ name = 'app', sources = ['*.c'] }]";

fn name(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

#[test]
fn a_source_is_built_and_left_out_of_the_compile_database() {
    let sandbox = project(APP, &[("main.c", PRINT_CALL)]);
    sandbox.write(name(b"caf\xe9.c"), "int value(void) { return 1; }");
    let run = sandbox.ok("run");
    assert_eq!(run.stdout, "1");
    assert_has(&run.stderr, r"not valid UTF-8, such as");
    assert_has(&run.stderr, r"caf\xE9.c");
    let database = sandbox.read_text("gpumake-out/compile_commands.json");
    assert_has(&database, "main.c");
    assert_lacks(&database, "caf");
}

#[test]
fn an_installation_prints_the_paths_that_it_wrote() {
    let sandbox = project(APP, &[("main.c", EMPTY_MAIN)]);
    let mut install = sandbox.line("install --prefix");
    let result = install.arg(name(b"caf\xe9")).assert().success();
    let printed = result.get_output().stdout.trim_ascii_end();
    assert!(sandbox.path(name(printed)).is_file());
}

#[test]
fn a_path_that_would_be_part_of_a_flag_is_refused() {
    let sandbox = project(APP, &[("main.c", EMPTY_MAIN)]);
    let folder = sandbox.path(name(b"caf\xe9"));
    sandbox.write(folder.join("include/found.h"), "");
    let module = b"Name: m\nDescription: m\nVersion: 1\nCflags: -I/caf\xe9\n";
    sandbox.write(folder.join("lib/pkgconfig/module.pc"), module);
    let assert_refused = |command: &mut assert_cmd::Command, subject: &str| {
        let printed = ends_with(2, command).stderr;
        assert_has(&printed, &format!("{subject} is not valid UTF-8"));
        assert_has(&printed, r"caf\xE9");
    };
    for (flag, subject) in [("--out-dir", "output folder"), ("--sysroot", "sysroot")] {
        assert_refused(sandbox.line("build").arg(flag).arg(&folder), subject);
    }
    for (search, keys, subject) in [
        ("header = 'found.h'", "uses = ['outside']", "`outside`"),
        ("pkg-config = 'module'", "uses = ['outside']", "`outside`"),
        (
            "header = 'stdio.h'",
            "defines = ['P=${env.CMAKE_PREFIX_PATH}']",
            "`CMAKE_PREFIX_PATH`",
        ),
    ] {
        sandbox.manifest(&format!(
            "dependencies.outside = {{ {search} }}\n\
             executable = [{{ name = 'app', sources = ['main.c'], {keys} }}]"
        ));
        assert_refused(
            sandbox.line("build").env("CMAKE_PREFIX_PATH", &folder),
            subject,
        );
    }
}

#[test]
fn an_embedded_include_is_found_and_named_in_the_depfile() {
    let sandbox = Sandbox::new();
    sandbox.write("kernel.cl", b"#include \"caf\xe9.h\"\n");
    sandbox.write(name(b"caf\xe9.h"), "int included;\n");
    sandbox.ok("embed kernel.cl -o kernel.h --depfile kernel.d");
    assert!(contains(&sandbox.read("kernel.d"), b"\ncaf\xe9.h:\n"));
}

#[test]
fn a_dry_run_prints_commands_that_a_shell_can_run() {
    let sandbox = project(APP, &[("main.c", PRINT_CALL)]);
    sandbox.write(name(b"\xe9 caf\xe9.c"), "int value(void) { return 1; }");
    let commands = sandbox.ok("build --dry-run").stdout;
    sandbox.ok("build");
    let program = "gpumake-out/release/bin/app";
    sandbox.output("sh", &["-ec", &format!("rm {program}\n{commands}")]);
    assert_eq!(sandbox.output(sandbox.path(program), &[]), "1");
}

#[test]
fn a_variable_that_names_compilers_or_flags_is_refused() {
    let sandbox = project(APP, &[("main.c", EMPTY_MAIN)]);
    for (variable, value) in [("CFLAGS", b"-Icaf\xe9"), ("CXX", b"./caf\xe9")] {
        let result = sandbox.line("build").env(variable, name(value)).assert();
        let said = String::from_utf8_lossy(&result.failure().get_output().stderr).into_owned();
        assert_has(&said, &format!("{variable} is not valid UTF-8"));
    }
}

#[test]
fn json_that_cannot_hold_a_path_is_an_error_that_names_it() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path(name(b"caf\xe9"));
    let mut stats = sandbox.line("cache stats --json");
    let said = ends_with(1, stats.env("GPUMAKE_CACHE_DIR", &folder)).stderr;
    assert_has(&said, r#"caf\xE9", which is not valid UTF-8"#);

    sandbox.write("k.cu", "__global__ void k() {}");
    let mut nvcc = sandbox.command(sandbox.nvcc());
    nvcc.args(["-cubin", "k.cu", "-o"])
        .arg(&folder)
        .assert()
        .success();
    for command in ["kernels --json", "inspect --json"] {
        let said = ends_with(1, sandbox.line(command).arg(&folder)).stderr;
        assert_has(&said, r#"caf\xE9", which is not valid UTF-8"#);
    }
}
