//! How one part of a project refers to a target.

/// A target's position in the list of all. What a target uses comes before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TargetId(pub(crate) usize);

/// An edge to a target that is used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub(crate) target: TargetId,
    pub(crate) public: bool,
}
