//! `init`, `clean`, the compilation database and the schema.

use std::path::Path;

use crate::projects::*;
use crate::support::Sandbox;

#[test]
fn a_new_project_builds_and_clangd_reads_its_cuda_source() {
    let sandbox = Sandbox::new();
    ends_with(0, &mut sandbox.gpumake(&["init", "My \"new\" one"]));
    let in_project = |program: &str, args: &[&str]| {
        let mut command = sandbox.command(program);
        command
            .args(args)
            .current_dir(sandbox.path("My \"new\" one"));
        command
    };
    let tested = ends_with(0, &mut in_project("gpumake", &["test", "--archs", "90"]));
    assert_has(&tested.stderr, "link My__new__one_test");
    assert_has(&tested.stderr, "0 failed");

    let check = ["--check=src/saxpy.cu", "--check-lines=1"];
    assert_has(
        &ends_with(0, &mut in_project("clangd", &check)).stderr,
        "0 errors",
    );
    sandbox.replace("My \"new\" one/src/saxpy.cu", "threadIdx.x", "threadIdx.w");
    in_project("clangd", &check).assert().failure();
}

#[test]
fn init_overwrites_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("src/main.cpp", "mine");
    assert_has(
        &sandbox.status(2, "init").stderr,
        "src/main.cpp exists already",
    );
    assert_eq!(sandbox.read_text("src/main.cpp"), "mine");
    assert!(!sandbox.has("gpumake.toml"));

    sandbox.write("other/tests", "a file where a folder is needed");
    sandbox.status(1, "init other");
    assert!(!sandbox.has("other/gpumake.toml"));
}

#[test]
fn clean_removes_only_a_folder_with_the_marker() {
    let sandbox = project(
        "executable = [{ name = 'app', sources = ['main.c'] }]",
        &[("main.c", EMPTY_MAIN), ("mine/notes", "")],
    );
    for line in [
        "build --out-dir mine",
        "clean --out-dir mine",
        "build --out-dir .",
        "clean --out-dir .",
    ] {
        assert_has(&sandbox.status(2, line).stderr, "not gpumake's marker");
    }
    sandbox.ok("build");
    std::os::unix::fs::symlink(sandbox.path("mine"), sandbox.path("gpumake-out/link")).unwrap();
    sandbox.write("gpumake.toml", "a manifest that cannot be read");
    sandbox.ok("clean");
    assert!(!sandbox.has("gpumake-out") && sandbox.has("mine/notes"));
    assert_has(&sandbox.ok("clean").stderr, "Nothing to remove");
}

#[test]
fn clean_with_a_profile_removes_that_profile_alone() {
    let sandbox = project("", &[]);
    sandbox.ok("build");
    sandbox.ok("build --profile debug");
    for flag in [
        "--profile=..",
        "--profile=",
        "--target=/",
        "--target=debug/..",
    ] {
        assert_has(
            &sandbox.status(2, &format!("clean {flag}")).stderr,
            "is not the name of",
        );
    }
    sandbox.ok("clean --profile debug");
    assert_eq!(
        sandbox.output("ls", &["gpumake-out"]),
        "compile_commands.json\nrelease\n"
    );

    sandbox.write("mine/debug/notes", "");
    sandbox.status(2, "clean --out-dir mine --profile debug");
    assert!(sandbox.has("mine/debug/notes"));
}

#[test]
fn no_folder_is_named_after_a_tilde() {
    let sandbox = project("", &[]);
    for line in ["build --out-dir=~/out", "install --prefix=~/.local"] {
        assert_has(&sandbox.status(2, line).stderr, "did not replace the `~`");
    }
    assert!(!sandbox.has("~"));
}

#[test]
fn the_compilation_database_follows_the_last_build_even_a_failed_one() {
    let sandbox = project(
        "executable = [{ name = 'app', sources = ['main.c'] }]",
        &[("main.c", "broken")],
    );
    for (profile, flag) in [("release", "-O3"), ("debug", "-g"), ("release", "-O3")] {
        sandbox.status(1, &format!("build -j 1 --profile {profile}"));
        let database: serde_json::Value =
            serde_json::from_slice(&sandbox.read("gpumake-out/compile_commands.json")).unwrap();
        assert_eq!(
            Path::new(database[0]["file"].as_str().unwrap()),
            sandbox.path("main.c").canonicalize().unwrap()
        );
        assert!(
            database[0]["arguments"]
                .as_array()
                .unwrap()
                .contains(&flag.into())
        );
    }
}

#[test]
fn the_schema_accepts_the_examples_and_refuses_mistakes() {
    let sandbox = Sandbox::new();
    sandbox.write("schema.json", sandbox.ok("schema").stdout);
    let validate = |manifest: &Path| {
        let script = "import json, jsonschema, sys, tomllib\n\
                      jsonschema.validate(tomllib.load(open(sys.argv[1], 'rb')), json.load(open('schema.json')))";
        sandbox
            .command("python3")
            .args(["-c", script])
            .arg(manifest)
            .assert()
    };
    for name in ["hello", "blas", "clblast"] {
        validate(
            &Path::new(env!("CARGO_MANIFEST_DIR"))
                .join(format!("../../examples/{name}/gpumake.toml")),
        )
        .success();
    }
    for mistake in [
        "library = [{ name = 'a', sorces = [] }]",
        "cuda.line-info = 1",
    ] {
        sandbox.manifest(mistake);
        assert_has(
            &String::from_utf8_lossy(
                &validate(Path::new("gpumake.toml"))
                    .failure()
                    .get_output()
                    .stderr,
            ),
            "ValidationError",
        );
    }
}
