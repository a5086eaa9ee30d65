//! Runs one call with and without gpumake, and compares all that it gives.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};

use serde_json::Value;

use crate::support::clang::Clang;
pub(crate) use crate::support::eventually;
use crate::support::{Sandbox, gpumake};

pub(crate) const KERNEL: &str = "__global__ void scale(float* x) { x[threadIdx.x] *= 2.0f; }\n";
pub(crate) const TWO_ARCHS: &str =
    "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]";

/// A compiler's command line, in a sandbox.
#[derive(Clone)]
pub(crate) struct Call<'a> {
    sandbox: &'a Sandbox,
    compiler: PathBuf,
    args: Vec<String>,
    folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

/// A call of the sandbox's nvcc. `line` is split as a shell would.
pub(crate) fn nvcc<'a>(sandbox: &'a Sandbox, line: &str) -> Call<'a> {
    call(sandbox, sandbox.nvcc(), line)
}

/// A call of clang on HIP or CUDA, for two architectures.
pub(crate) fn clang<'a>(sandbox: &'a Sandbox, clang: Clang, line: &str) -> Call<'a> {
    call(
        sandbox,
        clang.program(),
        &format!("{} {line}", clang.options()),
    )
}

/// The same with [`lean_prelude`], and with the id that a plain call has, so that their objects are equal.
pub(crate) fn lean_clang<'a>(sandbox: &'a Sandbox, which: Clang, line: &str) -> Call<'a> {
    clang(
        sandbox,
        which,
        &format!("{} -cuid=unit {line}", lean_prelude(sandbox)),
    )
}

/// The options that give clang a few declarations in place of the runtime's header, which is slow to read.
pub(crate) fn lean_prelude(sandbox: &Sandbox) -> String {
    let prelude = sandbox.home().join("prelude.h");
    if !prelude.exists() {
        fs::write(&prelude, include_str!("offload_prelude.h")).unwrap();
    }
    format!("-nogpuinc -include {}", prelude.display())
}

pub(crate) fn call<'a>(sandbox: &'a Sandbox, compiler: impl AsRef<Path>, line: &str) -> Call<'a> {
    Call {
        sandbox,
        compiler: compiler.as_ref().to_owned(),
        args: shlex::split(line).unwrap(),
        folder: sandbox.path(""),
        variables: Vec::new(),
    }
}

impl Call<'_> {
    pub(crate) fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Runs the shell script `after` at the end of each real run of `program`; see [`hook`].
    pub(crate) fn after(self, program: &str, after: &str) -> Self {
        let library = hook(self.sandbox);
        (self.env("LD_PRELOAD", library).env("HOOKED", program)).env("AFTER", after)
    }

    /// Runs the shell script `instead` in place of each real run of `program`, which is its `$0`.
    pub(crate) fn instead_of(self, program: &str, instead: &str) -> Self {
        self.after(program, "").env("INSTEAD", instead)
    }

    pub(crate) fn within(mut self, folder: &str) -> Self {
        self.folder = self.sandbox.path(folder);
        self
    }

    /// The call through gpumake, not yet started.
    pub(crate) fn launcher(&self) -> Command {
        let mut command = self.process(gpumake());
        command.arg(&self.compiler).args(&self.args);
        command
    }

    /// Runs the call through gpumake.
    pub(crate) fn launch(&self) -> (Output, Counts) {
        Counts::take(self.sandbox);
        let output = self.launcher().output().unwrap();
        (output, Counts::take(self.sandbox))
    }

    /// Runs the call through gpumake, where it must succeed.
    #[track_caller]
    pub(crate) fn run(&self) -> Counts {
        let (output, counts) = self.launch();
        assert!(output.status.success(), "{}", text(&output.stderr));
        counts
    }

    /// Runs the call through gpumake, and gives a line for each of its system calls in `names`.
    pub(crate) fn system_calls(&self, names: &str) -> String {
        let log = self.sandbox.home().join("system calls");
        let mut strace = self.process(Path::new("strace"));
        strace
            .args(["-fqqy", "-e", "signal=none", "-e", names, "-o"])
            .arg(&log);
        strace.arg(gpumake()).arg(&self.compiler).args(&self.args);
        assert!(strace.status().unwrap().success());
        text(&fs::read(log).unwrap())
    }

    /// Runs the compiler alone. With `--keep`, nvcc puts no process id in an object.
    pub(crate) fn plain(&self) -> Output {
        let mut command = self.process(&self.compiler);
        let kept = tempfile::tempdir().unwrap();
        if self.compiler.ends_with("nvcc") {
            command.args(["--keep", "--keep-dir"]).arg(kept.path());
        }
        command.args(&self.args).output().unwrap()
    }

    /// Runs the call through gpumake and then alone. Both must give the same `files`, which must
    /// exist if it succeeds, and the same messages and status.
    #[track_caller]
    pub(crate) fn check(&self, files: &[&str]) -> Counts {
        let take = || {
            let read_and_remove = |file: &&str| {
                let contents = fs::read(self.folder.join(file)).ok();
                let _ = fs::remove_file(self.folder.join(file));
                contents
            };
            files.iter().map(read_and_remove).collect::<Vec<_>>()
        };
        take();
        let (ours, counts) = self.launch();
        let our_files = take();
        let theirs = self.plain();
        let context = format!("{:?} {:?}", self.compiler, self.args);
        assert_eq!(text(&ours.stderr), text(&theirs.stderr), "{context}");
        assert_eq!(ours.stdout, theirs.stdout, "{context}");
        assert_eq!(ours.status, theirs.status, "{context}");
        for (file, ours) in files.iter().zip(our_files) {
            let theirs_file = fs::read(self.folder.join(file)).ok();
            assert!(
                ours.is_some() || !theirs.status.success(),
                "no {file}: {context}"
            );
            if file.ends_with(".d") {
                assert_eq!(ours.as_deref().map(text), theirs_file.as_deref().map(text));
            }
            assert!(ours == theirs_file, "{file} differs: {context}");
        }
        counts
    }

    fn process(&self, program: &Path) -> Command {
        let mut command = self.sandbox.process(program);
        command
            .current_dir(&self.folder)
            .envs(self.variables.iter().cloned());
        command
    }
}

