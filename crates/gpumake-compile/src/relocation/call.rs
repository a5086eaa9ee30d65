//! What a driver tells of a call whose result may be reused in other folders.

use gpumake_engine::Key;

use super::folders::Folders;

/// A call, apart from what may differ between two calls with one result.
pub(crate) struct Relocatable {
    pub(crate) key: Key,
    pub(crate) folders: Folders,
    /// The depfile's only target. Without it, a call has no depfile, or its targets are in the key.
    pub(crate) target: Option<String>,
}
