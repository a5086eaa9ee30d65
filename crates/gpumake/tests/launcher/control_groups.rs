//! Jobs with their own cores or memory on one machine each keep to their own.
//!
//! Making a control group takes root, so a folder mounted over `/sys/fs/cgroup` stands for one.

use std::process::{Child, Command};

use crate::budget::{most_in_log, succeed};
use crate::harness::{eventually, gcc_with};
use crate::support::Sandbox;

/// A sandbox whose compiler logs each compile, but holds that of `long.c` until there is a `go`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let hold = "touch begun; timeout 300 sh -c 'until [ -e go ]; do sleep 0.05; done'";
    let log = "echo + >> log; sleep 0.2; echo - >> log";
    gcc_with(
        &sandbox,
        &format!("case \"$*\" in *long.c*) {hold} ;; *) {log} ;; esac"),
    );
    sandbox
}

fn compile(sandbox: &Sandbox, mut job: Command, file: &str) -> Child {
    sandbox.write(file, "int x;\n");
    job.args(["gpumake", "bin/gcc", "-c", file])
        .spawn()
        .unwrap()
}

/// Compiles three files in the job `second`, which must end while a compile of `first` still runs,
/// and gives the most of the three that ran together.
fn most_beside(sandbox: &Sandbox, first: Command, second: impl Fn() -> Command) -> usize {
    let long = compile(sandbox, first, "long.c");
    eventually(|| sandbox.path("begun").exists());
    let mut others = ["a.c", "b.c", "c.c"].map(|file| compile(sandbox, second(), file));
    eventually(|| others.iter_mut().all(|it| it.try_wait().unwrap().is_some()));
    sandbox.write("go", "");
    succeed(others.into_iter().chain([long]).collect());
    most_in_log(sandbox)
}

fn in_group(sandbox: &Sandbox, name: &str) -> Command {
    let mut job = sandbox.process("bwrap");
    job.args(["--dev-bind", "/", "/", "--ro-bind"]);
    job.arg(sandbox.path(name)).arg("/sys/fs/cgroup");
    job
}

/// Writes a control group's files, in the form of both versions.
fn write_group(sandbox: &Sandbox, name: &str, cores: u64, mebibytes: u64) {
    let (quota, bytes) = (cores * 100_000, mebibytes << 20);
    for (file, contents) in [
        ("cgroup.controllers", "cpu memory".to_owned()),
        ("cpu.max", format!("{quota} 100000")),
        ("cpu/cpu.cfs_quota_us", quota.to_string()),
        ("cpu/cpu.cfs_period_us", "100000".to_owned()),
        ("memory.max", bytes.to_string()),
        ("memory.current", "0".to_owned()),
        ("memory.stat", "anon 0".to_owned()),
        ("memory/memory.limit_in_bytes", bytes.to_string()),
        ("memory/memory.usage_in_bytes", "0".to_owned()),
        ("memory/memory.stat", "total_rss 0".to_owned()),
    ] {
        sandbox.write(format!("{name}/{file}"), contents + "\n");
    }
}

#[test]
fn jobs_on_different_cores_run_side_by_side() {
    let sandbox = sandbox();
    let on_core = |core: &str| {
        let mut job = sandbox.process("taskset");
        job.args(["-c", core]);
        job
    };
    let cores = (0..1024).map(|core| core.to_string());
    let mut allowed =
        cores.filter(|core| on_core(core).arg("true").output().unwrap().status.success());
    let [first, second] = [0; 2].map(|_| allowed.next().expect("this test needs two cores"));
    assert_eq!(
        most_beside(&sandbox, on_core(&first), || on_core(&second)),
        1
    );
}

#[test]
fn jobs_with_their_own_quotas_run_side_by_side() {
    let sandbox = sandbox();
    write_group(&sandbox, "first", 1, 1 << 20);
    write_group(&sandbox, "second", 1, 1 << 20);
    let second = || in_group(&sandbox, "second");
    assert_eq!(
        most_beside(&sandbox, in_group(&sandbox, "first"), second),
        1
    );
}

#[test]
fn a_small_job_keeps_its_memory_limit_beside_a_large_one() {
    let sandbox = sandbox();
    write_group(&sandbox, "large", 8, 1 << 20);
    write_group(&sandbox, "small", 8, 100);
    let job = |name| {
        let mut job = in_group(&sandbox, name);
        job.env("GPUMAKE_JOBS", "8");
        job
    };
    assert_eq!(most_beside(&sandbox, job("large"), || job("small")), 1);
}
