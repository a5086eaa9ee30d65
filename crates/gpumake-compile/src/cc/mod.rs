//! The driver of gcc and clang, for a C or C++ file.
//!
//! On a miss, the preprocessor shows the compile's [`inputs`]. If they amount to the [`same_code`] as
//! an earlier compile's, that object is reused.

mod arguments;
mod call;
mod colour;
mod depfile_options;
mod driver;
mod inputs;
mod macros;
mod named_files;
mod options;
pub(crate) mod same_code;
mod settings;
mod source_kind;
mod source_text;
pub(crate) mod steps;
mod summary;

pub(crate) use arguments::{Arguments, asks_for_lto, names_a_file};
pub(crate) use call::Call;
pub(crate) use depfile_options::DepfileScope;
pub(crate) use driver::CcDriver;
pub(crate) use inputs::{Inputs, Source, TEXT};
pub(crate) use options::{PREFIX_MAPS, USES_POSITIONS};
pub(crate) use settings::installation;
pub(crate) use source_kind::{GpuLanguage, gpu_language, is_source};
