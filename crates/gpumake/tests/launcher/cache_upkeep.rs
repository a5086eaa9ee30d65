//! The cache keeps within its bound, and looks after its own files only.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::UNIX_EPOCH;

use crate::harness::{Call, Counts, KERNEL, call, eventually, files_in, nvcc};
use crate::support::Sandbox;

/// A compile whose object is about 40 kB and does not compress.
pub(crate) fn bulky(sandbox: &Sandbox, seed: u64) -> Call<'_> {
    let next = |state: &u64| {
        Some(
            state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1),
        )
    };
    let numbers = std::iter::successors(Some(seed), next).take(10_000);
    let numbers: Vec<_> = numbers.map(|number| (number >> 32).to_string()).collect();
    sandbox.write(
        format!("{seed}.c"),
        format!("unsigned data[] = {{{}}};\n", numbers.join(",")),
    );
    call(sandbox, "gcc", &format!("-c {seed}.c")).env("GPUMAKE_CACHE_SIZE", "200KB")
}

#[test]
fn the_least_recently_used_results_go_first() {
    let sandbox = Sandbox::new();
    let kept = bulky(&sandbox, 0);
    kept.run();
    for seed in 1..9 {
        bulky(&sandbox, seed).run().assert_built();
        let counts = kept.run();
        counts.assert_hit();
        assert!(counts.0["size_bytes"].as_u64().unwrap() <= 200_000);
    }
    bulky(&sandbox, 8).run().assert_hit();
    bulky(&sandbox, 1).check(&["1.o"]).assert_built();
}

/// The disk space of the cache's results, journal and temporary files.
pub(crate) fn space_taken(sandbox: &Sandbox) -> u64 {
    let folders = ["blobs", "entries", "journal", "tmp"];
    let files = folders.map(|name| files_in(&sandbox.cache().join("store-v1").join(name)));
    let space = |file: &fs::Metadata| (file.blocks() * 512).max(file.len());
    files
        .concat()
        .iter()
        .map(|file| space(&file.metadata().unwrap()))
        .sum()
}

/// The size by which the next job decides whether to trim.
fn running_total(sandbox: &Sandbox) -> u64 {
    let saved = fs::read(sandbox.cache().join("store-v1/stats.json")).unwrap();
    let saved: serde_json::Value = serde_json::from_slice(&saved).unwrap();
    saved["size_bytes"].as_u64().unwrap()
}

#[test]
fn small_files_count_by_their_blocks() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int x = VALUE;\n");
    for value in 0..20 {
        let call = call(&sandbox, "gcc", &format!("-c k.c -DVALUE={value}"));
        let counts = call.env("GPUMAKE_CACHE_SIZE", "100KB").run();
        assert_eq!(counts.0["size_bytes"], space_taken(&sandbox));
        assert!(space_taken(&sandbox) <= 100_000);
    }
}

#[test]
fn a_total_that_is_not_of_disk_space_is_measured_afresh() {
    let sandbox = Sandbox::new();
    let call = bulky(&sandbox, 0);
    call.run();
    let stats = sandbox.cache().join("store-v1/stats.json");
    fs::write(stats, r#"{"version":1,"size_bytes":1}"#).unwrap();
    call.run().assert_hit();
    assert_eq!(running_total(&sandbox), space_taken(&sandbox));
}

#[test]
fn what_a_killed_process_stored_is_counted() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    let hang = "case \"$*\" in *cudafe1.cpp*) touch hung; exec sleep 600 ;; esac";
    sandbox.script("bin/g++", &format!("{hang}\nexec /usr/bin/g++ \"$@\""));
    Counts::take(&sandbox);
    let call = nvcc(&sandbox, "-ccbin bin/g++ -c k.cu").env("GPUMAKE_JOBS", "1");
    let mut launcher = call.launcher().spawn().unwrap();
    eventually(|| sandbox.path("hung").exists());
    launcher.kill().unwrap();
    launcher.wait().unwrap();
    assert!((1..=running_total(&sandbox)).contains(&space_taken(&sandbox)));
}

