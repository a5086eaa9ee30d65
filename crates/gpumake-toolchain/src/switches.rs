//! The nvcc options that projects turn on and off by name.

use std::path::PathBuf;

use crate::flags::{self, FlagError};
use crate::text;

/// Build switches for CUDA sources. All are off by default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Switches {
    /// Line numbers in device code, for profilers.
    pub line_info: bool,
    /// Debuggable, unoptimised device code.
    pub device_debug: bool,
    /// Faster, less exact floating point in device code.
    pub fast_math: bool,
    /// `__device__` annotations on lambdas.
    pub extended_lambda: bool,
    /// Calls of host `constexpr` functions from device code.
    pub relaxed_constexpr: bool,
    /// Registers and memory of each kernel, printed by ptxas.
    pub ptxas_statistics: bool,
    /// A host compiler that is newer than the toolkit knows.
    pub allow_unsupported_compiler: bool,
    /// Keeps intermediate files in this folder, which must exist. nvcc names them after the
    /// source's stem, so each object needs a folder of its own.
    pub keep_intermediates: Option<PathBuf>,
    /// Include folders that are searched before the toolkit's own Thrust and CUB.
    pub include_first: Vec<PathBuf>,
}

impl Switches {
    /// The arguments for nvcc. They go before those of other include folders.
    pub fn args(&self) -> Result<Vec<String>, FlagError> {
        let plain = [
            // Debug information includes lines, and nvcc warns when it is given both.
            (self.line_info && !self.device_debug, "-lineinfo"),
            (self.device_debug, "-G"),
            (self.fast_math, "--use_fast_math"),
            (self.extended_lambda, "--extended-lambda"),
            (self.relaxed_constexpr, "--expt-relaxed-constexpr"),
            (self.ptxas_statistics, "-Xptxas=-v"),
            (
                self.allow_unsupported_compiler,
                "--allow-unsupported-compiler",
            ),
        ];
        let chosen = plain.into_iter().filter(|&(is_on, _)| is_on);
        let mut args: Vec<_> = chosen.map(|(_, arg)| arg.to_owned()).collect();
        if let Some(folder) = &self.keep_intermediates {
            let folder = text::require("the folder for intermediate files", folder)?;
            args.extend(["--keep".to_owned(), format!("--keep-dir={folder}")]);
        }
        for folder in &self.include_first {
            args.push(flags::include(folder)?);
        }
        Ok(args)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_is_not_utf_8_is_refused() {
        use std::os::unix::ffi::OsStrExt;
        let folder = PathBuf::from(std::ffi::OsStr::from_bytes(b"caf\xe9"));
        let (mut keeping, mut including) = (Switches::default(), Switches::default());
        keeping.keep_intermediates = Some(folder.clone());
        including.include_first.push(folder);
        for switches in [keeping, including] {
            let message = switches.args().unwrap_err().to_string();
            assert!(message.contains(r#"UTF-8: "caf\xE9""#), "{message}");
        }
    }

    #[test]
    fn device_debug_replaces_line_info() {
        let switches = Switches {
            line_info: true,
            device_debug: true,
            ..Switches::default()
        };
        assert_eq!(switches.args().unwrap(), ["-G"]);
    }
}
