//! All processes that share a cache keep within one budget.
//!
//! The compiler here is gcc with a hook, which can be made to wait or die on demand.

use std::fs;
use std::path::Path;
use std::process::Child;

use crate::harness::{
    Call, Counts, KERNEL, TWO_ARCHS, call, eventually, files_in, gcc_with, nvcc, signal, text,
};
use crate::support::Sandbox;

/// Starts eight launchers with a setting, and asserts that exactly `expected` compilers run together.
/// No compiler goes on until that many have begun, so a build that runs fewer fails.
#[track_caller]
fn assert_at_once(name: &'static str, value: &str, expected: usize) {
    let sandbox = Sandbox::new();
    let meet = format!(
        "timeout 60 sh -c 'until [ $(grep -c + log) -ge {expected} ]; do sleep 0.05; done'"
    );
    let gcc = gcc_with(
        &sandbox,
        &format!("echo + >> log; {meet} || exit; sleep 0.2; echo - >> log"),
    );
    let start = |index| {
        sandbox.write(format!("{index}.c"), "int x;\n");
        let call = call(&sandbox, &gcc, &format!("-c {index}.c")).env("GPUMAKE_JOBS", "8");
        call.env(name, value).launcher().spawn().unwrap()
    };
    succeed((0..8).map(start).collect());
    assert_eq!(most_in_log(&sandbox), expected);
}

/// The most compilers that ran together, by the `+` and `-` that each logged.
pub(crate) fn most_in_log(sandbox: &Sandbox) -> usize {
    let log = sandbox.read_text("log");
    let running = log.lines().scan(0, |running, line| {
        *running = if line == "+" {
            *running + 1
        } else {
            *running - 1
        };
        Some(*running)
    });
    running.max().unwrap()
}

pub(crate) fn succeed(children: Vec<Child>) {
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn jobs_are_shared() {
    assert_at_once("GPUMAKE_JOBS", "3", 3);
}

#[test]
fn more_may_wait_than_a_process_can_open_files() {
    let sandbox = Sandbox::new();
    gcc_with(&sandbox, "echo + >> log; sleep 0.05; echo - >> log");
    let build = "for n in $(seq 40); do echo 'int x;' > $n.c; \
                 (ulimit -n 24; gpumake bin/gcc -c $n.c) & done; wait";
    let mut shell = sandbox.command("sh");
    shell
        .args(["-c", build])
        .env("GPUMAKE_JOBS", "1")
        .assert()
        .stderr("");
    assert_eq!(Counts::take(&sandbox).calls("built"), 40);
    assert_eq!(most_in_log(&sandbox), 1);
}

#[test]
fn a_launcher_that_waits_has_four_threads_at_most() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    let archs =
        ["75", "80", "86", "90"].map(|it| format!("-gencode arch=compute_{it},code=sm_{it}"));
    let gcc = gcc_with(
        &sandbox,
        "touch held; timeout 300 sh -c 'until [ -e go ]; do sleep 0.05; done'",
    );
    sandbox.write("a.c", "int x;\n");
    // Beside that compile there is memory for the preprocessor, but for no later stage.
    let start = |call: Call<'_>| {
        let call = call
            .env("GPUMAKE_JOBS", "16")
            .env("GPUMAKE_MEMORY", "1200MiB");
        call.launcher().spawn().unwrap()
    };
    let holder = start(call(&sandbox, &gcc, "-c a.c"));
    eventually(|| sandbox.path("held").exists());
    let waiter = start(nvcc(&sandbox, &format!("-c k.cu {}", archs.join(" "))));
    let temporary = sandbox.home().with_file_name("tmp");
    let has_file = |folder: &Path, extension: &str| {
        (files_in(folder).iter()).any(|file| file.extension().is_some_and(|end| end == extension))
    };
    // Threads whose steps are over take a moment to end.
    let threads = || {
        fs::read_dir(format!("/proc/{}/task", waiter.id()))
            .unwrap()
            .count()
    };
    eventually(|| has_file(&temporary, "ii"));
    eventually(|| has_file(&sandbox.cache(), "waiting") && threads() <= 4);
    sandbox.write("go", "");
    succeed(vec![holder, waiter]);
}

