//! The description of a library to look for.

use std::path::PathBuf;

use gpumake_toolchain::toolkit::Library;

/// What to look for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Search {
    /// pkg-config modules, in order.
    pub(crate) modules: Vec<String>,
    pub(crate) header: Option<String>,
    /// Libraries' names, in order.
    pub(crate) libraries: Vec<String>,
    pub(crate) prefixes: Vec<PathBuf>,
    /// A library of the CUDA toolkit, in place of all the above.
    pub(crate) toolkit: Option<Library>,
    /// Whether the build can do without it, and so downloads nothing for it.
    pub(crate) optional: bool,
}

impl Search {
    /// Where the search looked, for a message.
    pub(crate) fn describe(&self) -> String {
        let module = |module| format!("the pkg-config module `{module}`");
        let mut all = Vec::from_iter(self.modules.iter().map(module));
        all.extend((self.header.iter()).map(|header| format!("the header `{header}`")));
        all.extend(self.libraries.iter().map(|name| format!("`lib{name}`")));
        all.extend((self.toolkit).map(|name| format!("the CUDA toolkit's `{name}`")));
        all.join(", ")
    }
}
