//! The driver of Microsoft's `cl` and of `clang-cl`, for a C or C++ file.
//!
//! An object records its own path, and only the compiler knows all of its grammar. So a miss runs the
//! command as it was typed, twice: with `/E` for a [`listing`] of its headers, and then to [`compile`].
//! The [`arguments`] are read only to know its files, and what cannot be cached.

mod arguments;
mod compile;
mod driver;
mod flavour;
mod listing;
mod options;
mod setup;

pub(crate) use arguments::Arguments;
pub(crate) use compile::Compile;
pub(crate) use driver::ClDriver;
pub(crate) use flavour::Flavour;
pub(crate) use listing::Listing;
pub(crate) use setup::microsoft_installation;
