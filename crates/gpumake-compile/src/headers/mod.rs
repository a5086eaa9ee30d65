//! Finds all that a run of the preprocessor depends on: the compiler's installation, the headers
//! that it read, and those that it looked for in vain.

pub(crate) mod has_include;
mod installation;
mod msvc_search;
pub(crate) mod scan;
mod search_path;

pub(crate) use installation::{Installation, SetupFlags};
pub(crate) use search_path::{PRECOMPILED, SearchPath};
