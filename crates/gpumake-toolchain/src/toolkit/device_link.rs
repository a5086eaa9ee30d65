//! Completes an archive of NVIDIA's that holds relocatable device code.
//!
//! Such an archive calls a function that only a device link defines. That link is made once, for all
//! architectures, so that the program needs no `.cu` file and no nvcc of its own. It is an archive
//! too, so a linker leaves it out if the program's own device link has taken the library in.

use std::path::{Path, PathBuf};
use std::process::Command;

use gpumake_engine::{Digest, Stamp};

use super::{Toolkit, ToolkitError};
use crate::host::HostCompiler;
use crate::{Environment, flags};

impl Toolkit {
    /// Makes the archive with the device link of `archive` in `folder`, unless it is there.
    pub(super) fn device_link_of(
        &self,
        archive: &Path,
        folder: &Path,
        host: &HostCompiler,
        environment: &Environment,
    ) -> Result<PathBuf, ToolkitError> {
        let platform = host.platform();
        let identity = Digest::of(format!("{archive:?} {:?}", Stamp::at(archive)?)).to_string();
        let linked = folder.join(platform.static_library(&format!("device-link-{identity:.16}")));
        if linked.is_file() {
            return Ok(linked);
        }
        fs_err::create_dir_all(folder)?;
        let work = tempfile::tempdir_in(folder)?;
        let object = platform.object("device-link");
        let mut nvcc = Command::new(&self.nvcc);
        nvcc.args(self.host_args(host))
            // The host compiler sees only nvcc's own few lines of C.
            .args(["-dlink", "-arch=all", "--allow-unsupported-compiler"])
            .args(platform.position_independent_flag().map(flags::for_host))
            // nvcc looks for the device runtime in `lib64`, a folder that NVIDIA's wheels lack.
            .args([Path::new("-L"), archive.parent().unwrap_or(archive)])
            .args([archive, Path::new("-o"), &object]);
        let mut archiver = Command::new(host.archiver(environment));
        archiver.args(["rcsD", "archive"]).arg(&object);
        for mut command in [nvcc, archiver] {
            let output = command.current_dir(work.path()).output();
            let output = output.map_err(|source| ToolkitError::Run {
                program: command.get_program().into(),
                source,
            })?;
            if !output.status.success() {
                return Err(ToolkitError::DeviceLink {
                    archive: archive.to_owned(),
                    output: String::from_utf8_lossy(&output.stderr).into_owned(),
                });
            }
        }
        fs_err::rename(work.path().join("archive"), &linked)?;
        Ok(linked)
    }
}
