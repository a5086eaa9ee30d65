//! clang as the compiler of CUDA and HIP, and ROCm, which HIP needs beside it.

mod compiler;
mod error;
mod rocm;

pub use compiler::Clang;
pub(crate) use compiler::offload_arch;
pub use error::ClangError;
pub use rocm::Rocm;
