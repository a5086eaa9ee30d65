//! The driver of gcc and clang, for a C or C++ file.

mod arguments;
mod driver;
mod options;
pub(crate) mod steps;

pub(crate) use arguments::{Arguments, DepfileScope, names_a_file};
pub(crate) use driver::CcDriver;
