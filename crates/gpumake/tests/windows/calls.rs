//! Runs one call of a Windows compiler with and without gpumake.exe, and compares all that it gives.

use std::fs;
use std::path::PathBuf;
use std::process::Output;

use serde_json::{Value, json};

use crate::support::{Sandbox, tools};
use crate::wine::{gpumake_exe, windows_path};

/// The folder of the stand-in for Microsoft's tools, which `scripts/install-tools` describes.
fn msvc() -> PathBuf {
    tools().join("msvc-stand-in/VC/Tools/MSVC/14.44")
}

/// A command line, as typed in Visual Studio's developer prompt.
pub(crate) struct Call<'a> {
    sandbox: &'a Sandbox,
    /// The compiler, by its name on `PATH`, and its arguments.
    words: Vec<String>,
    variables: Vec<(&'static str, String)>,
}

impl<'a> Call<'a> {
    /// `line` is split as a shell of Linux would.
    pub(crate) fn new(sandbox: &'a Sandbox, line: &str) -> Self {
        let nvcc = tools().join("cuda-13.0-windows/nvidia/cu13/bin");
        let path = [nvcc, msvc().join("bin/Hostx64/x64")].map(|it| windows_path(&it));
        Self {
            sandbox,
            words: shlex::split(line).unwrap(),
            variables: vec![
                ("WINEPATH", path.join(";")),
                ("INCLUDE", windows_path(&msvc().join("include"))),
                ("VSCMD_VER", "17.14".to_owned()),
            ],
        }
    }

    pub(crate) fn env(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    /// Runs the call through gpumake.exe.
    pub(crate) fn launch(&self) -> (Output, Counts) {
        let output = self.output(gpumake_exe().to_str().unwrap(), &self.words);
        let mut stats = (self.sandbox).gpumake_exe(&["cache", "stats", "--zero", "--json"]);
        let stats = serde_json::from_slice(&stats.output().unwrap().stdout);
        (output, Counts(stats.unwrap()))
    }

    /// Runs the call through gpumake.exe and then alone. Both must give the same `files`, which must
    /// exist if it succeeds, and the same messages and status.
    #[track_caller]
    pub(crate) fn check(&self, files: &[&str]) -> Counts {
        let take = || {
            Vec::from_iter(files.iter().map(|file| {
                let contents = fs::read(self.sandbox.path(file)).ok();
                let _ = fs::remove_file(self.sandbox.path(file));
                contents
            }))
        };
        let ((ours, counts), our_files) = (self.launch(), take());
        let (theirs, their_files) = (self.plain(), take());
        let (words, text) = (&self.words, String::from_utf8_lossy);
        assert_eq!(text(&ours.stderr), text(&theirs.stderr), "{words:?}");
        assert_eq!(text(&ours.stdout), text(&theirs.stdout), "{words:?}");
        assert_eq!(ours.status, theirs.status, "{words:?}");
        for ((file, ours), theirs_file) in files.iter().zip(&our_files).zip(&their_files) {
            assert_eq!(ours.is_some(), theirs.status.success(), "{file}: {words:?}");
            if file.ends_with(".d") {
                assert_eq!(ours.as_deref().map(text), theirs_file.as_deref().map(text));
            }
            assert!(ours == theirs_file, "{file} differs: {words:?}");
        }
        counts
    }

    /// With `--keep`, nvcc puts no process id in an object or a message.
    fn plain(&self) -> Output {
        let (mut args, kept) = (self.words[1..].to_vec(), tempfile::tempdir().unwrap());
        if self.words[0].starts_with("nvcc") {
            args.extend([
                "--keep".into(),
                "--keep-dir".into(),
                windows_path(kept.path()),
            ]);
        }
        self.output(&self.words[0], &args)
    }

    fn output(&self, program: &str, args: &[String]) -> Output {
        let mut command = self.sandbox.wine(program);
        let variables = self.variables.iter().cloned();
        command.args(args).envs(variables).output().unwrap()
    }
}

/// What `gpumake cache stats` counted.
pub(crate) struct Counts(Value);

impl Counts {
    /// Checks that the one call was a `hit`, `built` or `failed`.
    #[track_caller]
    pub(crate) fn assert(&self, verdict: &str) -> &Self {
        assert_eq!(self.0["calls"][verdict], 1, "{}", self.0);
        self
    }

    /// Checks how often cicc and ptxas ran.
    #[track_caller]
    pub(crate) fn assert_device_runs(&self, expected: [u64; 2]) {
        let ran = ["cicc", "ptxas"].map(|it| self.0["stages"][it]["ran"].as_u64().unwrap_or(0));
        assert_eq!(ran, expected, "{}", self.0);
    }

    #[track_caller]
    pub(crate) fn assert_passed_through(&self, reason: &str) {
        assert_eq!(self.0["passed_through"], json!({ reason: 1 }));
    }
}
