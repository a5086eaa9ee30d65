//! The one seam through which resolving a manifest asks about the machine.

use gpumake_toolchain::Dialect;

use crate::dependencies::{Found, Search};
use crate::manifest::Mistake;

/// The C++ compiler, as a condition sees it.
pub(crate) struct CompilerIdentity {
    pub(crate) dialect: Dialect,
    pub(crate) version: String,
}

/// What a manifest can ask about the machine that it is built on.
pub(crate) trait Machine {
    /// A variable of the environment.
    fn variable(&self, name: &str) -> Option<String>;

    fn compiler(&self) -> Result<CompilerIdentity, Mistake>;

    /// The CUDA toolkit's version, if there is a toolkit.
    fn cuda_version(&self) -> Result<Option<String>, Mistake>;

    /// Looks for a library from outside the project.
    fn find(&self, search: &Search) -> Result<Option<Found>, Mistake>;
}
