//! Folders and headers whose names are not UTF-8 cost no result and no line of the journal.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::harness::{Counts, call, nvcc, text};
use crate::support::Sandbox;

fn latin() -> &'static Path {
    Path::new(OsStr::from_bytes(b"caf\xe9"))
}

fn run_in(sandbox: &Sandbox, folder: &Path, args: &[&str]) -> String {
    let mut command = sandbox.gpumake(args);
    let result = command.current_dir(sandbox.path(folder)).assert().success();
    text(&result.get_output().stdout)
}

#[test]
fn a_call_in_such_a_folder_is_reused_and_explained() {
    let sandbox = Sandbox::new();
    sandbox.write(latin().join("k.cu"), "namespace { __global__ void k() {} }");
    let compiler = sandbox.nvcc();
    let compile = [compiler.to_str().unwrap(), "-c", "k.cu"];
    sandbox.write(latin().join("k.c"), "int x;");
    run_in(&sandbox, latin(), &["gcc", "-c", "k.c", "-o", "c.o"]);
    run_in(&sandbox, latin(), &compile);
    let explained = run_in(&sandbox, latin(), &["explain", "--json"]);
    for subject in [r#""subject": "k.c""#, r#""subject": "k.cu""#] {
        assert!(explained.contains(subject), "{explained}");
    }
    let stats = sandbox.json(&["cache", "stats", "--zero", "--json"]);
    assert_eq!(stats["faults"], 0);
    run_in(&sandbox, latin(), &["gcc", "-c", "k.c", "-o", "c.o"]);
    Counts::take(&sandbox).assert_hit();
}

#[test]
fn such_a_header_is_shown_to_a_person_and_refused_in_json() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", b"#include \"caf\xe9\"\n");
    for contents in ["int x;", "int y;"] {
        sandbox.write(latin(), contents);
        call(&sandbox, "gcc", "-c k.c")
            .check(&["k.o"])
            .assert_built();
    }
    let explained = run_in(&sandbox, Path::new(""), &["explain"]);
    assert!(explained.contains("caf\u{fffd} changed"), "{explained}");
    run_in(&sandbox, Path::new(""), &["report"]);
    for command in ["explain", "report"] {
        let result = sandbox.gpumake(&[command, "--json"]).assert().code(1);
        let said = text(&result.get_output().stderr);
        assert!(said.contains(r#"JSON cannot hold "caf\xE9""#), "{said}");
    }
}

#[test]
fn such_a_temporary_folder_gives_the_compilers_own_result() {
    let sandbox = Sandbox::new();
    sandbox.write(latin().join("present"), "");
    sandbox.write("k.cu", "__global__ void k() {}");
    let compile = nvcc(&sandbox, "-ptx k.cu").env("TMPDIR", sandbox.path(latin()));
    compile
        .check(&["k.ptx"])
        .assert_passed_through("argument is not UTF-8");
}

#[test]
fn such_an_include_folder_is_searched_for_headers_that_appear() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include <x.h>\n");
    sandbox.write("late/x.h", "int late;\n");
    let folders = std::env::join_paths([latin(), Path::new("late")]).unwrap();
    let call = call(&sandbox, "gcc", "-c k.c").env("CPATH", folders);
    crate::staleness::rebuilds_after(&call, "k.o", || {
        sandbox.write(latin().join("x.h"), "int early;\n")
    });
}