#[test]
fn memory_is_shared_and_a_stage_too_large_for_it_runs_alone() {
    assert_at_once("GPUMAKE_MEMORY", "1600MiB", 2);
    assert_at_once("GPUMAKE_MEMORY", "1MiB", 1);
}

#[test]
fn a_recorded_peak_replaces_the_guess() {
    let sandbox = Sandbox::new();
    // Once there is a `meet` file, each compile waits until the other has begun.
    let meet = "[ ! -e meet ] || { echo >> meet; timeout 60 sh -c 'until [ $(wc -l < meet) = 2 ]; do sleep 0.05; done' || exit; }";
    let gcc = gcc_with(&sandbox, meet);
    for value in [1, 2] {
        let start = |name| {
            sandbox.write(name, format!("int x = {value};\n"));
            let call = call(&sandbox, &gcc, &format!("-c {name}")).env("GPUMAKE_JOBS", "2");
            call.env("GPUMAKE_MEMORY", "500MiB")
                .launcher()
                .spawn()
                .unwrap()
        };
        succeed(["a.c", "b.c"].map(start).into());
        sandbox.write("meet", "");
    }
}

#[test]
fn processes_that_need_the_same_stage_run_it_once() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    // The calls differ, but not in anything that the device stages see.
    let start = |index| {
        nvcc(
            &sandbox,
            &format!("-cubin k.cu -DUNUSED={index} -o {index}.cubin"),
        )
        .launcher()
        .spawn()
        .unwrap()
    };
    succeed([0, 0, 1].map(start).into());
    let counts = Counts::take(&sandbox);
    assert_eq!((counts.calls("built"), counts.calls("hit")), (2, 1));
    assert_eq!(counts.device_runs(), (1, 1));
}

#[test]
fn a_killed_process_frees_its_share() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int x;\n");
    let gcc = gcc_with(&sandbox, "[ -e begun ] || { touch begun; exec sleep 600; }");
    let call = call(&sandbox, gcc, "-c k.c").env("GPUMAKE_JOBS", "1");
    let mut holder = call.launcher().spawn().unwrap();
    eventually(|| sandbox.path("begun").exists());
    sandbox.write("k.c", "int y;\n");
    let mut waiter = call.launcher().spawn().unwrap();
    holder.kill().unwrap();
    holder.wait().unwrap();
    eventually(|| waiter.try_wait().unwrap().is_some());
    succeed(vec![waiter]);
}

#[test]
fn a_suspended_build_holds_up_no_other_and_resumes() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int x;\n");
    let first_waits = "[ -e begun ] || { touch begun; until [ -e go ]; do sleep 0.05; done; }";
    let call = call(&sandbox, gcc_with(&sandbox, first_waits), "-c k.c").env("GPUMAKE_JOBS", "1");
    let holder = call.launcher().spawn().unwrap();
    eventually(|| sandbox.path("begun").exists());
    signal(&holder, "STOP");
    // This one needs both the only job and the same key.
    let mut other = call.launcher().spawn().unwrap();
    eventually(|| other.try_wait().unwrap().is_some());
    sandbox.write("go", "");
    signal(&holder, "CONT");
    succeed(vec![other, holder]);
    assert_eq!(Counts::take(&sandbox).calls("built"), 2);
}

#[test]
fn a_long_stage_is_not_taken_for_a_suspended_one() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int x;\n");
    let call = call(&sandbox, gcc_with(&sandbox, "sleep 7"), "-c k.c");
    succeed(vec![
        call.launcher().spawn().unwrap(),
        call.launcher().spawn().unwrap(),
    ]);
    let counts = Counts::take(&sandbox);
    assert_eq!((counts.calls("built"), counts.calls("hit")), (1, 1));
}

