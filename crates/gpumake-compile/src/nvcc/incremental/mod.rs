//! Incremental mode: optimises only the kernels that an edit has changed, side by side.
//!
//! 1. cicc's front end writes the device code as C. Meanwhile cicc compiles the [`skeleton`], a copy
//!    of the [`source`] whose kernels have their [`bodies`] left out.
//! 2. Each kernel gets a [`fingerprint`] of all that it reaches in the C, of its header in the
//!    skeleton, and of the [`attributes`] that neither shows.
//! 3. The kernels whose fingerprints are new are compiled in [`parts`]: copies of the source in which
//!    only some kernels have their bodies.
//! 4. Each part's [`ptx`] is cut into one [`piece`] for each kernel, which is stored.
//! 5. The pieces [`join`] the skeleton's variables in one module.
//!
//! [`Kernels`] is the entry. Wherever that could change what the program does, the result is an
//! [`Obstacle`], and the file is compiled whole. The joined PTX is stored only as a part of a whole
//! call, whose key says that it is incremental.

mod attributes;
mod bodies;
mod fingerprint;
mod join;
mod kernels;
mod obstacle;
mod parts;
mod piece;
mod policy;
pub(super) mod ptx;
mod skeleton;
mod source;

pub(super) use kernels::Kernels;
pub(super) use obstacle::Obstacle;
pub(super) use parts::Compiler;
pub(super) use policy::{is_requested, objection};
pub(super) use skeleton::Skeleton;
