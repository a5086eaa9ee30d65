//! Runs Windows programs in a sandbox.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use assert_cmd::Command;

use crate::support::{Sandbox, gpumake, tools};

/// A path of this machine as a program under wine names it.
pub(crate) fn windows_path(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

/// The gpumake.exe that was built beside the gpumake under test.
pub(crate) fn gpumake_exe() -> PathBuf {
    let target = gpumake().ancestors().nth(2).unwrap();
    let program = target.join("x86_64-pc-windows-msvc/debug/gpumake.exe");
    assert!(program.is_file(), "run scripts/windows/cargo build");
    program
}

impl Sandbox {
    /// A Windows program, with the sandbox's cache and no toolkit. `WINEPATH`
    /// adds folders to its `PATH`.
    pub(crate) fn wine(&self, program: impl AsRef<OsStr>) -> Command {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/windows/wine");
        let mut command = self.command(script);
        command
            .arg(program)
            .env_remove("GPUMAKE_CUDA")
            .env_remove("TMPDIR");
        command.env("GPUMAKE_TEST_TOOLS", tools());
        command.env("GPUMAKE_CACHE_DIR", windows_path(&self.cache()));
        command
    }

    pub(crate) fn gpumake_exe(&self, args: &[&str]) -> Command {
        let mut command = self.wine(gpumake_exe());
        command.args(args);
        command
    }
}
