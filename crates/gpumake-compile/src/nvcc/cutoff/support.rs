//! Which parts of the cut-off a toolkit can do.

use crate::nvcc::release::Release;

/// What cicc can do besides a full compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CiccSupport {
    FullOnly,
    /// It can stop after its front end.
    SyntaxOnly,
    /// It can give unoptimised IR too.
    SyntaxOnlyAndIr,
}

impl CiccSupport {
    /// What the fingerprints are blind to is known only by experiment, so these are the releases on
    /// which the tests run the cut-off. On any other, the optimiser runs.
    pub(in crate::nvcc) fn of(release: Option<Release>) -> Self {
        match release {
            Some((12, 6 | 8 | 9)) => Self::SyntaxOnly,
            Some((13, 0..=5)) => Self::SyntaxOnlyAndIr,
            _ => Self::FullOnly,
        }
    }
}
