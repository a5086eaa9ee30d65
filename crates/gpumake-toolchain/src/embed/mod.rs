//! Turns files into C arrays.
//!
//! Each array is aligned for the driver and ends in a NUL that its size leaves out, so one form
//! serves text and binaries alike.

mod arrays;
mod depfile;
mod error;
mod format;
mod header;
mod header_search;
mod includes;
mod line_markers;
mod macro_headers;
mod rewriter;

pub use arrays::{ALIGNMENT, Array, Arrays, default_prefix, identifier};
pub use depfile::write_depfile;
pub use error::EmbedError;
pub use format::Format;
pub use header::{Sizeof, write_header};
pub use includes::{Inlined, inline_includes};
