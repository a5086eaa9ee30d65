//! What several of this suite's files share.

use std::path::PathBuf;

use assert_cmd::Command;
use gpumake_toolchain::Environment;
use gpumake_toolchain::toolkit::Toolkit;

use crate::support::{Cuda, Sandbox};

/// What a command printed, once its exit status has been checked.
pub(crate) struct Printed {
    pub(crate) out: String,
    pub(crate) err: String,
}

#[track_caller]
pub(crate) fn run(command: &mut Command, status: i32) -> Printed {
    let assert = command.assert().code(status);
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
    Printed {
        out: text(&assert.get_output().stdout),
        err: text(&assert.get_output().stderr),
    }
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// The images that `-gencode` arguments ask for, as in `sm_80 sm_86(80) compute_90`.
pub(crate) fn images(args: &str) -> String {
    let image = |arg: &str| {
        let arg = arg.strip_prefix("-gencode=arch=compute_").unwrap();
        let (from, code) = arg.split_once(",code=").unwrap();
        let is_own = code.split_once('_').unwrap().1 == from;
        if is_own {
            code.to_owned()
        } else {
            format!("{code}({from})")
        }
    };
    args.split_whitespace()
        .map(image)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Builds the stand-in driver, and gives the folder to put on `LD_LIBRARY_PATH`.
pub(crate) fn fake_driver(sandbox: &Sandbox) -> PathBuf {
    sandbox.write("driver/driver.c", include_str!("fake_driver.c"));
    let args = [
        "-shared",
        "-fPIC",
        "driver/driver.c",
        "-o",
        "driver/libcuda.so.1",
    ];
    run(sandbox.command("gcc").args(args), 0);
    sandbox.path("driver")
}

/// An environment for calls of the library, without the developer's own choices.
pub(crate) fn environment() -> Environment<'static> {
    let chosen = [
        "CC",
        "CXX",
        "CUDAHOSTCXX",
        "NVCC_CCBIN",
        "NVCC_PREPEND_FLAGS",
        "NVCC_APPEND_FLAGS",
    ];
    (chosen.iter()).fold(
        Environment::default().with("PATH", "/usr/bin"),
        |rest, name| rest.with(name, ""),
    )
}

pub(crate) fn toolkit(cuda: Cuda) -> Toolkit {
    Toolkit::of_nvcc(&cuda.nvcc(), &environment()).unwrap()
}

/// gpumake with a data folder of its own, and the developer's settings for pip.
pub(crate) fn with_pip(sandbox: &Sandbox, args: &[&str]) -> Command {
    let is_for_pip = |name: &str| {
        name == "HOME"
            || ["PIP_", "SSL_", "_PROXY"]
                .iter()
                .any(|part| name.to_uppercase().contains(part))
    };
    let mut command = sandbox.gpumake(args);
    command.envs(std::env::vars().filter(|(name, _)| is_for_pip(name)));
    command
        .env("XDG_DATA_HOME", sandbox.path("data"))
        .env_remove("GPUMAKE_CUDA");
    command
}
