//! The containers in which clang keeps device code, for HIP, CUDA and OpenMP.
//!
//! | container | where |
//! |---|---|
//! | a bundle, plain or compressed | `.hip_fatbin`, or the output of a device-only compile |
//! | a section for each entry of a bundle | an object from `-fgpu-rdc` with the old offload driver |
//! | offload binaries | `.llvm.offloading`, from `-fgpu-rdc` with the new offload driver |

pub(super) mod binaries;
pub(super) mod bundle;
mod compressed;
mod entry;
