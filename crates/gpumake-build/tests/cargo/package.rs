//! A crate with a build script, made for one test.
//!
//! Its script links the gpumake-build that Cargo has built for these tests, so that no test compiles
//! the dependencies again. Only [`Package::cargo_from_source`] does.

use std::path::{Path, PathBuf};
use std::{env, fs};

use assert_cmd::Command;

/// A toolkit's root under the folder that `scripts/check` installs tools into.
pub(crate) const WHEELS: &str = "cuda-13.0-lean/nvidia/cu13";
pub(crate) const ALL_HEADERS: &str = "cuda-13.0/nvidia/cu13";
pub(crate) const CONDA: &str = "cuda-12.6";

/// How the variables start by which a developer's own settings would reach a build.
const SETTINGS: [&str; 9] = [
    "GPUMAKE_",
    "CUDA",
    "NVCC_",
    "TORCH_",
    "CC",
    "CXX",
    "CFLAGS",
    "CLIPPY_",
    "RUSTC_WORKSPACE_",
];

pub(crate) struct Package {
    name: &'static str,
    toolkit: &'static str,
}

/// What a command printed, once its success or failure has been checked.
pub(crate) struct Printed {
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Package {
    /// A crate whose build script's `main` has this body, with an empty cache of its own.
    pub(crate) fn new(name: &'static str, toolkit: &'static str, script: &str) -> Self {
        let package = Self { name, toolkit };
        if package.home().exists() {
            fs::remove_dir_all(package.home()).unwrap();
        }
        package.write(
            "Cargo.toml",
            &format!(
                "[package]\nname = {name:?}\nedition = \"2024\"\n[profile.dev]\ndebug = false\n[workspace]\n"
            ),
        );
        package.write(
            "build.rs",
            &format!("use gpumake_build::*;\nfn main() -> Result<()> {{ {script} }}"),
        );
        package.write("src/main.rs", "fn main() {}");
        package
    }

    /// The folder that holds the crate and its cache.
    pub(crate) fn home(&self) -> PathBuf {
        scratch().join("packages").join(self.name)
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.home().join("crate").join(relative)
    }

    pub(crate) fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Copies these files and folders of `folder` into the crate.
    pub(crate) fn copy(&self, folder: &Path, names: &[&str]) {
        let paths = names.iter().map(|name| folder.join(name));
        succeeds(self.command("cp").arg("-r").args(paths).arg("."));
    }

    /// Writes a program that has the generated modules in `kernels`.
    pub(crate) fn write_main(&self, body: &str) {
        let module = "mod kernels { include!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\")); }";
        self.write("src/main.rs", &format!("{module}\nfn main() {{ {body} }}"));
    }

    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in
            env::vars().filter(|(name, _)| SETTINGS.iter().any(|start| name.starts_with(start)))
        {
            command.env_remove(name);
        }
        command
            .current_dir(self.path(""))
            .env("CARGO_TARGET_DIR", self.home().join("target"))
            .env("CARGO_TERM_COLOR", "never")
            .env("GPUMAKE_CACHE_DIR", self.home().join("cache"))
            .env("GPUMAKE_CUDA", tools().join(self.toolkit))
            .env("CUDAARCHS", "80-real");
        command
    }

    pub(crate) fn cargo(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO"));
        let library = built_library();
        let flags = format!(
            "--extern=gpumake_build={}\x1f-Ldependency={}",
            library.display(),
            library.parent().unwrap().display()
        );
        command.args(args).env("CARGO_ENCODED_RUSTFLAGS", flags);
        command
    }

    /// Cargo for a crate whose manifest depends on gpumake-build, with the workspace's versions. Its
    /// target folder outlasts the test.
    pub(crate) fn cargo_from_source(&self, args: &[&str]) -> Command {
        fs::copy(repository().join("Cargo.lock"), self.path("Cargo.lock")).unwrap();
        let mut command = self.command(env!("CARGO"));
        command
            .args(args)
            .env("CARGO_TARGET_DIR", scratch().join("target"));
        command.env("CARGO_PROFILE_DEV_DEBUG", "false");
        command
    }

    /// The compiled build script, and the `OUT_DIR` of its run.
    pub(crate) fn script_and_output(&self) -> (PathBuf, PathBuf) {
        let printed = succeeds(&mut self.cargo(&["build", "--message-format=json"]));
        let messages = printed
            .out
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        let own: Vec<_> = messages
            .filter(|message| message["package_id"].to_string().contains(self.name))
            .collect();
        let script = own
            .iter()
            .find(|message| message["target"]["kind"][0] == "custom-build")
            .unwrap();
        let output = own
            .iter()
            .find_map(|message| message["out_dir"].as_str())
            .unwrap();
        (
            script["filenames"][0].as_str().unwrap().into(),
            output.into(),
        )
    }
}

#[track_caller]
pub(crate) fn succeeds(command: &mut Command) -> Printed {
    Printed::from(command.assert().success().get_output())
}

#[track_caller]
pub(crate) fn fails(command: &mut Command) -> Printed {
    Printed::from(command.assert().failure().get_output())
}

impl From<&std::process::Output> for Printed {
    fn from(output: &std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        Self {
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned()
}

/// The library beside this test's program. Each set of features leaves one, and the newest is current.
fn built_library() -> PathBuf {
    let files = fs::read_dir(env::current_exe().unwrap().parent().unwrap()).unwrap();
    let libraries = files.map(Result::unwrap).filter(|file| {
        let name = file.file_name().into_string().unwrap();
        name.starts_with("libgpumake_build-") && name.ends_with(".rlib")
    });
    let newest = libraries.max_by_key(|file| file.metadata().unwrap().modified().unwrap());
    newest.unwrap().path()
}

fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpumake-build")
}

fn tools() -> PathBuf {
    env::var_os("GPUMAKE_TEST_TOOLS").map_or_else(
        || env::home_dir().unwrap().join(".cache/gpumake-check"),
        PathBuf::from,
    )
}
