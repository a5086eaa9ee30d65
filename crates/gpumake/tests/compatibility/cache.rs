//! A released cache is read whole, and never gives a wrong result.
//!
//! A whole call is a hit only at the same paths and with the same host compiler. So the cache is
//! written and read at paths that bubblewrap makes the same everywhere. The host compiler is this
//! machine's, but ptxas comes from a pinned wheel, so its result is a hit on any x86-64 machine.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;
use walkdir::WalkDir;

use crate::release::Release;
use crate::support::{Cuda, Sandbox, gpumake};

const FOLDER: &str = "cache";
const CUBIN: &str = "nvcc -cubin -arch=sm_90 kernels/scale.cu -o scale.cubin";
const OBJECT: &str = "gcc -c src/plain.c";
const VERDICTS: [&str; 4] = ["built", "hit", "passed_through", "failed"];

/// Larger files hold the text of system headers, which is not this project's to publish. A trim
/// may remove any file, so the cache is sound without them.
const LARGEST_KEPT: u64 = 16 * 1024;

/// gpumake with the words of `line`, in `/mnt/project`, with the cache in the project's folder.
fn at_fixed_paths(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.command("bwrap");
    command.args(["--dev-bind", "/", "/", "--tmpfs", "/mnt"]);
    for (real, fixed) in [
        (&*sandbox.path(""), "/mnt/project"),
        (&sandbox.temporary(), "/mnt/tmp"),
        (&Cuda::V13_0.root(), "/mnt/cuda"),
        (gpumake(), "/mnt/gpumake"),
    ] {
        command.arg("--bind").arg(real).arg(fixed);
    }
    command.args(["--chdir", "/mnt/project", "/mnt/gpumake"]);
    command.args(line.split(' ')).envs([
        ("GPUMAKE_CACHE_DIR", "/mnt/project/cache"),
        ("GPUMAKE_CUDA", "/mnt/cuda"),
        ("PATH", "/usr/bin:/bin"),
        ("TMPDIR", "/mnt/tmp"),
    ]);
    command
}

#[track_caller]
fn json(sandbox: &Sandbox, line: &str) -> Value {
    let result = at_fixed_paths(sandbox, line)
        .arg("--json")
        .assert()
        .success();
    serde_json::from_slice(&result.get_output().stdout).unwrap()
}

fn files(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let entries = WalkDir::new(folder).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file())
}

pub(crate) fn write(release: &Release, folder: &Path) {
    let sandbox = release.project();
    for line in [CUBIN, OBJECT, OBJECT, "gcc -E src/plain.c"] {
        at_fixed_paths(&sandbox, line).assert().success();
    }
    at_fixed_paths(&sandbox, "gcc -c src/plain.c -DPLAIN_VALUE=( -o no.o")
        .assert()
        .code(1);
    for file in files(&sandbox.path(FOLDER)) {
        // Empty files are locks.
        if (1..=LARGEST_KEPT).contains(&file.metadata().unwrap().len()) {
            let kept = folder.join(file.path().strip_prefix(sandbox.path("")).unwrap());
            fs::create_dir_all(kept.parent().unwrap()).unwrap();
            fs::write(kept, fs::read(file.path()).unwrap()).unwrap();
        }
    }
}

fn with_cache(release: &Release) -> Sandbox {
    let sandbox = release.project();
    sandbox.copy(&release.written(FOLDER), FOLDER);
    sandbox
}

#[test]
fn each_release_s_files_counters_and_journal_are_all_read() {
    for release in Release::all() {
        let sandbox = with_cache(release);
        let is_stored = |path: &Path| path.extension().is_none();
        let stored = files(&release.written(FOLDER))
            .filter(|it| is_stored(it.path()))
            .count();
        let checked = json(&sandbox, "cache verify");
        assert!(stored > 10);
        assert_eq!([&checked["intact"], &checked["damaged"]], [stored, 0]);

        let stats = json(&sandbox, "cache stats");
        let calls = VERDICTS.map(|it| &stats["calls"][it]);
        assert_eq!(calls, [2, 1, 1, 1]);
        assert_eq!(stats["stages"]["ptxas"]["ran"], 1);

        let build = json(&sandbox, "explain --since 2000-01-01T00:00:00Z");
        let jobs = VERDICTS.map(|it| &build["summary"][it]);
        assert_eq!(jobs, calls);

        assert_eq!(json(&sandbox, "cache clear")["remaining_bytes"], 0);
        assert!(
            !files(&sandbox.path(FOLDER)).any(|it| it.path().iter().any(|part| part == "blobs"))
        );
    }
}

#[test]
fn each_release_s_results_are_right_or_else_not_used() {
    for release in Release::all() {
        let sandbox = with_cache(release);
        for (line, output) in [(CUBIN, "scale.cubin"), (OBJECT, "plain.o")] {
            at_fixed_paths(&sandbox, line).assert().success();
            let through_the_cache = sandbox.read(output);
            at_fixed_paths(&sandbox, line)
                .env("GPUMAKE_DISABLE", "1")
                .assert()
                .success();
            assert!(through_the_cache == sandbox.read(output), "{line}");
        }
        assert_eq!(json(&sandbox, "cache stats")["faults"], 0);
    }
}

/// A later release may miss, as it must where it mends a key. One version number may not.
#[test]
#[cfg(target_arch = "x86_64")]
fn this_version_s_stage_is_a_hit_in_another_folder_with_another_host_compiler() {
    let sandbox = with_cache(Release::current());
    let gpumake = |line: &str| {
        let mut command = sandbox.gpumake(&[]);
        command
            .args(line.split(' '))
            .env("GPUMAKE_CACHE_DIR", sandbox.path(FOLDER));
        command.assert().success().get_output().stdout.clone()
    };
    gpumake("cache stats --zero");
    gpumake(&format!("{CUBIN} -ccbin g++-11"));
    let stats: Value = serde_json::from_slice(&gpumake("cache stats --json")).unwrap();
    let ptxas = &stats["stages"]["ptxas"];
    assert_eq!([&ptxas["ran"], &ptxas["reused"]], [0, 1], "{stats}");
}

#[test]
fn this_version_s_record_of_a_call_tells_which_header_changed() {
    let sandbox = with_cache(Release::current());
    sandbox.write("src/plain.h", "#define PLAIN_VALUE 8\n");
    at_fixed_paths(&sandbox, OBJECT).assert().success();
    let build = json(&sandbox, "explain");
    let mut causes = build["causes"].as_array().unwrap().iter();
    let is_the_edit = |it: &Value| it["kind"] == "file_changed" && it["path"] == "src/plain.h";
    assert!(causes.any(is_the_edit), "{build}");
}
