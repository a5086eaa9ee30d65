//! Nothing is downloaded for a manifest with a mistake, or by a command that only lists.

use assert_cmd::Command;

use crate::projects::*;
use crate::support::Sandbox;

const MANIFEST: &str = r#"
cuda.toolkit = "13.99"
dependencies.lib.git = "../absent"
executable = [{ name = "app", sources = ["main.cu"], uses = ["lib", "cufft"], if = "cuda-version >= 13" }]
test = [{ name = "check", run = "app" }, { name = "theirs", run = "lib/tool" }]
"#;

/// A command on a machine that has no such toolkit, and no way to get it.
fn without_toolkit(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.line(line);
    command.env_remove("GPUMAKE_CUDA").env("PIP_NO_INDEX", "1");
    command
}

#[track_caller]
fn downloads_nothing(sandbox: &Sandbox, status: i32, line: &str) -> Printed {
    let printed = ends_with(status, &mut without_toolkit(sandbox, line));
    assert_lacks(&printed.stderr, "Fetching");
    assert_lacks(&printed.stderr, "Installing");
    printed
}

#[test]
fn listing_needs_no_download() {
    let sandbox = project(MANIFEST, &[("main.cu", "")]);
    let targets = downloads_nothing(&sandbox, 0, "targets").stdout;
    assert_has(&targets, "app");
    assert_has(&targets, "`lib` is not fetched yet");
    assert_eq!(
        downloads_nothing(&sandbox, 0, "test --list").stdout,
        "check\n"
    );
    assert_has(
        &downloads_nothing(&sandbox, 1, "build --dry-run").stderr,
        "gpumake fetch",
    );
    assert!(!sandbox.has("gpumake.lock"));
    assert_has(
        &ends_with(1, &mut without_toolkit(&sandbox, "build")).stderr,
        "Fetching lib",
    );
}

#[test]
fn a_mistake_shows_before_any_download() {
    for (from, to) in [
        ("main.cu", "mian.cu"),
        ("\"cufft\"", "\"cuft\""),
        ("run = \"app\"", "run = \"ap\""),
    ] {
        let sandbox = project(&MANIFEST.replace(from, to), &[("main.cu", "")]);
        assert_has(
            &downloads_nothing(&sandbox, 2, "build").stderr,
            "did you mean",
        );
    }
}
