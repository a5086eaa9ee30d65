//! Completes an archive of NVIDIA's that holds relocatable device code.
//!
//! Such an archive calls a function that only a device link defines. That link is made once, for all
//! architectures, so that the program needs no `.cu` file and no nvcc of its own. It is an archive
//! too, so a linker leaves it out if the program's own device link has taken the library in.

use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Digest, Stamp};

use super::{Toolkit, ToolkitError};
use crate::Environment;
use crate::commands::{HostTools, Nvcc, Switches};
use crate::host::HostCompiler;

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
        let command = |program: &Path| Command::new(program, work.path());
        // The host compiler sees only nvcc's own few lines of C.
        let switches = Switches {
            allow_unsupported_compiler: true,
            ..Switches::default()
        };
        let nvcc = Nvcc::new(self, host, command).with_switches(switches);
        let link = nvcc.device_link_of_library(archive, &object);
        let archiver =
            HostTools::new(host, environment, command).archive("archive".as_ref(), &[object]);
        for command in [link, archiver] {
            let output = command
                .to_process()
                .output()
                .map_err(|source| ToolkitError::Run {
                    program: command.program,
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
