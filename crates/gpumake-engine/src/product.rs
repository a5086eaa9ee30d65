//! What a piece of work gives, besides its output files.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Observations, Output, Scratch, copy_atomically};

/// The status and messages of some work, and what they depend on.
#[derive(Clone, Debug)]
pub struct Product {
    /// Its status and messages.
    pub output: Output,
    /// What it read beyond the inputs in its key, or the reason that it must not be reused.
    pub observations: Result<Observations, String>,
    /// Whether the result is only right for outputs at these very paths.
    pub is_tied_to_outputs: bool,
    /// Where it left its outputs, unless their own paths are private to this process.
    pub staged: Option<Staged>,
}

impl Product {
    /// A product that is right wherever its outputs are put.
    pub fn new(output: Output, observations: Result<Observations, String>) -> Self {
        Self {
            output,
            observations,
            is_tied_to_outputs: false,
            staged: None,
        }
    }
}

/// The product of work that read nothing but the inputs in its key.
impl From<Output> for Product {
    fn from(output: Output) -> Self {
        Self::new(output, Ok(Observations::default()))
    }
}

/// Outputs in a scratch folder. They are stored from there and then copied to their paths, which
/// another process may be writing too.
#[derive(Clone, Debug)]
pub struct Staged {
    /// Keeps the files until they are stored.
    pub scratch: Arc<Scratch>,
    /// A path for each output. Work that fails may leave some of them missing.
    pub files: Vec<PathBuf>,
}

/// The extension of the empty file that stands for an output which is to be removed.
const REMOVED: &str = "removed";

impl Staged {
    /// If `file` is missing at delivery, has an earlier output removed in its place, as some compilers
    /// do when they fail.
    pub fn mark_removed(file: &Path) -> io::Result<()> {
        fs_err::write(file.with_added_extension(REMOVED), "")
    }

    /// Copies the files to their paths. The main output goes last: a build tool takes it as the
    /// sign that all are there.
    pub fn deliver(&self, outputs: &[PathBuf]) -> io::Result<()> {
        for (file, output) in self.files.iter().zip(outputs).rev() {
            if file.exists() {
                copy_atomically(file, output)?;
            } else if file.with_added_extension(REMOVED).exists() {
                // There may be none, and a compiler ignores a failure to remove it too.
                let _ = std::fs::remove_file(output);
            }
        }
        Ok(())
    }
}
