//! The build script runs when it must, and compiles only what the cache lacks.

use std::path::Path;

use crate::package::{Package, WHEELS, assert_mentions, succeeds};

const SCRIPT: &str = r#"Build::new().file("k.cu").include("first").include("second").format(Format::Ptx).modules("kernels")"#;

fn package(name: &'static str) -> Package {
    let package = Package::new(name, WHEELS, SCRIPT);
    package.write("first/unrelated.h", "");
    package.write("second/outer.cuh", "#include \"../../outside/inner.cuh\"");
    package.write(
        "../outside/inner.cuh",
        "#ifndef VALUE\n#define VALUE 1111\n#endif",
    );
    package.write(
        "k.cu",
        "#include <outer.cuh>\n__global__ void k(int *out) { int unused; *out = VALUE; }\n\
         __global__ void place(int *out) { *out = sizeof __FILE__ * 1000 + 1; }",
    );
    package.write_main(r#"print!("{}", kernels::k::TEXT)"#);
    package
}

#[test]
fn each_change_reaches_the_binary_and_no_change_runs_nothing() {
    let package = package("changes");
    let first = succeeds(&mut package.cargo(&["run"]));
    // The file is `k.cu` to the compiler, wherever the crate is.
    assert_mentions(&first.out, &[", 1111;", ", 5001;"]);
    assert_mentions(
        &first.err,
        &[
            "warning: changes@0.0.0: ",
            "\"unused\" was declared but never referenced",
        ],
    );
    assert_mentions(
        &succeeds(&mut package.cargo(&["build", "-v"])).err,
        &["Fresh changes"],
    );

    package.write(
        "../outside/inner.cuh",
        "#ifndef VALUE\n#define VALUE 2222\n#endif",
    );
    assert_mentions(&succeeds(&mut package.cargo(&["run"])).out, &[", 2222;"]);

    let mut with_variable = package.cargo(&["run"]);
    assert_mentions(
        &succeeds(with_variable.env("NVCC_APPEND_FLAGS", "-DVALUE=3333")).out,
        &[", 3333;"],
    );

    package.write("first/outer.cuh", "#define VALUE 4444");
    assert_mentions(&succeeds(&mut with_variable).out, &[", 4444;"]);
    assert_mentions(
        &succeeds(with_variable.env("GPUMAKE_ARCHS", "90")).out,
        &[".target sm_90"],
    );
}

/// Runs a package's compiled script for an empty `OUT_DIR`, and gives the calls that start programs
/// or may write.
fn traced(package: &Package, script: &Path, cache: &str) -> Vec<String> {
    let release = package.home().join("release");
    let _ = std::fs::remove_dir_all(&release);
    std::fs::create_dir(&release).unwrap();
    let mut traced = package.command("strace");
    traced
        .args(["-f", "-o", "../trace", "-e", "trace=execve,openat,mkdir"])
        .arg(script)
        .envs([("TARGET", "same"), ("HOST", "same"), ("PROFILE", "release")])
        .env("GPUMAKE_CACHE_DIR", package.home().join(cache))
        .env(
            "CARGO_MANIFEST_DIR",
            package.path("").canonicalize().unwrap(),
        );
    succeeds(traced.env("OUT_DIR", &release));
    let trace = std::fs::read_to_string(package.home().join("trace")).unwrap();
    trace.lines().map(String::from).collect()
}

#[test]
fn another_profile_starts_no_compiler_and_any_writes_only_its_output_and_the_cache() {
    let package = package("profiles");
    let (script, debug) = package.script_and_output();
    let warm = traced(&package, &script, "cache");
    let ptx = |folder: &Path| std::fs::read(folder.join("kernels/k.ptx")).unwrap();
    assert_eq!(ptx(&package.home().join("release")), ptx(&debug));
    let programs = Vec::from_iter(warm.iter().filter(|call| call.contains("execve(")));
    assert_eq!(programs.len(), 1, "{programs:#?}");

    let cold = traced(&package, &script, "cache-cold");
    let allowed = ["/profiles/release", "/profiles/cache", "/dev/null"];
    let (inside, outside): (Vec<_>, Vec<_>) = (warm.iter().chain(&cold))
        .filter(|call| call.contains("O_CREAT") || call.contains("mkdir("))
        .partition(|call| allowed.iter().any(|path| call.contains(path)));
    assert!(!inside.is_empty() && outside.is_empty(), "{outside:#?}");
}
