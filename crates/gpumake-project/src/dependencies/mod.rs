//! Libraries from outside the project: what to look for, and what was found.

mod cmake;
mod finder;
mod folders;
mod found;
mod header_order;
mod linker_options;
mod mpi;
mod pkg_config;
mod search;
mod search_order;
mod stamp;

pub(crate) use cmake::{Cmake, CmakeCuda, CmakeHip, CudaLanguage};
pub(crate) use finder::Finder;
pub(crate) use folders::Folders;
pub(crate) use found::{Found, LanguageFlags, Origin, SYSTEM_INCLUDE, TargetType, forwarding};
pub(crate) use header_order::in_header_order;
pub(crate) use mpi::find_mpi;
pub(crate) use search::{CmakePackage, Informant, Search};
pub(crate) use search_order::{SearchOrder, archives, folders_in};
pub(crate) use stamp::with_stamp;
