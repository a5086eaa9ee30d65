//! Reads the GPU code in objects, archives, shared libraries, programs, fatbins, cubins and PTX.
//!
//! [`images`] lists what a file holds from its headers alone. [`Image::contents`] then gives one
//! image's bytes, which [`Cubin`] and [`Ptx`] describe kernel by kernel. Every size and offset
//! comes from a file that may be damaged, so each is checked before it is used.

mod attributes;
mod compression;
mod container;
mod cubin;
mod cubin_header;
mod embedded;
mod error;
mod fatbin;
mod fields;
mod image;
mod ptx;
mod spills;
mod symbol;

pub use compression::Compression;
pub use container::{Search, images, images_with};
pub use cubin::{Cubin, Kernel, Parameter};
pub use error::{Damage, Error};
pub use image::{Format, Image};
pub use ptx::{Entry, Ptx};
pub use spills::Spills;
pub use symbol::demangle;