#[test]
fn a_stage_killed_for_memory_is_tried_once_more_and_then_explained() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int x;\n");
    let gcc = gcc_with(
        &sandbox,
        "echo >> tries; [ $(wc -l < tries) = 4 ] || kill -9 $PPID",
    );
    let (output, counts) = call(&sandbox, &gcc, "-c k.c").launch();
    assert_eq!(
        (output.status.code(), counts.stage("cc", "failed")),
        (Some(137), 2)
    );
    assert!(text(&output.stderr).contains("ran out of memory"));
    let counts = call(&sandbox, &gcc, "-c k.c").run();
    assert_eq!((counts.stage("cc", "failed"), counts.ran("cc")), (1, 1));
}

#[test]
fn a_source_that_speaks_of_memory_has_not_run_out_of_it() {
    let sandbox = Sandbox::new();
    for (compiler, file) in [
        ("gcc".into(), "k.c"),
        ("clang".into(), "k.c"),
        (sandbox.nvcc(), "k.cu"),
    ] {
        for source in [
            "virtual memory exhausted\n",
            "#error Memory allocation failure\n",
        ] {
            sandbox.write(file, source);
            let counts = call(&sandbox, &compiler, &format!("-c {file}")).check(&[]);
            assert_eq!(counts.calls("failed"), 1);
        }
    }
}

#[test]
fn make_gets_its_tokens_back_and_one_job_does_not_deadlock() {
    let sandbox = Sandbox::new();
    let recipe = format!("+gpumake nvcc -fatbin $< {}", TWO_ARCHS.replace('[', "\\["));
    sandbox.write(
        "Makefile",
        format!("all: a.fatbin b.fatbin\n%.fatbin: %.cu\n\t{recipe}\n"),
    );
    for jobs in ["-j1", "-j2"] {
        for name in ["a", "b"] {
            sandbox.write(format!("{name}.cu"), KERNEL.replace("2.0f", &jobs[2..]));
        }
        let mut make = sandbox.command("make");
        make.args(["-B", jobs])
            .env("GPUMAKE_JOBS", &jobs[2..])
            .assert()
            .success()
            .stderr("");
        assert_eq!(Counts::take(&sandbox).calls("built"), 2);
    }
}

#[test]
fn a_waiter_that_can_start_no_thread_still_gets_its_turn() {
    let sandbox = Sandbox::new();
    sandbox.write("holder.c", "int x;\n");
    sandbox.write("waiter.c", "int y;\n");
    sandbox.write(
        "refuse.c",
        "#include <errno.h>\nint pthread_create() { return EAGAIN; }\n",
    );
    let mut preload = sandbox.command("gcc");
    preload
        .args(["-shared", "refuse.c", "-o", "refuse.so"])
        .assert()
        .success();
    let gcc = gcc_with(
        &sandbox,
        "touch begun; until [ -e go ]; do sleep 0.05; done",
    );
    let holder = call(&sandbox, gcc, "-c holder.c").env("GPUMAKE_JOBS", "1");
    let holder = holder.launcher().spawn().unwrap();
    eventually(|| sandbox.path("begun").exists());
    let waiter = call(&sandbox, "gcc", "-c waiter.c").env("GPUMAKE_JOBS", "1");
    let waiter = waiter.env("LD_PRELOAD", sandbox.path("refuse.so"));
    let mut waiter = waiter.launcher().spawn().unwrap();
    // Without a heartbeat for this long, a process counts as suspended.
    std::thread::sleep(std::time::Duration::from_secs(7));
    assert!(waiter.try_wait().unwrap().is_none());
    sandbox.write("go", "");
    eventually(|| waiter.try_wait().unwrap().is_some());
    succeed(vec![holder, waiter]);
}
