//! Whether HIP can load one image on a GPU.

use gpumake_toolchain::arch::TargetId;
use gpumake_toolchain::binary::{Format, Image};

use super::mismatch::{Mismatch, unknown_kind};

/// What keeps an image for `target` from running on `gpu`, which states all its features.
pub(super) fn mismatch(image: &Image, target: TargetId, gpu: TargetId) -> Option<Mismatch> {
    let processor = target.processor;
    let reason = if image.format == Format::Other {
        unknown_kind(image)
    } else if target.runs_on(gpu) {
        return None;
    } else if processor.covers(gpu.processor) {
        let features = Vec::from_iter(target.stated_features()).join(" and ");
        format!("{target} code runs only with {features}")
    } else if processor.is_gpu() {
        format!("{target} code runs only on {processor}")
    } else {
        match Vec::from_iter(processor.gpus().map(|gpu| gpu.to_string())).join(", ") {
            gpus if gpus.is_empty() => format!("gpumake does not know the GPUs of {processor}"),
            gpus => format!("{target} code runs only on {gpus}"),
        }
    };
    Some(Mismatch::Gpu(reason))
}
