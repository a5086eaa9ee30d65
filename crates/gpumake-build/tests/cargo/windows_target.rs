//! A build script on Linux whose crate is for Windows.

use crate::package::{Package, WHEELS, assert_mentions, fails, succeeds};

#[test]
fn modules_are_built_and_a_library_is_refused() {
    let script = r#"Build::new().file("fill.cu").modules("kernels")?;
        match std::env::var_os("LIBRARY") {
            Some(_) => Build::new().file("fill.cu").library("fill"),
            None => Ok(()),
        }"#;
    let package = Package::new("windows_target", WHEELS, script);
    package.write(
        "fill.cu",
        "extern \"C\" __global__ void fill(int* out) { *out = 1; }",
    );
    // The script is run as Cargo would run it, which needs no standard library for the target.
    let (script, _) = package.script_and_output();
    let output = package.path("out");
    let for_target = |target: &str| {
        let mut command = package.command(&script);
        command
            .env("TARGET", target)
            .env("HOST", "x86_64-unknown-linux-gnu");
        command
            .env("CARGO_MANIFEST_DIR", package.path(""))
            .env("OUT_DIR", &output);
        command.env("TARGET_CXX", "x86_64-w64-mingw32-g++");
        command
    };
    succeeds(&mut for_target("x86_64-pc-windows-gnu"));
    assert_mentions(
        &std::fs::read_to_string(output.join("kernels.rs")).unwrap(),
        &["FILL"],
    );
    let refused = fails(for_target("x86_64-pc-windows-msvc").env("LIBRARY", "1"));
    assert_mentions(
        &refused.err,
        &["nvcc cannot compile host code for x86_64-pc-windows-msvc"],
    );
}
