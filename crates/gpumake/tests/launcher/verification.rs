//! Each check of `GPUMAKE_VERIFY` passes on a sound reuse, and fails on a planted difference.

use crate::harness::{Call, KERNEL, call, nvcc, shorten_prelude, text};
use crate::support::Sandbox;

/// Has `tool` add a line to the file that follows `option`, unless it is also given `unless`.
fn planted<'a>(call: Call<'a>, tool: &str, option: &str, unless: &str) -> Call<'a> {
    let skip = format!("case \"$*\" in *{unless}*) exit ;; esac");
    let add = format!("while [ \"$1\" != {option} ]; do shift; done; echo >> \"$2\"");
    call.after(tool, &format!("[ -n \"$PLANT\" ] || exit 0; {skip}; {add}"))
}

/// Builds `first`, and then verifies each of `later`: one as it is, and one with the difference.
#[track_caller]
fn fails_on<'a>(first: &Call<'_>, later: impl Fn(u8) -> Call<'a>, output: &str) {
    first.run();
    later(1).env("GPUMAKE_VERIFY", "1").run();
    let failed = later(2)
        .env("GPUMAKE_VERIFY", "1")
        .env("PLANT", "1")
        .launch()
        .0;
    let message = text(&failed.stderr);
    assert_eq!(failed.status.code(), Some(1), "{message}");
    assert!(
        message.contains("verification failed") && message.contains(output),
        "{message}"
    );
}

#[test]
fn a_whole_call() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value;\n");
    let call = planted(call(&sandbox, "gcc", "-c k.c"), "as", "-o", "never");
    fails_on(&call, |_| call.clone(), ".o`");
}

#[test]
fn a_stage() {
    let sandbox = Sandbox::new();
    shorten_prelude(&sandbox);
    sandbox.write("k.cu", KERNEL);
    let call = |number| {
        planted(
            nvcc(&sandbox, &format!("-fatbin k.cu -DUNUSED={number}")),
            "ptxas",
            "-o",
            "never",
        )
    };
    fails_on(&call(0), call, ".cubin`");
}

#[test]
fn the_cut_off() {
    let sandbox = Sandbox::new();
    shorten_prelude(&sandbox);
    let call = |lines: u8| {
        sandbox.write("k.cu", "\n".repeat(lines.into()) + KERNEL);
        planted(
            nvcc(&sandbox, "-ptx k.cu"),
            "cicc",
            "-o",
            "--device-syntax-only",
        )
    };
    fails_on(&call(0), call, ".ptx`");
}

#[test]
fn another_checkout_s_host_code() {
    let sandbox = Sandbox::new();
    let call = |folder: u8| {
        sandbox.write(format!("{folder}/k.cu"), KERNEL);
        planted(
            nvcc(&sandbox, "-c k.cu").within(&folder.to_string()),
            "cc1plus",
            "-o",
            "never",
        )
    };
    fails_on(&call(0), call, "host.s`");
}

#[test]
fn a_module_id_that_is_substituted_in_the_host_code() {
    let sandbox = Sandbox::new();
    let source = "namespace { __global__ void k() {} }\nvoid launch() { k<<<1, 1>>>(); }\n";
    let call = |folder: u8| {
        sandbox.write(format!("{folder}/k.cu"), source);
        let call = nvcc(&sandbox, "-c k.cu").within(&folder.to_string());
        planted(
            call,
            "cudafe++",
            "--gen_c_file_name",
            "--gen_module_id_file",
        )
    };
    fails_on(&call(0), call, ".cudafe1.cpp`");
}
