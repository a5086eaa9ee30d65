//! What root builds in a user's project belongs to the user, and what it installs belongs to root.

use std::io::Write;
use std::os::unix::process::CommandExt;

use assert_cmd::Command;

use crate::projects::*;
use crate::support::{Sandbox, gpumake};

/// An id with no account, so that the sandbox's home stays in use.
const USER: u32 = 54321;

const MANIFEST: &str = r#"
library = [{ name = "value", kind = "shared", sources = ["value.c"] }]
executable = [{ name = "app", sources = ["main.c"], uses = ["value"] }]
"#;

/// A project of the user's, with a prefix that only root can write. `None` without root.
fn users_project() -> Option<Sandbox> {
    if !nix::unistd::geteuid().is_root() {
        // The test harness would swallow `eprintln!`.
        std::io::stderr()
            .write_all(b"skipped: this test needs root\n")
            .unwrap();
        return None;
    }
    let files = [
        ("main.c", PRINT_CALL),
        ("value.c", "int value(void) { return 1; }"),
    ];
    let sandbox = project(MANIFEST, &files);
    // The user may not be able to reach the checkout.
    sandbox.output("cp", &[gpumake().to_str().unwrap(), "../gpumake"]);
    sandbox.output("chown", &["-R", &format!("{USER}:{USER}"), ".."]);
    sandbox.output("mkdir", &["-m", "755", "../prefix"]);
    Some(sandbox)
}

fn as_user(sandbox: &Sandbox, command: &str) -> Printed {
    let mut process = sandbox.process(sandbox.path("../gpumake"));
    process.arg(command).uid(USER).gid(USER);
    ends_with(0, &mut Command::from_std(process))
}

#[track_caller]
fn assert_only_the_prefix_is_roots(sandbox: &Sandbox) {
    let roots = [
        "..",
        "-path",
        "../prefix",
        "-prune",
        "-o",
        "-uid",
        "0",
        "-print",
    ];
    assert_eq!(sandbox.output("find", &roots), "");
    let users = ["../prefix", "!", "-uid", "0", "-o", "!", "-gid", "0"];
    assert_eq!(sandbox.output("find", &users), "");
}

#[test]
fn the_user_builds_and_cleans_after_root_has_installed() {
    let Some(sandbox) = users_project() else {
        return;
    };
    as_user(&sandbox, "build");
    sandbox.replace("value.c", "1", "2");
    sandbox.ok("install --prefix ../prefix --libdir lib64");
    sandbox.ok("build --profile debug");
    assert_eq!(sandbox.output(sandbox.path("../prefix/bin/app"), &[]), "2");
    assert_only_the_prefix_is_roots(&sandbox);
    assert_eq!(as_user(&sandbox, "run").stdout, "2");
    as_user(&sandbox, "clean");
    assert!(!sandbox.has("gpumake-out"));
}

#[test]
fn a_first_build_under_sudo_is_the_users_too() {
    let Some(sandbox) = users_project() else {
        return;
    };
    let mut install = sandbox.line("install --prefix ../prefix");
    ends_with(0, install.env("SUDO_UID", USER.to_string()));
    assert_only_the_prefix_is_roots(&sandbox);
    assert_eq!(as_user(&sandbox, "run").stdout, "1");
}
