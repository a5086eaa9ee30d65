//! Builds and runs a tiny program, with no cache, to prove that a toolchain works.

use std::path::Path;

use gpumake_engine::Command;
use gpumake_toolchain::arch::Archs;
use gpumake_toolchain::commands::{DeviceCode, HostTools, Nvcc};
use gpumake_toolchain::host::HostCompiler;
use gpumake_toolchain::toolkit::{Library, LinkRequest, Toolkit};
use gpumake_toolchain::{Environment, Language};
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
    let command = |program: &Path| Command::new(program, folder);
    let object = host.platform().object("trial");

    let compile = Nvcc::new(toolkit, host, command).compile(archs, DeviceCode::Whole);
    let fix = "use another host compiler with CXX, or reinstall the toolkit";
    step(
        "compile",
        compile.args(["trial.cu", "-o"]).arg(&object),
        fix,
    )?;

    let request = LinkRequest {
        libraries: &[Library::CUDART],
        host,
        scratch: folder,
        may_download: false,
    };
    let libraries = toolkit.link(request, environment, &|_| ())?.args();
    let link = HostTools::new(host, environment, command).link(Language::Cxx, &[]);
    let program = folder.join(host.platform().program("trial"));
    let link = link
        .arg(object)
        .args(host.platform().output_flags(&program));
    let link = link.args(libraries);
    let fix = "install the C++ library's development files, or reinstall the toolkit";
    step("link", link, fix)?;

    let program = command(&program).args(has_gpu.then_some("launch"));
    let fix = "see that nvidia-smi works, and that the driver is as new as the toolkit";
    step("run", program, fix)?;
    Ok(if has_gpu {
        Trial::RanKernel
    } else {
        Trial::Started
    })
}

pub(super) fn step(verb: &str, command: Command, fix: &str) -> Result<(), Problem> {
    let output = command.to_process().output()?;
    if output.status.success() {
        return Ok(());
    }
    // Microsoft's tools print their errors on standard output.
    let printed = [output.stderr, output.stdout].concat();
    let printed = String::from_utf8_lossy(&printed);
    let lines = printed
        .lines()
        .take(OUTPUT_LINES)
        .map(|line| format!("\n  {line}"));
    let lines: String = lines.collect();
    Err(Problem::new(
        format!("a tiny program does not {verb}:{lines}"),
        fix,
    ))
}
