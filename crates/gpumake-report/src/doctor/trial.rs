//! Builds and runs a tiny program, with no cache, to prove that a toolchain works.

use std::path::Path;
use std::process::Command;

use gpumake_toolchain::Environment;
use gpumake_toolchain::arch::Archs;
use gpumake_toolchain::host::HostCompiler;
use gpumake_toolchain::toolkit::{Library, LinkRequest, Toolkit};
use serde::Serialize;

use super::Problem;

/// How many lines of a failed step's output are shown.
const OUTPUT_LINES: usize = 8;

/// How far the trial program got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trial {
    /// It compiled, linked and started; there is no GPU for its kernel.
    Started,
    /// Its kernel gave the right result.
    RanKernel,
}

pub(super) fn run(
    toolkit: &Toolkit,
    host: &HostCompiler,
    archs: &Archs,
    has_gpu: bool,
    environment: &Environment,
) -> Result<Trial, Problem> {
    let work = tempfile::tempdir()?;
    let folder = work.path();
    fs_err::write(folder.join("trial.cu"), include_str!("trial.cu"))?;

    let mut compile = Command::new(toolkit.nvcc());
    compile
        .args(toolkit.host_args(host))
        .args(archs.args())
        .args(["-c", "trial.cu"]);
    step(
        "compile",
        compile,
        folder,
        "use another host compiler with CXX, or reinstall the toolkit",
    )?;

    let request = LinkRequest {
        libraries: &[Library::CUDART],
        host,
        scratch: folder,
        may_download: false,
    };
    let linkage = toolkit.link(request, environment, &|_| ())?;
    let mut link = Command::new(host.cxx());
    link.args(host.args())
        .args(["trial.o", "-o", "trial"])
        .args(linkage.args());
    step(
        "link",
        link,
        folder,
        "install the C++ library's development files, or reinstall the toolkit",
    )?;

    let mut program = Command::new(folder.join("trial"));
    program.args(has_gpu.then_some("launch"));
    step(
        "run",
        program,
        folder,
        "see that nvidia-smi works, and that the driver is as new as the toolkit",
    )?;
    Ok(if has_gpu {
        Trial::RanKernel
    } else {
        Trial::Started
    })
}

fn step(verb: &str, mut command: Command, folder: &Path, fix: &str) -> Result<(), Problem> {
    let output = command.current_dir(folder).output()?;
    if output.status.success() {
        return Ok(());
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines = stderr
        .lines()
        .take(OUTPUT_LINES)
        .map(|line| format!("\n  {line}"));
    let lines: String = lines.collect();
    Err(Problem::new(
        format!("a tiny program does not {verb}:{lines}"),
        fix,
    ))
}
