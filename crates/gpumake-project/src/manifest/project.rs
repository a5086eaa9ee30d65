//! The tables that configure the project as a whole.

use schemars::JsonSchema;
use serde::Deserialize;

use super::keys::{with_flags, with_switches};
use super::{ArchText, Located, Scalar, Text};

/// The project as a whole.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "project")]
pub(crate) struct ProjectTable {
    /// Names the installed CMake package and its namespace.
    pub name: Text,
    /// Up to three numbers, such as `"1.2.0"`. Shared libraries carry it in their names.
    pub version: Option<Text>,
    /// One line, for the installed pkg-config files.
    pub description: Option<Text>,
    /// The oldest version of gpumake that can read this manifest.
    pub gpumake: Option<Text>,
    /// The standard for C++ and CUDA sources: 98, 11, 14, 17, 20, 23 or 26.
    pub cxx_standard: Option<Located<u32>>,
    /// The standard for C sources: 89, 90, 99, 11, 17 or 23.
    pub c_standard: Option<Located<u32>>,
    /// Microsoft's runtime, for `cl` and `clang-cl`: `shared` (`/MD`, the default), `static`
    /// (`/MT`), `shared-debug` or `static-debug`.
    pub msvc_runtime: Option<Text>,
    /// The oldest compilers that can build the project.
    #[serde(default)]
    pub minimum_compiler: MinimumCompiler,
}

/// The oldest compilers that can build the project.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "minimum-compiler")]
pub(crate) struct MinimumCompiler {
    /// The oldest gcc, such as `"9"`.
    pub gcc: Option<Text>,
    /// The oldest clang, such as `"10.0"`.
    pub clang: Option<Text>,
    /// The oldest MSVC, by the version that `cl` prints, such as `"19.38"`.
    pub msvc: Option<Text>,
    /// The oldest CUDA toolkit, such as `"12.4"`.
    pub nvcc: Option<Text>,
}

with_switches! {
    /// The CUDA toolkit, the architectures, and switches for all CUDA code.
    #[derive(Default)]
    #[schemars(rename = "cuda")]
    pub(crate) struct CudaTable {
        /// The toolkit's version, such as `"13.0"` or `"13"`. It is installed on demand.
        pub toolkit: Option<Text>,
        /// What compiles CUDA sources: `"nvcc"` (the default) or `"clang"`; or an option.
        pub compiler: Option<Text>,
        /// The architectures to build for, such as `"80,90"`. The default is `"auto"`.
        pub archs: Option<Located<ArchText>>,
        /// How targets with CUDA sources link the CUDA runtime. The default is `static`.
        pub runtime: Option<CudaRuntime>,
        /// Folders that every CUDA source searches before the toolkit's Thrust and CUB.
        #[serde(default)]
        pub include: Vec<Text>,
    }
}

/// HIP, for AMD's GPUs. The switches under `[cuda]` hold for it too.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "hip")]
pub(crate) struct HipTable {
    /// The architectures to build for, such as `"gfx90a,gfx1100"`. The default is `"auto"`.
    pub archs: Option<Located<ArchText>>,
    /// Whether `.cu` sources are compiled as HIP: true, false, or a condition such as `"option.hip"`.
    pub cuda_sources: Option<Located<Scalar>>,
}

/// How the CUDA runtime is linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum CudaRuntime {
    /// Inside each program and shared library.
    #[default]
    Static,
    /// Loaded from the toolkit.
    Shared,
    /// Not at all.
    None,
}

with_flags! {
    /// A way to build the whole project, chosen with `--profile`.
    #[schemars(rename = "profile")]
    pub(crate) struct ProfileTable {
        /// The profile to start from. Every profile but `release` and `debug` needs one.
        pub inherits: Option<Text>,
        /// The host compiler's level: 0 to 3, `"s"` or `"g"`. 3 in `release`, 0 in `debug`.
        pub optimize: Option<Located<Scalar>>,
        /// Adds debug information to host code. On in `debug`.
        pub debug_info: Option<bool>,
        /// Keeps `assert` by leaving `NDEBUG` undefined. On in `debug`.
        pub assertions: Option<bool>,
        /// Microsoft's runtime, in place of the project's.
        pub msvc_runtime: Option<Text>,
        /// Flags for every link.
        #[serde(default)]
        pub link_flags: Vec<Text>,
    }
}

/// A choice that a user makes with `--set NAME=VALUE`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "option")]
pub(crate) struct OptionTable {
    /// The value without `--set`. Its type is the option's type.
    pub default: Located<Scalar>,
    /// What the option does, for `gpumake targets`.
    pub help: Option<String>,
    /// The only values that the option may take.
    #[serde(default)]
    pub values: Vec<Located<Scalar>>,
}