#[test]
fn a_half_written_file_is_counted_and_goes_once_it_is_old() {
    let sandbox = Sandbox::new();
    bulky(&sandbox, 0).run();
    let left = sandbox.cache().join("store-v1/tmp/.tmpKilled");
    fs::write(&left, [1; 9000]).unwrap();
    assert_eq!(
        Counts::take(&sandbox).0["size_bytes"],
        space_taken(&sandbox)
    );
    fs::File::open(&left)
        .unwrap()
        .set_modified(UNIX_EPOCH)
        .unwrap();
    bulky(&sandbox, 1).run();
    assert!(!left.exists());
}

#[test]
fn trim_and_clear_leave_other_peoples_files() {
    let sandbox = Sandbox::new();
    (0..3).for_each(|seed| drop(bulky(&sandbox, seed).run()));
    let strangers = [
        "notes.txt",
        "store-v1/blobs/notes.txt",
        "store-v1/journal/notes.jsonl",
    ];
    let strangers = strangers.map(|name| sandbox.cache().join(name));
    strangers
        .iter()
        .for_each(|path| fs::write(path, "mine").unwrap());

    let left =
        sandbox.json(&["cache", "trim", "--size", "80KB", "--json"])["remaining_bytes"].as_u64();
    assert!((40_000..=80_000).contains(&left.unwrap()));
    assert_eq!(
        sandbox.json(&["cache", "clear", "--json"])["remaining_bytes"],
        0
    );
    assert!(strangers.iter().all(|path| path.exists()));
    bulky(&sandbox, 2).run().assert_built();
}

#[test]
fn verify_finds_and_removes_damage() {
    let sandbox = Sandbox::new();
    bulky(&sandbox, 0).run();
    sandbox.gpumake(&["cache", "verify"]).assert().success();
    for kind in ["blobs", "entries"] {
        let files = files_in(&sandbox.cache().join("store-v1").join(kind));
        fs::copy(&files[0], &files[1]).unwrap();
    }
    let found = sandbox.gpumake(&["cache", "verify"]).assert().code(1);
    assert!(
        found
            .get_output()
            .stdout
            .ends_with(b"2 damaged and removed\n")
    );
    sandbox.gpumake(&["cache", "verify"]).assert().success();
}

#[test]
fn it_is_private_while_outputs_follow_the_umask() {
    let sandbox = Sandbox::new();
    let call = bulky(&sandbox, 0);
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    call.plain();
    let expected = mode(sandbox.path("0.o"));
    for _ in ["miss", "hit"] {
        call.run();
        assert_eq!(mode(sandbox.path("0.o")), expected);
    }
    assert_eq!(mode(sandbox.cache().join("store-v1")), 0o700);
}

#[test]
fn rewritten_headers_are_read_by_one_hit_and_not_by_the_next() {
    let sandbox = Sandbox::new();
    let names = Vec::from_iter((0..40).map(|number| format!("header_{number}.h")));
    let write_headers = || names.iter().for_each(|name| sandbox.write(name, ""));
    write_headers();
    let includes = names.iter().map(|name| format!("#include \"{name}\"\n"));
    sandbox.write("k.c", includes.collect::<String>());
    let call = call(&sandbox, "gcc", "-c k.c");
    call.run().assert_built();
    write_headers();
    // A stamp is trusted once the file system's clock has moved on.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let headers_opened = || {
        let mut traced = sandbox.command("strace");
        traced.args("-f -o trace -e trace=openat gpumake gcc -c k.c".split(' '));
        traced.assert().success();
        sandbox.read_text("trace").matches("header_").count()
    };
    assert_eq!([headers_opened(), headers_opened()], [40, 0]);
    sandbox.write(&names[7], "int added;\n");
    Counts::take(&sandbox);
    call.check(&["k.o"]).assert_built();
}

#[test]
fn a_restored_copy_gives_hits_on_a_fresh_checkout() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include \"x.h\"\n");
    sandbox.write("x.h", "int x;\n");
    let call = call(&sandbox, "gcc", "-c k.c");
    call.run();
    // Every file gets another inode and other times.
    let restore = "cd .. && tar cf all.tar cache work && rm -r cache work && tar xmf all.tar";
    sandbox
        .command("sh")
        .args(["-c", restore])
        .assert()
        .success();
    call.check(&["k.o"]).assert_hit();
}
