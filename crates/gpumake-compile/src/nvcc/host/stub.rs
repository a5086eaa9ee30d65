//! The stub of a host compile that starts early.
//!
//! cicc's front end gives the stub long before the pass is over. As the pass may write it again
//! while the host compiler runs, the host compiler reads a copy.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, search};
use gpumake_toolchain::program::file_name;

use crate::nvcc::artifacts::Stub;
use crate::nvcc::cutoff::FrontEndRun;
use crate::plan::Artifact;

#[derive(Clone)]
pub(super) struct EarlyStub {
    pub(super) speculation: Artifact<FrontEndRun>,
    /// Where cicc writes the stub.
    pub(super) written: Artifact<Stub>,
    /// The copy, which the host code includes.
    included: PathBuf,
}

impl EarlyStub {
    pub(super) fn new(included: &Path, speculation: Artifact<FrontEndRun>) -> Self {
        let name = format!("+written+{}", file_name(included));
        Self {
            speculation,
            written: Artifact::at(included.with_file_name(name)),
            included: included.to_owned(),
        }
    }

    /// Makes the copy from the `text` that cicc wrote, as an input of the host `compile`. It says
    /// whether the copy had that text already.
    pub(super) fn install(&self, text: &[u8], compile: &mut Action) -> io::Result<bool> {
        // A line marker in it names its own file.
        let text = search::replace(
            text,
            file_name(self.written.path()),
            file_name(&self.included),
        );
        let was_current = std::fs::read(&self.included).is_ok_and(|copy| copy == text);
        if !was_current {
            fs_err::write(&self.included, text)?;
        }
        compile.inputs.insert(0, self.included.clone());
        Ok(was_current)
    }
}
