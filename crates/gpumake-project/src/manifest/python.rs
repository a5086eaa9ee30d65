//! The tables that declare Python's extension modules, and the package around them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::keys::compiled_target;
use super::{ForEach, Located, SourceTable, Text, TextOrTable, UseTable, WhenTable};

/// Settings for all of the project's Python modules.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "python")]
pub(crate) struct PythonTable {
    /// Builds for the stable ABI of this version of Python and later ones, such as `"3.12"`.
    pub stable_abi: Option<Text>,
    /// The folders of the Python packages, or single `.py` files. By default, those with the name
    /// of the project or of a module's package, in `src`, in `python` or beside the manifest.
    pub packages: Option<Vec<Text>>,
}

compiled_target! {
    /// An extension module for the active Python interpreter.
    #[schemars(rename = "python-module")]
    pub(crate) struct PythonModuleTable {
        /// The name by which Python imports it, such as `"ops._core"`.
        pub name: Text,
    }
}
