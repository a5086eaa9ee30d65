//! Has nvcc use a host compiler, also one for another processor.

use std::env::consts::ARCH;
use std::ffi::OsString;

use super::Toolkit;
use super::layout::target_folders;
use crate::flags;
use crate::host::HostCompiler;

impl Toolkit {
    /// The arguments that make nvcc use `host`, for a compile or a device link.
    pub fn host_args(&self, host: &HostCompiler) -> Vec<OsString> {
        let mut args = Vec::new();
        if !host.is_in_nvcc_flags {
            args.extend(["-ccbin".into(), host.cxx().into()]);
        }
        args.extend(host.args().iter().map(|arg| flags::for_host(arg).into()));
        // nvcc would run Visual Studio's batch file for these again, and no such call is cached.
        if !host.variables.is_empty() {
            args.push("--use-local-env".into());
        }
        let has_target = |processor| {
            target_folders(&self.root, processor)
                .into_iter()
                .find(|folder| folder.is_dir())
        };
        // nvcc finds no headers if the toolkit has no folder for the target. The headers for this
        // machine are the same, so it is given those.
        if let (None, Some(own)) = (has_target(host.processor()), has_target(ARCH)) {
            let name = own.file_name().unwrap_or_default();
            args.extend(["--target-directory".into(), name.into()]);
        }
        args
    }
}
