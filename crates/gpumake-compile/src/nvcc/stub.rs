//! The stub, which cicc writes for the host code to include: it launches and registers the kernels.
//!
//! cicc's front end gives it long before the pass is over, and the host compile can start then. As
//! the pass may write it again meanwhile, the host compiler reads a copy.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::search;

/// Sets the name of cicc's file apart from the copy's.
const MARK: &str = "+written+";

#[derive(Debug)]
pub(super) struct Stub {
    pub(super) written: PathBuf,
    pub(super) included: PathBuf,
    name: String,
}

impl Stub {
    pub(super) fn new(scratch: &Path, name: &str) -> Self {
        Self {
            written: scratch.join(format!("{MARK}{name}")),
            included: scratch.join(name),
            name: name.to_owned(),
        }
    }

    /// Makes the copy what cicc would have written there, and says whether it was so already.
    pub(super) fn copy(&self) -> io::Result<bool> {
        // A line marker in it names its own file.
        let marked = format!("{MARK}{}", self.name);
        let text = search::replace(&fs_err::read(&self.written)?, &marked, &self.name);
        let was_current = std::fs::read(&self.included).is_ok_and(|copy| copy == text);
        if !was_current {
            fs_err::write(&self.included, text)?;
        }
        Ok(was_current)
    }
}
