//! The manifest, `gpumake.toml`, as it is written: tables and keys, each value with its location.
//!
//! Nothing here is expanded or checked against the disk. The comment on each key is also its
//! description in the JSON Schema and on the reference page.

mod dependencies;
mod keys;
mod located;
mod mistake;
mod parse;
mod project;
mod python;
mod root;
mod schema;
mod targets;
pub(crate) mod tune;
mod values;

pub(crate) use dependencies::DependencyTable;
pub(crate) use keys::{FlagKeys, SettingKeys, SourceTable, SwitchKeys, UseTable};
pub(crate) use located::strings;
pub use located::{Located, Text};
pub use mistake::{ManifestError, Mistake, Offset};
pub(crate) use mistake::{ManifestFile, ManifestFiles};
pub(crate) use parse::version_parts;
pub(crate) use project::{CudaRuntime, OptionTable, ProfileTable};
pub(crate) use root::{FILE_NAME, Manifest};
pub use schema::schema;
pub(crate) use targets::{
    DataTable, EmbedTable, ForEach, GenerateTable, LibraryTable, ProgramKeys, RunKeys, TestTable,
    Visibility, WhenTable,
};
pub use values::Scalar;
pub(crate) use values::{ArchText, Number, TextOrList, TextOrTable};
