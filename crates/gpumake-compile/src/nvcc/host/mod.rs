//! The host side of a CUDA file, compiled apart from its fatbin.
//!
//! nvcc hands the fatbin to the C++ parser as megabytes of `.quad` text. Here the compiler gets a
//! placeholder and stops at assembly, which depends on no device code; the assembler then takes
//! the bytes with `.incbin`. The object is the same. [`Host`] is the entry.

mod assemble;
mod code_hash;
mod compile;
mod early;
mod ir;
mod other_checkouts;
mod steps;

pub(super) use steps::Host;
