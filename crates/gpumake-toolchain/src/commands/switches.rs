//! The nvcc options that a project turns on and off by name.

use crate::flags::nvcc_options::long_name;

/// All are off by default.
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
    /// Kernels compiled one by one, unless `GPUMAKE_INCREMENTAL` says otherwise.
    pub incremental: bool,
}

impl Switches {
    /// Whether `option` is how nvcc or clang is told of one that is on.
    pub(super) fn has_flag(self, option: &str) -> bool {
        match long_name(option).unwrap_or(option) {
            "generate-line-info" => self.line_info,
            "device-debug" => self.device_debug,
            "use_fast_math" | "-ffast-math" => self.fast_math,
            "extended-lambda" | "expt-extended-lambda" => self.extended_lambda,
            "expt-relaxed-constexpr" => self.relaxed_constexpr,
            "resource-usage" => self.ptxas_statistics,
            "allow-unsupported-compiler" => self.allow_unsupported_compiler,
            _ => false,
        }
    }

    /// Whether nvcc would let `option` override one that is on.
    pub(super) fn is_opposed_by(self, option: &str) -> bool {
        self.fast_math
            && matches!(
                long_name(option),
                Some("ftz" | "fmad" | "prec-div" | "prec-sqrt")
            )
    }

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
