//! Everything that resolving a manifest asks about the machine. Tests supply a fake one.

use std::ffi::OsString;

use gpumake_toolchain::{Dialect, Version};

use crate::dependencies::{Found, Search};
use crate::manifest::Mistake;

/// What a manifest can ask about the machine that it is built on.
pub(crate) trait Machine {
    /// A variable of the environment.
    fn variable(&self, name: &str) -> Option<OsString>;

    /// The C++ compiler's dialect and version.
    fn compiler(&self) -> Result<(Dialect, Version), Mistake>;

    /// The CUDA toolkit's version, if there is a toolkit.
    fn cuda_version(&self) -> Result<Option<Version>, Mistake>;

    /// Looks for a library from outside the project.
    fn find(&self, search: &Search) -> Result<Option<Found>, Mistake>;
}
