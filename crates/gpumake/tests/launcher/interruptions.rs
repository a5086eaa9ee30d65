//! A signal leaves no child, no temporary file and no partial output.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use crate::harness::{KERNEL, eventually, files_in, nvcc, script, signal};
use crate::support::Sandbox;

/// Starts a compile whose host stage hangs in a grandchild, and gives that one's process id.
fn start_hanging(sandbox: &Sandbox) -> (Child, String) {
    sandbox.write("k.cu", KERNEL);
    let hang = "case \"$*\" in *cudafe1.cpp*) sleep 600 & echo $! > new; mv new pid; wait ;; esac";
    script(
        sandbox,
        "bin/g++",
        &format!("{hang}\nexec /usr/bin/g++ \"$@\""),
    );
    let launcher = nvcc(sandbox, "-ccbin bin/g++ -c k.cu")
        .launcher()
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
    let sandbox = Sandbox::new();
    let (mut launcher, sleeper) = start_hanging(&sandbox);
    signal(&launcher, "INT");
    assert_eq!(launcher.wait().unwrap().signal(), Some(2));
    eventually(|| !is_running(&sleeper));
    assert_eq!(files_in(&sandbox.temporary()), [] as [&Path; 0]);
    assert!(!sandbox.path("k.o").exists());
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
