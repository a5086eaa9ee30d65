//! What keeps one image from running.

use gpumake_toolchain::Version;
use gpumake_toolchain::binary::Image;

/// A reason, as a sentence about the image.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mismatch {
    Gpu(String),
    /// With the first driver that would do.
    Driver(Version, String),
}

pub(super) fn unknown_kind(image: &Image) -> String {
    let name = image.arch_name();
    format!("{name} is of a kind that gpumake does not know")
}
