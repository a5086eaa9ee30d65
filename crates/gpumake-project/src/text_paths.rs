//! Refuses paths that are not UTF-8 where they would become part of a flag.
//!
//! The names of files keep their bytes. Flags are text, because the manifest substitutes into them
//! and they are translated for nvcc, pkg-config and CMake.

use std::ffi::OsStr;

use crate::Configured;
use crate::manifest::Mistake;
use crate::target::Kind;

/// `what` says what the path is, as in "the sysroot".
pub(crate) fn require(what: &str, path: impl AsRef<OsStr>) -> Result<(), Mistake> {
    let path = path.as_ref();
    if path.to_str().is_some() {
        return Ok(());
    }
    Err(
        Mistake::unlocated(format!("{what} is not valid UTF-8: {path:?}"))
            .hint("give the folder a name in UTF-8"),
    )
}

impl Configured<'_> {
    pub(crate) fn check_found_paths(&self) -> Result<(), Mistake> {
        if let Some(cuda) = &self.toolset.cuda {
            require("the CUDA toolkit's folder", &cuda.root)?;
        }
        for (_, target) in self.targets.iter() {
            if let Kind::Dependency(found) = &target.kind
                && let Some(path) = &found.not_text
            {
                require(&format!("a path of `{}`", target.name), path)?;
            }
        }
        Ok(())
    }
}
