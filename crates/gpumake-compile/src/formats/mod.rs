//! Readers and writers of the files that compilers exchange.

pub(crate) mod completeness;
pub(crate) mod depfile;
pub(crate) mod literals;
pub(crate) mod options_file;
pub mod response_file;
pub mod settings_files;
pub(crate) mod stored_paths;
pub(crate) mod text;
pub(crate) mod windows_text;
