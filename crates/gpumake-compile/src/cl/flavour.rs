//! Tells Microsoft's compiler from clang's stand-in for it.

use std::path::Path;

use gpumake_toolchain::CompilerKind;
use gpumake_toolchain::program::file_name;

use crate::pass_through::{Reason, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    Microsoft,
    Clang,
}

impl Flavour {
    pub(crate) fn of(program: &Path) -> Result<Self, Stop> {
        let names_clang = |path: &Path| file_name(path).to_ascii_lowercase().contains("clang");
        if names_clang(program) || program.canonicalize().is_ok_and(|it| names_clang(&it)) {
            Ok(Self::Clang)
        } else if CompilerKind::is_microsofts(program) {
            Ok(Self::Microsoft)
        } else {
            Err(Reason::UnknownCompiler.of(format!(
                "{} is neither clang-cl nor Microsoft's compiler",
                program.display()
            )))
        }
    }
}
