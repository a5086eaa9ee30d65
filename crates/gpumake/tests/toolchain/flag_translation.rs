//! `gpumake flags` translates, drops or rewrites each flag, and says which.

use serde_json::{Value, json};

use crate::fixtures::{assert_mentions, run};
use crate::support::Sandbox;

fn translate(host: &str, flags: &[&str]) -> Value {
    Sandbox::new().json(&[&["flags", "--json", "--host", host, "--"], flags].concat())
}

#[test]
fn no_flags_give_no_arguments() {
    assert_eq!(
        translate("gcc", &[]),
        json!({ "args": [], "dropped": [], "rewritten": [] })
    );
}

#[test]
fn values_stay_with_their_flags_in_order() {
    let flags = [
        "-D", "N", "-DN", "-DOFF", "-DA", "-UA", "-isystem", "a b", "-target", "X", "-Werror",
        "-Wshadow", "-pthread",
    ];
    let expected = [
        "-DN",
        "-DN",
        "-DOFF",
        "-DA",
        "-UA",
        "-isystem=a b",
        "-Xcompiler=-target,X",
        "-Xcompiler=-Werror",
        "-Xcompiler=-Wshadow",
        "-Xcompiler=-pthread",
    ];
    assert_eq!(
        translate("clang", &flags),
        json!({ "args": expected, "dropped": [], "rewritten": [] })
    );
}

#[test]
fn each_dropped_flag_has_its_reason() {
    for (line, reason) in [
        ("-flto", "fatbinData"),
        ("-flto=auto", "fatbinData"),
        ("-flto=thin", "fatbinData"),
        ("-Wpedantic", "line marker"),
        ("-pedantic-errors", "line marker"),
        ("-static", "linker"),
        ("-MF k.d", "several times"),
        ("-fsanitize=address", "sanitizers"),
        ("-fcoverage-mapping", "coverage"),
        ("-msse4.2", "device passes"),
        ("-target aarch64-linux-gnu", "only clang"),
        ("-std=gnu11", "standard of C"),
    ] {
        let result = translate("gcc", &line.split(' ').collect::<Vec<_>>());
        assert_eq!(
            (&result["args"], &result["dropped"][0]["flag"]),
            (&json!([]), &json!(line))
        );
        assert_mentions(result["dropped"][0]["reason"].as_str().unwrap(), &[reason]);
    }
}

#[test]
fn the_standard_and_openmp_are_rewritten() {
    let result = translate("gcc", &["-std=c++14", "-std=gnu++17", "-fopenmp=libomp"]);
    assert_eq!(result["args"], json!(["-std=c++17", "-Xcompiler=-fopenmp"]));
    assert_eq!(result["dropped"][0]["flag"], "-std=c++14");
    let rewritten = json!([{ "flag": "-std=gnu++17", "to": "-std=c++17" }, { "flag": "-fopenmp=libomp", "to": "-fopenmp" }]);
    assert_eq!(result["rewritten"], rewritten);
    assert_eq!(
        translate("clang", &["-fopenmp=libomp"])["args"],
        json!(["-Xcompiler=-fopenmp=libomp"])
    );
}

#[test]
fn msvc_spellings_are_translated() {
    let line =
        r#"/DA#1 /D B /I"C:\Program Files\x" /FIpre.h /std:c++17 /W4 /MD /openmp /Zc:inline /GL"#;
    let result = Sandbox::new().json(&["flags", "--json", "--host", "msvc", "--line", line]);
    let expected = [
        "-DA=1",
        "-DB",
        r"-IC:\Program Files\x",
        "-include=pre.h",
        "-std=c++17",
        "-Xcompiler=/W4",
        "-Xcompiler=/MD",
        "-Xcompiler=/openmp",
    ];
    assert_eq!(result["args"], json!(expected));
    assert_eq!(
        (&result["dropped"][0]["flag"], &result["dropped"][1]["flag"]),
        (&json!("/Zc:inline"), &json!("/GL"))
    );
}

#[test]
fn plain_output_suits_a_shell_and_drops_nothing_silently() {
    let sandbox = Sandbox::new();
    let line = r#"eval "printf '%s\n' $(gpumake flags -- -flto '-DT=P<a, "b">' -O2)""#;
    let printed = run(sandbox.command("sh").args(["-c", line]), 0);
    assert_eq!(printed.out, "-DT=P<a\\, \\\"b\\\">\n-Xcompiler=-O2");
    assert_mentions(&printed.err, &["warning: `-flto` is dropped"]);
}

#[test]
fn a_bad_flag_is_quoted_beside_a_right_form() {
    let sandbox = Sandbox::new();
    for (flag, form) in [
        ("-I", "-I FOLDER"),
        ("O2", "start with a dash"),
        ("-O2 -Wall", "`-O2` `-Wall`"),
        ("-D=1", "-DNAME=VALUE"),
        ("-std=c++71", "-std=c++17"),
        ("--use_fast_math", "cuda-flags"),
    ] {
        assert_mentions(
            &run(&mut sandbox.gpumake(&["flags", "--", flag]), 2).err,
            &[&format!("`{flag}`"), form],
        );
    }
}