/// What `gpumake cache stats` counted.
#[derive(Debug)]
pub(crate) struct Counts(pub(crate) Value);

impl Counts {
    /// The counts since they were last taken.
    pub(crate) fn take(sandbox: &Sandbox) -> Self {
        Self(sandbox.json(&["cache", "stats", "--zero", "--json"]))
    }

    pub(crate) fn calls(&self, verdict: &str) -> u64 {
        self.0["calls"][verdict].as_u64().unwrap()
    }

    pub(crate) fn ran(&self, stage: &str) -> u64 {
        self.stage(stage, "ran")
    }

    pub(crate) fn stage(&self, stage: &str, outcome: &str) -> u64 {
        self.0["stages"][stage][outcome].as_u64().unwrap_or(0)
    }

    /// How often the optimiser and ptxas ran.
    pub(crate) fn device_runs(&self) -> (u64, u64) {
        (self.ran("cicc"), self.ran("ptxas"))
    }

    #[track_caller]
    pub(crate) fn assert_hit(&self) {
        assert_eq!(self.calls("hit"), 1, "{}", self.0);
    }

    #[track_caller]
    pub(crate) fn assert_built(&self) {
        assert_eq!(self.calls("built"), 1, "{}", self.0);
    }

    #[track_caller]
    pub(crate) fn assert_passed_through(&self, reason: &str) {
        assert_eq!(self.0["passed_through"], serde_json::json!({ reason: 1 }));
    }
}

/// Hides the runtime's header from nvcc's own `-include`. Device code needs little of it, and
/// reading it is most of a small compile.
pub(crate) fn shorten_prelude(sandbox: &Sandbox) {
    sandbox.write(
        "cuda_runtime.h",
        "#include <builtin_types.h>\n#include <device_launch_parameters.h>\n",
    );
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A library for `LD_PRELOAD` that runs the shell scripts `$BEFORE`, `$INSTEAD` and `$AFTER` within each
/// real run of the program called `$HOOKED`, with its arguments. No key holds those variables.
pub(crate) fn hook(sandbox: &Sandbox) -> PathBuf {
    let library = sandbox.home().join("hook.so");
    if !library.exists() {
        let mut gcc = sandbox.command("gcc");
        gcc.args(["-shared", "-fPIC", "-xc", "-", "-o"])
            .arg(&library);
        gcc.write_stdin(include_str!("hook.c")).assert().success();
    }
    library
}

/// A gcc whose process runs `before` at the start of each real compile.
pub(crate) fn gcc_with(sandbox: &Sandbox, before: &str) -> PathBuf {
    let before = shlex::try_quote(before).unwrap();
    let variables = format!(
        "LD_PRELOAD={} HOOKED=gcc BEFORE={before}",
        hook(sandbox).display()
    );
    sandbox.script("bin/gcc", &format!("{variables} exec /usr/bin/gcc \"$@\""))
}

/// Sends the signal called `name` to a process that the test started.
pub(crate) fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    let sent = Command::new("sh").args(["-c", &kill]).status();
    assert!(sent.unwrap().success());
}

/// Every file below a folder.
pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .collect()
}
