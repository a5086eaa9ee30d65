//! The table that says how to find a library from outside the project.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Located, Text, TextOrList};

/// A library from outside the project. pkg-config is asked first, then `header` and `library`
/// are searched for.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "dependency")]
pub(crate) struct DependencyTable {
    /// A pkg-config module such as `"zlib"` or `"zlib >= 1.2"`, or alternatives in order.
    pub pkg_config: Option<Located<TextOrList<String>>>,
    /// A header to search for, as it is included.
    pub header: Option<Text>,
    /// A library to search for, without `lib` and its suffix, or alternatives in order.
    pub library: Option<Located<TextOrList<String>>>,
    /// Prefixes to search before all else, each with `include`, `lib` or `lib/pkgconfig`.
    #[serde(default)]
    pub prefixes: Vec<Text>,
    /// A library of the CUDA toolkit, such as `"cublas"`, `"nvrtc"` or `"driver"`.
    pub toolkit: Option<Text>,
    /// Macros to define for the targets that use it.
    #[serde(default)]
    pub defines: Vec<Text>,
    /// If it is missing, the targets that use it are left out and the build goes on.
    #[serde(default)]
    pub optional: bool,
    /// The package to install if it is missing, such as `"libopenblas-dev"`.
    pub package: Option<Text>,
    /// Searches only if the condition holds. Otherwise it counts as not found.
    #[serde(rename = "if")]
    pub condition: Option<Text>,
}
