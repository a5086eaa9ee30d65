//! Everything that resolving a manifest asks about the machine. Tests supply a fake one.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpumake_fetch::Source;
use gpumake_toolchain::{Dialect, Platform, Version};

use crate::cuda_compiler::CudaCompiler;
use crate::dependencies::{Found, Search};
use crate::glob::Glob;
use crate::manifest::{Manifest, Mistake, Text};
use crate::python::{Interpreter, Torch};

/// What a manifest can ask about the machine that it is built on.
pub(crate) trait Machine {
    /// A variable of the environment.
    fn variable(&self, name: &str) -> Option<OsString>;

    /// What the build is for.
    fn platform(&self) -> Platform;

    /// The C++ compiler's dialect and version.
    fn compiler(&self) -> Result<(Dialect, Version), Mistake>;

    /// The CUDA toolkit's version, if there is a toolkit.
    fn cuda_version(&self) -> Result<Option<Version>, Mistake>;

    /// What compiles the build's `.cu` sources.
    fn cuda_compiler(&self) -> CudaCompiler;

    /// HIP's version, if there is a ROCm.
    fn hip_version(&self) -> Option<Version>;

    /// Looks for a library from outside the project.
    fn find(&self, search: &Search) -> Result<Option<Found>, Mistake>;

    /// The folder with the files of the dependency `name`, or `None` if fetching them is postponed.
    fn fetch(&self, name: &Text, source: &Source) -> Result<Option<PathBuf>, Mistake>;

    /// Flags for nvcc with the words of their options files in place, if they name any.
    fn inline_options_files(&self, flags: &[String]) -> Option<Vec<String>>;

    /// Is told of a folder in which a new file may change the result, or of a path that is missing.
    fn note_folder(&self, _folder: PathBuf) {}

    /// Is told of each glob that is expanded.
    fn note_glob(&self, _glob: Glob) {}

    /// The manifest of the dependency in `folder`.
    fn manifest(&self, folder: &Path) -> Result<Manifest, Mistake>;

    /// The Python that modules are built for, or `None` in a build for another platform.
    fn python(&self) -> Result<Option<&Interpreter>, Mistake>;

    /// The PyTorch in `folder`, which belongs to that Python.
    fn torch(&self, python: &Interpreter, folder: &Path) -> Result<Torch, Mistake>;
}
