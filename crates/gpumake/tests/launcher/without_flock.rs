//! Nothing depends on `flock`, which many NFS and Lustre mounts refuse.

use crate::budget::{most_in_log, succeed};
use crate::cache_upkeep::{bulky, space_taken};
use crate::harness::{Counts, call, gcc_with, text};
use crate::support::Sandbox;

#[test]
fn the_bound_holds_and_the_cache_can_be_cleared() {
    let sandbox = Sandbox::new();
    let library = sandbox.without_flock();
    for seed in 0..8 {
        let counts = bulky(&sandbox, seed).env("LD_PRELOAD", &library).run();
        counts.assert_built();
        assert!((1..=200_000).contains(&space_taken(&sandbox)));
    }
    let mut clear = sandbox.gpumake(&["cache", "clear"]);
    clear.env("LD_PRELOAD", library).assert().success();
    assert_eq!(space_taken(&sandbox), 0);
}

#[test]
fn the_budget_is_shared() {
    let sandbox = Sandbox::new();
    let library = sandbox.without_flock();
    let gcc = gcc_with(&sandbox, "echo + >> log; sleep 0.2; echo - >> log");
    let start = |index| {
        sandbox.write(format!("{index}.c"), "int x;\n");
        let call = call(&sandbox, &gcc, &format!("-c {index}.c")).env("GPUMAKE_JOBS", "1");
        call.env("LD_PRELOAD", &library).launcher().spawn().unwrap()
    };
    succeed((0..4).map(start).collect());
    assert_eq!(most_in_log(&sandbox), 1);
    assert_eq!(Counts::take(&sandbox).0["faults"], 0);
}

#[test]
fn trouble_with_the_remote_is_reported_once() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int x;\n");
    let call = call(&sandbox, "gcc", "-c k.c")
        .env("GPUMAKE_REMOTE", "no address")
        .env("LD_PRELOAD", sandbox.without_flock());
    let warns = |_| text(&call.launcher().output().unwrap().stderr).contains("without the remote");
    assert_eq!([0; 2].map(warns), [true, false]);
}
