//! The releases of clang that compile HIP and CUDA in the tests, and the options that set each up.

use std::path::PathBuf;

use super::tools;

/// A release of clang, with a language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clang {
    /// The one behind Debian's `hipcc`.
    Hip15,
    Hip22,
    /// The same with the new offload driver.
    Hip22NewDriver,
    /// It has the new offload driver by default.
    Cuda22,
    Cuda22OldDriver,
}

impl Clang {
    pub(crate) fn program(self) -> &'static str {
        match self {
            Self::Hip15 => "/usr/bin/clang++-15",
            _ => "/usr/bin/clang++-22",
        }
    }

    pub(crate) fn is_hip(self) -> bool {
        matches!(self, Self::Hip15 | Self::Hip22 | Self::Hip22NewDriver)
    }

    /// Two architectures that it compiles for.
    pub(crate) fn archs(self) -> [&'static str; 2] {
        match self {
            Self::Hip15 => ["gfx1030", "gfx90a"],
            Self::Hip22 | Self::Hip22NewDriver => ["gfx1100", "gfx90a"],
            Self::Cuda22 | Self::Cuda22OldDriver => ["sm_80", "sm_90"],
        }
    }

    /// Its [`Self::setup`], its two architectures and its language.
    pub(crate) fn options(self) -> String {
        let [first, second] = self.archs();
        let language = if self.is_hip() { "hip" } else { "cuda" };
        format!(
            "{} --offload-arch={first} --offload-arch={second} -x {language}",
            self.setup()
        )
    }

    /// The options with which it finds ROCm or the toolkit, and chooses its offload driver.
    pub(crate) fn setup(self) -> String {
        let rocm = |libraries: PathBuf| {
            format!(
                "--rocm-path=/usr --rocm-device-lib-path={}",
                libraries.display()
            )
        };
        let cuda = || {
            let root = cuda_for_clang();
            format!("--cuda-path={} -Wno-unknown-cuda-version", root.display())
        };
        match self {
            Self::Hip15 => rocm("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode".into()),
            // Debian's HIP headers need a macro that this release no longer defines.
            Self::Hip22 => rocm(device_libraries()) + " -D__AMDGCN_WAVEFRONT_SIZE=64",
            Self::Hip22NewDriver => Self::Hip22.setup() + " --offload-new-driver",
            Self::Cuda22 => cuda(),
            Self::Cuda22OldDriver => cuda() + " --no-offload-new-driver",
        }
    }
}

/// ROCm 6's device libraries, which know more architectures than Debian's.
pub(crate) fn device_libraries() -> PathBuf {
    tools().join("rocm-device-libs/lib/amdgcn/bitcode")
}

/// CUDA 13.0 with cuRAND, one of whose headers clang includes.
pub(crate) fn cuda_for_clang() -> PathBuf {
    tools().join("cuda-13.0-curand/nvidia/cu13")
}

/// Makes a test for each release and language from a function that takes one.
#[allow(unused_macros, reason = "each suite uses a part of this module")]
macro_rules! on_clangs {
    ($test:ident) => {
        on_clangs!($test, [Hip15, Hip22, Hip22NewDriver, Cuda22, Cuda22OldDriver]);
    };
    ($test:ident, [$($clang:ident),*]) => {
        #[allow(non_snake_case, reason = "each test has its compiler's name")]
        mod $test {
            $(#[test]
            fn $clang() {
                super::$test($crate::support::clang::Clang::$clang);
            })*
        }
    };
}
