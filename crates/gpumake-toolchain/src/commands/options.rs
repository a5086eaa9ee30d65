//! What a source is compiled with, before it is spelled out for one compiler.

use std::path::{Path, PathBuf};

/// The variable that has gpumake compile kernels one by one.
pub const INCREMENTAL_VARIABLE: &str = "GPUMAKE_INCREMENTAL";

/// The options of one compile. A host compiler ignores those that are for nvcc.
#[derive(Clone, Debug, Default)]
pub struct CompileOptions {
    /// Include folders, in search order. All come before the toolkit's own.
    pub include: Vec<PathBuf>,
    /// The toolkit's include folders, for a C or C++ source that uses CUDA. nvcc adds them itself.
    pub toolkit_include: Vec<PathBuf>,
    /// Flags in the host compiler's dialect, of which later ones win. They are translated for nvcc.
    pub host_flags: Vec<String>,
    /// Macros, as `NAME` or `NAME=VALUE`. They come after the host flags.
    pub defines: Vec<String>,
    /// nvcc's switches.
    pub switches: Switches,
    /// An existing folder in which nvcc keeps its intermediate files. nvcc names them after the
    /// source's stem, so each object needs a folder of its own.
    pub keep_intermediates: Option<PathBuf>,
    /// The device compiler's own arguments, which come after all the others.
    pub cuda_flags: Vec<String>,
}

/// The nvcc options that a project turns on and off by name. All are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    /// Kernels compiled one by one, unless [`INCREMENTAL_VARIABLE`] says otherwise.
    pub incremental: bool,
}

impl Switches {
    pub(super) fn args(self) -> impl Iterator<Item = &'static str> {
        let all = [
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
        all.into_iter()
            .filter_map(|(is_on, arg)| is_on.then_some(arg))
    }
}

/// `path`, spelled so that no compiler takes it for a flag, a response file or the sysroot.
pub fn as_argument(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes() {
        [] | [b'-' | b'@' | b'=', ..] => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_debug_replaces_line_info() {
        let switches = Switches {
            line_info: true,
            device_debug: true,
            ..Switches::default()
        };
        assert!(switches.args().eq(["-G"]));
    }
}
