//! A released cache is read whole, and none of its results is reused.
//!
//! It is written and read at paths that bubblewrap makes the same everywhere, and its ptxas comes from
//! a pinned wheel. So only the version in each key keeps that stage from being a hit.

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
fn no_result_of_an_earlier_release_is_reused() {
    for release in Release::all().iter().filter(|it| it.is_earlier()) {
        let sandbox = with_cache(release);
        json(&sandbox, "cache stats --zero");
        for (line, output) in [(CUBIN, "scale.cubin"), (OBJECT, "plain.o")] {
            at_fixed_paths(&sandbox, line).assert().success();
            let through_the_cache = sandbox.read(output);
            at_fixed_paths(&sandbox, line)
                .env("GPUMAKE_DISABLE", "1")
                .assert()
                .success();
            assert!(through_the_cache == sandbox.read(output), "{line}");
        }
        let stats = json(&sandbox, "cache stats");
        let ptxas = &stats["stages"]["ptxas"];
        let counts = [
            &stats["calls"]["hit"],
            &ptxas["reused"],
            &ptxas["ran"],
            &stats["faults"],
        ];
        assert_eq!(counts, [0, 0, 1, 0], "{stats}");
    }
}

#[test]
fn each_release_s_cache_is_trimmed_to_a_size() {
    for release in Release::all() {
        let sandbox = with_cache(release);
        let half = json(&sandbox, "cache stats")["size_bytes"]
            .as_u64()
            .unwrap()
            / 2;
        let trimmed = json(&sandbox, &format!("cache trim --size {half}B"));
        assert!(
            (1..=half).contains(&trimmed["remaining_bytes"].as_u64().unwrap()),
            "{trimmed}"
        );
    }
}
