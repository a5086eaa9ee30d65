//! Types examples into a shell as a reader would, in a project that has the files that they name.

use std::fs;

use crate::pages::repository;
use crate::shell::Example;
use crate::support::{Cuda, Sandbox};

/// A line is run only if it starts with one of these. Others install software or take minutes.
const PROGRAMS: [&str; 6] = ["gpumake", "cc", "cmake", "g++", "nvcc", "source"];

/// A line that holds one of these is not run, for the reason beside it.
const NOT_RUN: [(&str, &str); 5] = [
    ("gpumake watch", "it never ends"),
    ("sudo ", "it changes the machine"),
    ("toolkit install", "it downloads a toolkit"),
    ("grpc", "it needs a server"),
    ("--device cuda", "it needs a GPU"),
];

/// What the reader has done before any example.
const PREPARATION: &str = "mkdir cmake && gpumake build && cp gpumake-out/release/lib/libblur.a .";

pub(crate) struct Reader {
    pub(crate) sandbox: Sandbox,
}

impl Reader {
    /// CMake can use CUDA 13.4's wheels as they are.
    const CUDA: Cuda = Cuda::V13_4;

    pub(crate) fn new() -> Self {
        let reader = Self {
            sandbox: Sandbox::with(Self::CUDA),
        };
        reader.start_afresh();
        reader
    }

    /// Takes a clean copy of the project. The cache stays, so building it again costs little.
    pub(crate) fn start_afresh(&self) {
        fs::remove_dir_all(self.sandbox.path("")).unwrap();
        fs::create_dir(self.sandbox.path("")).unwrap();
        let project = repository().join("crates/gpumake/tests/manual/project");
        self.sandbox.copy(&project, "");
        self.enter(PREPARATION).unwrap();
    }

    pub(crate) fn can_run(example: &Example) -> bool {
        let commands = example.commands();
        let is_known = |words: &Vec<String>| PROGRAMS.contains(&words[0].as_str());
        commands.first().is_some_and(is_known)
            && !NOT_RUN.iter().any(|(part, _)| example.line.contains(part))
    }

    /// What a line prints on both streams, as an error if it fails.
    pub(crate) fn enter(&self, line: &str) -> Result<String, String> {
        let setting = "exec 2>&1; PATH=$GPUMAKE_CUDA/bin:$PATH";
        let mut shell = self.sandbox.command("bash");
        shell.env(
            "PKG_CONFIG_PATH",
            self.sandbox.home().join(".local/lib/pkgconfig"),
        );
        let result = shell.args(["-euo", "pipefail", "-c", &format!("{setting}\n{line}")]);
        let result = result.output().unwrap();
        let printed = String::from_utf8_lossy(&result.stdout).into_owned();
        if result.status.success() {
            Ok(printed)
        } else {
            Err(format!("`{line}` ended with {}:\n{printed}", result.status))
        }
    }
}
