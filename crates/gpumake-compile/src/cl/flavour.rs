//! Tells Microsoft's compiler from clang's stand-in for it.

use std::path::Path;

use gpumake_toolchain::program::file_name;

use crate::pass_through::{Reason, Stop};

/// The C++ front end, which `cl.exe` loads from its own folder.
pub(super) const FRONT_END: &str = "c1xx.dll";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    Microsoft,
    Clang,
}

impl Flavour {
    /// Other caches install themselves as `cl.exe`, so that name alone proves nothing.
    pub(crate) fn of(program: &Path) -> Result<Self, Stop> {
        let names_clang = |path: &Path| file_name(path).to_ascii_lowercase().contains("clang");
        if names_clang(program) || program.canonicalize().is_ok_and(|it| names_clang(&it)) {
            Ok(Self::Clang)
        } else if cfg!(windows) && program.with_file_name(FRONT_END).is_file() {
            Ok(Self::Microsoft)
        } else {
            Err(Reason::UnknownCompiler.of(format!(
                "{} is neither clang-cl nor Microsoft's compiler",
                program.display()
            )))
        }
    }
}
