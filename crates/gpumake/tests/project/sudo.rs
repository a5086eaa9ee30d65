//! What root builds in a user's project belongs to the user, and what it installs or runs is root's.

use std::os::unix::process::CommandExt;

use assert_cmd::Command;

use crate::projects::*;
use crate::support::{Sandbox, gpumake, skip};

/// An id with no account, so that the sandbox's home stays in use.
const USER: u32 = 54321;

const MANIFEST: &str = r#"
library = [{ name = "value", kind = "shared", sources = ["value.c"] }]
executable = [{ name = "app", sources = ["main.c"], uses = ["value"] }]
"#;

/// A project of the user's, with a prefix that only root can write. `None` without root.
fn users_project() -> Option<Sandbox> {
    if !nix::unistd::geteuid().is_root() {
        skip("this test needs root");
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

const PRINT_IDENTITY: &str = r#"
    int system(const char*);
    int main(void) { return system("grep -E '^(Uid|Gid|Groups)' /proc/self/status; echo $HOME"); }
"#;

#[test]
fn a_program_is_built_as_the_user_and_runs_as_root() {
    let Some(sandbox) = users_project() else {
        return;
    };
    sandbox.manifest(
        "executable = [{ name = 'app', sources = ['main.c'] }]\n\
         test = [{ name = 'check', run = 'app' }]\n\
         bench = [{ name = 'speed', run = 'app' }]\n\
         task = [{ name = 'chore', run = 'app' }]",
    );
    sandbox.write("main.c", PRINT_IDENTITY);
    let roots = sandbox.ok("run").stdout;
    assert_has(&roots, "Uid:\t0\t0\t0\t0");
    for command in ["run", "test", "bench", "task"] {
        sandbox.output("rm", &["-r", "gpumake-out", "../cache"]);
        let mut process = sandbox.line(command);
        let printed = ends_with(0, process.arg("-v").env("SUDO_UID", USER.to_string()));
        let printed = printed.stdout + &printed.stderr;
        roots.lines().for_each(|line| assert_has(&printed, line));
        assert_only_the_prefix_is_roots(&sandbox);
    }
}

#[test]
fn a_program_keeps_roots_home_when_the_build_takes_the_users() {
    let Some(sandbox) = users_project() else {
        return;
    };
    // Only a user with an account has a home to build with.
    let user = nix::unistd::User::from_name("nobody").unwrap().unwrap();
    sandbox.manifest(
        "executable = [{ name = 'app', sources = ['main.c'] }]\n\
         bench = [{ name = 'speed', run = 'app' }]",
    );
    sandbox.write("main.c", PRINT_IDENTITY);
    sandbox.output("mkdir", &["gpumake-out"]);
    sandbox.output("chown", &["-R", "nobody", ".."]);
    sandbox.output("chown", &["root", "../home", "../prefix"]);
    for command in ["run", "bench --junit ../prefix/reports/speed.xml"] {
        assert_has(
            &sandbox.ok(command).stdout,
            sandbox.home().to_str().unwrap(),
        );
    }
    let others = ["gpumake-out", "!", "-uid", &user.uid.to_string()];
    assert_eq!(sandbox.output("find", &others), "");
    assert!(sandbox.has("../prefix/reports/speed.xml"));
}

#[test]
fn what_tuning_writes_is_the_users() {
    let Some(sandbox) = users_project() else {
        return;
    };
    sandbox.manifest(
        "[[tune]]\nname = 'fill'\nsource = 'fill.cl'\nsize = { n = 8 }\n\
         parameters = { BLOCK = [1] }\nblock = ['BLOCK']\ngrid = ['n']\n\
         arguments = [{ name = 'y', type = 'single', length = 'n', output = true }]",
    );
    let kernel = "__kernel void fill(__global float* y) { y[get_global_id(0)] = 1; }";
    sandbox.write("fill.cl", kernel);
    sandbox.output("chown", &[&USER.to_string(), "fill.cl"]);
    let mut tune = sandbox.command(sandbox.path("../gpumake"));
    ends_with(0, tune.arg("tune").env("SUDO_UID", USER.to_string()));
    assert!(sandbox.has("tuning.toml"));
    assert_only_the_prefix_is_roots(&sandbox);
}
