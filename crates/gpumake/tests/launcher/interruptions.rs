//! A signal leaves no child, no temporary file and no partial output.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use crate::harness::{KERNEL, TWO_ARCHS, eventually, files_in, nvcc, signal};
use crate::support::Sandbox;

/// Starts a compile whose host stage hangs in a grandchild, and gives that one's process id.
/// `signals` is the option of `env` that says which signals are ignored.
fn start_hanging(sandbox: &Sandbox, signals: &str) -> (Child, String) {
    sandbox.write("k.cu", KERNEL);
    let hang = "case \"$*\" in *cudafe1.cpp*) sleep 600 & echo $! > new; mv new pid; wait ;; esac";
    sandbox.script("bin/g++", &format!("{hang}\nexec /usr/bin/g++ \"$@\""));
    let mut launcher = sandbox.process("env");
    launcher.args([signals, "gpumake"]).arg(sandbox.nvcc());
    let launcher = launcher
        .args(["-ccbin", "bin/g++", "-c", "k.cu"])
        .spawn()
        .unwrap();
    eventually(|| sandbox.path("pid").exists());
    (launcher, sandbox.read_text("pid").trim().to_owned())
}

fn is_running(pid: &str) -> bool {
    let status = std::fs::read_to_string(Path::new("/proc").join(pid).join("status"));
    status.is_ok_and(|status| !status.contains("(zombie)"))
}

#[test]
fn an_interrupt_ends_the_children_and_removes_the_temporary_files() {
    for (name, number) in [("HUP", 1), ("INT", 2), ("QUIT", 3), ("TERM", 15)] {
        let sandbox = Sandbox::new();
        let (mut launcher, sleeper) = start_hanging(&sandbox, "--default-signal");
        signal(&launcher, name);
        assert_eq!(launcher.wait().unwrap().signal(), Some(number));
        assert_eq!(files_in(&sandbox.temporary()), [] as [&Path; 0], "{name}");
        for held in ["store-v1/locks", "store-v1/budget", "store-v1/tmp"] {
            assert_eq!(files_in(&sandbox.cache().join(held)), [] as [&Path; 0]);
        }
        eventually(|| !is_running(&sleeper));
        assert!(!sandbox.path("k.o").exists());
    }
}

#[test]
fn a_signal_that_was_ignored_at_the_start_stays_ignored() {
    let sandbox = Sandbox::new();
    let (mut launcher, _) = start_hanging(&sandbox, "--ignore-signal=HUP,INT");
    // Pending signals arrive lowest number first.
    for name in ["HUP", "INT", "TERM"] {
        signal(&launcher, name);
    }
    assert_eq!(launcher.wait().unwrap().signal(), Some(15));
}

#[test]
fn the_jobserver_gets_its_tokens_back() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    // Of the three runs of ptxas, two hang, and one waits for a further token.
    let hang = "echo >> hung; exec sleep 600";
    crate::harness::shorten_prelude(&sandbox);
    sandbox.write("hung", "");
    sandbox.command("mkfifo").arg("tokens").assert().success();
    let mut options = std::fs::File::options();
    let mut tokens = options
        .read(true)
        .write(true)
        .open(sandbox.path("tokens"))
        .unwrap();
    tokens.write_all(b"+").unwrap();
    let jobserver = format!(
        "-j2 --jobserver-auth=fifo:{}",
        sandbox.path("tokens").display()
    );
    let call = nvcc(
        &sandbox,
        &format!("-fatbin k.cu {TWO_ARCHS} -gencode arch=compute_75,code=sm_75"),
    )
    .after("ptxas", hang)
    .env("MAKEFLAGS", jobserver)
    .env("GPUMAKE_JOBS", "3")
    .env("GPUMAKE_MEMORY", "16GiB");
    let mut launcher = call.launcher().spawn().unwrap();
    eventually(|| sandbox.read("hung").len() == 2);
    signal(&launcher, "TERM");
    launcher.wait().unwrap();
    tokens.write_all(b".").unwrap();
    let mut pipe = [0; 8];
    let length = tokens.read(&mut pipe).unwrap();
    assert_eq!(&pipe[..length], b"+.");
}

#[test]
fn a_kill_at_any_moment_leaves_the_output_whole_or_absent() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    let call = nvcc(&sandbox, "-c k.cu");
    call.plain();
    let expected = sandbox.read("k.o");
    std::fs::remove_file(sandbox.path("k.o")).unwrap();
    // Each round gets further, over whatever the last one left in the cache.
    for round in 0.. {
        let mut launcher = call.launcher().spawn().unwrap();
        std::thread::sleep(Duration::from_millis(20 + 70 * round));
        launcher.kill().unwrap();
        let finished = launcher.wait().unwrap().success();
        let found = std::fs::read(sandbox.path("k.o")).ok();
        assert!(found.as_ref().map_or(!finished, |found| *found == expected));
        if finished {
            break;
        }
    }
    call.check(&["k.o"]).assert_hit();
}
