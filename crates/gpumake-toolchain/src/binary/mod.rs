//! Reads NVIDIA's and AMD's GPU code, on its own or in objects, archives, libraries and programs.
//!
//! [`images`] lists what a file holds from its headers alone. [`Image::contents`] then gives one
//! image's bytes, which [`Cubin`], [`Ptx`] and [`amd::CodeObject`] describe kernel by kernel. Every
//! size and offset comes from a file that may be damaged, so each is checked before it is used.

pub mod amd;
mod architecture;
mod attributes;
mod compression;
mod container;
mod cubin;
mod cubin_header;
mod device_elf;
mod embedded;
mod error;
mod fatbin;
mod fields;
mod host_sections;
mod image;
mod offload;
mod ptx;
mod spills;
mod symbol;

pub use architecture::Architecture;
pub use compression::Compression;
pub use container::{Search, images, images_with};
pub use cubin::{Cubin, Kernel, Parameter};
pub use error::{Damage, Error};
pub use image::{Format, Image};
pub use ptx::{Entry, Ptx};
pub use spills::Spills;
pub use symbol::demangle;
