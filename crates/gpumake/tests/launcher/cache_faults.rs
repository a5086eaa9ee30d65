//! A broken cache costs time, never a result.

use std::fs;

use crate::harness::{KERNEL, call, files_in, gcc_with, nvcc, text};
use crate::support::{Sandbox, gpumake};

fn c_project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include <stdio.h>\nint data[9000] = {1};\n");
    sandbox
}

#[test]
fn any_one_file_can_be_cut_flipped_or_lost() {
    let sandbox = c_project();
    let call = call(&sandbox, "gcc", "-c -MD k.c");
    call.run();
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| {
            let middle = bytes.len() / 2;
            bytes
                .get_mut(middle)
                .into_iter()
                .for_each(|byte| *byte ^= 4);
        },
        Vec::clear,
    ];
    for file in files_in(&sandbox.cache()) {
        for damage in damages {
            let mut bytes = fs::read(&file).unwrap_or_default();
            damage(&mut bytes);
            fs::write(&file, bytes).unwrap();
            call.check(&["k.o", "k.d"]);
            call.run().assert_hit();
        }
        fs::remove_file(&file).unwrap();
        call.check(&["k.o", "k.d"]);
    }
}

#[test]
fn every_stage_survives_the_loss_of_all_blobs() {
    let sandbox = Sandbox::new();
    let call = nvcc(&sandbox, "-c k.cu");
    sandbox.write("k.cu", KERNEL);
    call.run();
    for blob in files_in(&sandbox.cache().join("store-v1/blobs")) {
        fs::write(blob, "damaged").unwrap();
    }
    sandbox.write("k.cu", format!("\n{KERNEL}"));
    assert_eq!(call.check(&["k.o"]).device_runs(), (1, 1));
}

#[test]
fn the_cache_can_vanish_during_a_build() {
    let sandbox = c_project();
    let gcc = gcc_with(&sandbox, &format!("rm -rf {}", sandbox.cache().display()));
    assert!(
        call(&sandbox, gcc, "-c k.c")
            .launcher()
            .status()
            .unwrap()
            .success()
    );
    let ours = sandbox.read("k.o");
    call(&sandbox, "gcc", "-c k.c").plain();
    assert!(ours == sandbox.read("k.o"));
}

/// Runs a shell script in a mount namespace, where permissions bind even the root user.
fn with_mounts(sandbox: &Sandbox, mounts: &[&str], script: &str) -> std::process::Output {
    let mut shell = sandbox.process("bwrap");
    shell
        .args(["--dev-bind", "/", "/"])
        .args(mounts)
        .args(["sh", "-c", script]);
    shell.env("GPUMAKE", gpumake()).output().unwrap()
}

#[track_caller]
fn assert_warned_once(output: &std::process::Output, cause: &str) {
    let said = text(&output.stderr);
    assert!(output.status.success(), "{said}");
    assert_eq!(
        said.matches("new results are not stored").count(),
        1,
        "{said}"
    );
    assert!(said.contains(cause), "{said}");
}

#[test]
fn a_read_only_cache_still_gives_hits_and_builds_misses() {
    let sandbox = c_project();
    let gcc = gcc_with(&sandbox, "echo >> compiles");
    call(&sandbox, &gcc, "-c k.c").run();
    sandbox.write("other.c", "int other;\n");
    let cache = sandbox.cache().display().to_string();
    let script = format!(
        "rm k.o && $GPUMAKE {0} -c k.c && $GPUMAKE {0} -c other.c",
        gcc.display()
    );
    let output = with_mounts(&sandbox, &["--ro-bind", &cache, &cache], &script);
    assert_warned_once(&output, "Read-only file system");
    assert!(sandbox.path("k.o").exists() && sandbox.path("other.o").exists());
    assert_eq!(sandbox.read_text("compiles").lines().count(), 2);
}

#[test]
fn a_full_disk_under_the_cache_costs_nothing_but_the_entry() {
    let sandbox = c_project();
    let cache = sandbox.cache().display().to_string();
    let script = format!(
        "head -c 9000 /dev/zero > {cache}/filler 2>/dev/null; $GPUMAKE gcc -c k.c -o ours.o && gcc -c k.c && cmp k.o ours.o && $GPUMAKE gcc -c k.c && $GPUMAKE cache stats"
    );
    let output = with_mounts(&sandbox, &["--size", "4096", "--tmpfs", &cache], &script);
    assert_warned_once(&output, "No space left on device");
    assert!(text(&output.stdout).contains("No space left on device"));
}

#[test]
fn a_full_disk_under_the_output_is_an_error_and_leaves_no_part_of_it() {
    let sandbox = c_project();
    let folder = sandbox.path("full").display().to_string();
    // First on a miss, then with the result in the cache.
    for _ in 0..2 {
        let script = "$GPUMAKE gcc -c k.c -o full/k.o; echo $?; ls -A full";
        let output = with_mounts(&sandbox, &["--size", "4096", "--tmpfs", &folder], script);
        assert_eq!(text(&output.stdout), "1\n");
        assert!(text(&output.stderr).contains("full/k.o`: No space left on device"));
        call(&sandbox, "gcc", "-c k.c").check(&["k.o"]);
    }
}
