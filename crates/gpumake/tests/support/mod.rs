//! What every test suite shares: the installed tools, and a folder with a cache of its own.

#![allow(dead_code, reason = "each suite uses a part of this module")]

#[macro_use]
pub(crate) mod clang;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use assert_cmd::Command;
use tempfile::TempDir;

/// The folder that `scripts/check` installs toolkits and other tools into.
pub(crate) fn tools() -> PathBuf {
    let folder = env::var_os("GPUMAKE_TEST_TOOLS").map_or_else(
        || env::home_dir().unwrap().join(".cache/gpumake-check"),
        PathBuf::from,
    );
    assert!(folder.is_dir(), "run scripts/check to install the tools");
    folder
}

/// A toolkit that the tests run. CUDA 12 comes from conda-forge, and 13 from NVIDIA's wheels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cuda {
    V12_6,
    V12_8,
    V12_9,
    V13_0,
    V13_1,
    V13_2,
    V13_3,
    V13_4,
    V13_5,
}

impl Cuda {
    /// The toolkit's folder, or that of its lean twin where it has one. A twin has the same programs
    /// but includes fewer headers in each source; see `scripts/install-tools`.
    pub(crate) fn root(self) -> PathBuf {
        let has_twin = matches!(self, Self::V13_0 | Self::V13_4);
        match has_twin && env::var_os("GPUMAKE_TEST_ALL_HEADERS").is_none() {
            true => self.installed("-lean"),
            false => self.installed(""),
        }
    }

    fn installed(self, suffix: &str) -> PathBuf {
        let name = format!("{self:?}").replace('V', "cuda-").replace('_', ".");
        let folder = tools().join(name + suffix);
        assert!(folder.is_dir(), "run scripts/install-tools --full");
        match self >= Self::V13_0 {
            true => folder.join("nvidia/cu13"),
            false => folder,
        }
    }

    pub(crate) fn nvcc(self) -> PathBuf {
        self.root().join("bin/nvcc")
    }
}

/// Makes a test for each toolkit from a function that takes one. Those after `full` are ignored
/// outside the full check. With no list, it takes the toolkits on which every mode is tested.
#[allow(unused_macros, reason = "each suite uses a part of this module")]
macro_rules! on_toolkits {
    ($test:ident) => {
        on_toolkits!($test, quick: [V13_0], full: [V12_6, V13_4, V13_5]);
    };
    ($test:ident, quick: [$($quick:ident),*], full: [$($full:ident),*]) => {
        #[allow(non_snake_case, reason = "each test has its toolkit's name")]
        mod $test {
            $(#[test]
            fn $quick() {
                super::$test($crate::support::Cuda::$quick);
            })*
            $(#[test]
            #[ignore = "part of the full check"]
            fn $full() {
                super::$test($crate::support::Cuda::$full);
            })*
        }
    };
}

/// The gpumake under test.
pub(crate) fn gpumake() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_gpumake"))
}

/// Says why a test does nothing on this machine. Its name belongs in `.config/nextest.toml`.
pub(crate) fn skip(reason: &str) {
    // Unlike `eprintln!`, this is not captured.
    let line = format!("skipped: {reason}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Waits for something that another process is bound to do.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(
            began.elapsed() < Duration::from_secs(120),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A temporary working folder, with a home, a cache and a temporary folder beside it.
pub(crate) struct Sandbox {
    root: TempDir,
    toolkit: PathBuf,
}

impl Sandbox {
    /// A sandbox that uses CUDA 13.0.
    pub(crate) fn new() -> Self {
        Self::with(Cuda::V13_0)
    }

    pub(crate) fn with(cuda: Cuda) -> Self {
        Self::with_toolkit(cuda.root())
    }

    /// A sandbox that uses the toolkit as NVIDIA ships it, never its lean twin.
    pub(crate) fn with_all_headers(cuda: Cuda) -> Self {
        Self::with_toolkit(cuda.installed(""))
    }

    pub(crate) fn with_toolkit(toolkit: PathBuf) -> Self {
        let root = tempfile::tempdir().unwrap();
        for folder in ["work", "home", "tmp"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        Self { root, toolkit }
    }

    /// A path in the working folder.
    pub(crate) fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(relative)
    }

    pub(crate) fn cache(&self) -> PathBuf {
        self.root.path().join("cache")
    }

    /// The `HOME` of every command.
    pub(crate) fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// The `TMPDIR` of every command.
    pub(crate) fn temporary(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub(crate) fn nvcc(&self) -> PathBuf {
        self.toolkit.join("bin/nvcc")
    }

    /// Writes a file in the working folder, making its parents.
    pub(crate) fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Writes a shell script that can be run into the working folder, and gives its path.
    pub(crate) fn script(&self, relative: &str, body: &str) -> PathBuf {
        // Written by another process: a file that this one holds open while a test's thread forks
        // cannot be run.
        self.write("script-text", format!("#!/bin/sh\n{body}\n"));
        let mut install = self.command("install");
        install.args(["-D", "script-text", relative]);
        install.assert().success();
        self.path(relative)
    }

    /// Copies what is in `folder`, but for build outputs, to a path in the working folder.
    pub(crate) fn copy(&self, folder: &Path, relative: impl AsRef<Path>) {
        let entries = walkdir::WalkDir::new(folder).into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != "gpumake-out") {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                let below = path.strip_prefix(folder).unwrap();
                self.write(relative.as_ref().join(below), fs::read(&path).unwrap());
            }
        }
    }

    #[track_caller]
    pub(crate) fn read(&self, relative: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(relative)).unwrap()
    }

    #[track_caller]
    pub(crate) fn read_text(&self, relative: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// A program to run in the working folder, with none of the developer's own variables.
    pub(crate) fn process(&self, program: impl AsRef<OsStr>) -> std::process::Command {
        let search = [
            tools().join("tools/bin"),
            gpumake().parent().unwrap().to_owned(),
            "/usr/bin".into(),
            "/bin".into(),
        ];
        let mut command = std::process::Command::new(program);
        command
            .current_dir(self.path(""))
            .env_clear()
            .env("PATH", env::join_paths(search).unwrap())
            .env("HOME", self.home())
            .env("TMPDIR", self.temporary())
            .env("GPUMAKE_CACHE_DIR", self.cache())
            .env("GPUMAKE_CUDA", &self.toolkit);
        command
    }

    /// A library for `LD_PRELOAD` that makes `flock` fail, as it does on many network file systems.
    pub(crate) fn without_flock(&self) -> PathBuf {
        let source = "#include <errno.h>\nint flock() { return errno = ENOSYS, -1; }\n";
        let mut gcc = self.command("gcc");
        gcc.args(["-shared", "-fPIC", "-xc", "-", "-o", "../no-flock.so"]);
        gcc.write_stdin(source).assert().success();
        self.root.path().join("no-flock.so")
    }

    /// [`Self::process`], with assertions on its result.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        Command::from_std(self.process(program))
    }

    pub(crate) fn gpumake(&self, args: &[&str]) -> Command {
        let mut command = self.command(gpumake());
        command.args(args);
        command
    }

    /// Runs gpumake, which must succeed, and reads its standard output as JSON.
    #[track_caller]
    pub(crate) fn json(&self, args: &[&str]) -> serde_json::Value {
        let result = self.gpumake(args).assert().success();
        serde_json::from_slice(&result.get_output().stdout).unwrap()
    }
}
