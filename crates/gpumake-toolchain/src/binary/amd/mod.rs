//! AMD's code objects, as LLVM's `AMDGPUUsage` describes them.

mod code_object;
mod header;
mod metadata;

pub use code_object::{CodeObject, Kernel};
pub(super) use header::{Header, is_code_object};
pub(super) use metadata::recorded_target;
