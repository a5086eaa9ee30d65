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
    /// A library of ROCm, by its name for `-l`, in place of all the above.
    pub(crate) rocm: Option<&'static str>,
    /// A tool to ask, in place of all the above but `prefixes`.
    pub(crate) informant: Option<Informant>,
    /// Whether the build can do without it, and so downloads nothing for it.
    pub(crate) optional: bool,
}

/// A tool that knows how to use a library.
#[derive(Clone, Debug)]
pub(crate) enum Informant {
    Cmake(CmakePackage),
    /// MPI's compiler wrapper.
    Mpi,
}

/// What to ask of CMake's `find_package`.
#[derive(Clone, Debug)]
pub(crate) struct CmakePackage {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    pub(crate) components: Vec<String>,
    pub(crate) targets: Vec<String>,
}

impl Search {
    /// Where the search looked, for a message.
    pub(crate) fn describe(&self) -> String {
        let module = |module| format!("the pkg-config module `{module}`");
        let mut all = Vec::from_iter(self.modules.iter().map(module));
        all.extend((self.header.iter()).map(|header| format!("the header `{header}`")));
        all.extend(self.libraries.iter().map(|name| format!("`lib{name}`")));
        all.extend((self.toolkit).map(|name| format!("the CUDA toolkit's `{name}`")));
        all.extend(self.informant.iter().map(|informant| match informant {
            Informant::Cmake(CmakePackage { name, version, .. }) => {
                let version = version.iter().map(|version| format!(" {version}"));
                format!("the CMake package `{name}{}`", String::from_iter(version))
            }
            Informant::Mpi => "MPI's `mpicc`".to_owned(),
        }));
        all.join(", ")
    }
}
