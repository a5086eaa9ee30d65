//! AMD's code objects and the names of their targets, as LLVM's `AMDGPUUsage` describes them.

mod code_object;
mod header;
mod metadata;
mod processor;
mod target_id;

pub use code_object::{CodeObject, Kernel};
pub(super) use header::{Header, is_code_object};
pub(super) use metadata::recorded_target;
pub use processor::{Feature, Processor};
pub use target_id::TargetId;
