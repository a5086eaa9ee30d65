//! Runs pip in the folder of gpumake's toolkits, and makes what it unpacks fit for linkers.

use std::path::Path;
use std::process::{Command, Stdio};

use gpumake_engine::Lock;
use gpumake_engine::sys::files::symlink;
use tempfile::TempDir;

use super::ToolkitError;
use crate::folder::entries;
use crate::{Environment, Notice, Notify, Platform, program};

/// The terms under which the toolkit's wheels are installed.
pub(super) const LICENCE: &str =
    "NVIDIA's CUDA Toolkit End User License Agreement, https://docs.nvidia.com/cuda/eula/";

/// How the name of pip's record of the wheel `cuda-toolkit` starts.
pub(super) const TOOLKIT_RECORD: &str = "cuda_toolkit-";

/// How many of pip's last lines an error shows.
const PIP_LINES: usize = 6;

/// Waits for other installs, then removes the partial folders that killed ones have left.
pub(super) fn lock(home: &Path, notify: Notify<'_>) -> Result<Lock, ToolkitError> {
    fs_err::create_dir_all(home)?;
    let lock = Lock::exclusive(&home.join(".installing"), || {
        let message = format!("waiting for another install in {}", home.display());
        notify(Notice::Progress(message));
    })?;
    entries(home, ".partial")
        .iter()
        .try_for_each(fs_err::remove_dir_all)?;
    Ok(lock)
}

/// Unpacks wheels into a temporary folder in `home`.
pub(super) fn download(
    flags: &[&str],
    requirements: &[String],
    home: &Path,
    environment: &Environment,
) -> Result<TempDir, ToolkitError> {
    let python = program::python(environment).ok();
    let staging = tempfile::Builder::new()
        .prefix(".partial")
        .tempdir_in(home)?;
    let output = Command::new(python.ok_or(ToolkitError::NoPip)?)
        // `-m` imports from the working folder, which must not be the user's project.
        .current_dir(staging.path())
        .args(["-m", "pip", "install", "--quiet", "--no-input"])
        .args(["--disable-pip-version-check", "--only-binary=:all:"])
        .args(["--no-compile", "--no-user", "--target"])
        .arg(staging.path())
        .args(flags)
        .args(requirements)
        .stdin(Stdio::null())
        .output()?;
    if output.status.success() {
        return Ok(staging);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    if stderr.contains("No module named pip") {
        return Err(ToolkitError::NoPip);
    }
    let lines: Vec<_> = stderr.lines().map(|line| format!("  {line}")).collect();
    Err(ToolkitError::Pip {
        requirement: requirements.join(" "),
        output: lines[lines.len().saturating_sub(PIP_LINES)..].join("\n"),
    })
}

/// Links `libx.so` to `libx.so.N`: wheels cannot hold links, and `-lx` needs one.
pub(super) fn add_unversioned_links(folder: &Path) -> Result<(), ToolkitError> {
    for library in entries(folder, "lib") {
        let name = program::file_name(&library);
        if let Some(stem) = Platform::NATIVE.versioned_library_name(name) {
            let plain = folder.join(Platform::NATIVE.shared_library(stem));
            if !plain.exists() {
                symlink(name, plain)?;
            }
        }
    }
    Ok(())
}
