//! Libraries from outside the project: what to look for, and what was found.

mod finder;
mod folders;
mod pkg_config;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use gpumake_toolchain::toolkit::{Library, LinkKind, Linkage, Toolkit};

pub(crate) use finder::Finder;
pub(crate) use folders::Folders;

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
        let modules = self
            .modules
            .iter()
            .map(|module| format!("the pkg-config module `{module}`"));
        let header = self
            .header
            .iter()
            .map(|header| format!("the header `{header}`"));
        let libraries = self
            .libraries
            .iter()
            .map(|library| format!("`lib{library}`"));
        let toolkit = self
            .toolkit
            .iter()
            .map(|library| format!("the CUDA toolkit's `{library}`"));
        let places: Vec<_> = modules
            .chain(header)
            .chain(libraries)
            .chain(toolkit)
            .collect();
        places.join(", ")
    }
}

/// How to compile and link against a library.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Found {
    /// Flags for gcc or clang.
    pub(crate) compile_flags: Vec<String>,
    pub(crate) link_flags: Vec<String>,
    /// Folders in which a program must look for it when it starts.
    pub(crate) run_paths: Vec<PathBuf>,
    pub(crate) origin: Origin,
    /// A path that the flags cannot hold, as it is not UTF-8. No build starts with one.
    pub(crate) not_text: Option<OsString>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The system's folders, or a prefix.
    #[default]
    Folders,
    /// This pkg-config module.
    Module(String),
    /// The CUDA runtime, static or shared.
    Runtime,
    /// A stand-in for the driver, which exists only for this build.
    DriverStub,
    /// Another library of the CUDA toolkit.
    Toolkit,
}

impl Found {
    /// A library that every compiler finds by these flags.
    pub(crate) fn by_flags(compile_flags: &[&str], link_flags: &[&str]) -> Self {
        let own = |flags: &[&str]| flags.iter().map(|&flag| flag.to_owned()).collect();
        Self {
            compile_flags: own(compile_flags),
            link_flags: own(link_flags),
            ..Self::default()
        }
    }

    pub(crate) fn in_toolkit(toolkit: &Toolkit, library: Library, linkage: &Linkage) -> Self {
        let paths = linkage.files.iter().map(|file| file.path.as_path());
        let files = paths.clone().map(text);
        let system = linkage
            .system_libraries()
            .iter()
            .map(|name| format!("-l{name}"));
        Self {
            compile_flags: toolkit_includes(toolkit),
            link_flags: files.chain(system).collect(),
            not_text: first_not_text(paths.chain([toolkit.root()])),
            run_paths: linkage
                .run_paths()
                .into_iter()
                .map(Path::to_owned)
                .collect(),
            origin: if linkage.files.iter().any(|file| file.kind == LinkKind::Stub) {
                Origin::DriverStub
            } else if [Library::CUDART, Library::CUDART_SHARED].contains(&library) {
                Origin::Runtime
            } else {
                Origin::Toolkit
            },
        }
    }

    /// Whether nvcc knows its headers unasked.
    pub(crate) fn is_from_toolkit(&self) -> bool {
        matches!(
            self.origin,
            Origin::Runtime | Origin::DriverStub | Origin::Toolkit
        )
    }
}

/// The flags with which gcc or clang finds the toolkit's headers.
pub(crate) fn toolkit_includes(toolkit: &Toolkit) -> Vec<String> {
    let folders = toolkit.includes();
    folders
        .iter()
        .map(|folder| format!("-isystem{}", folder.display()))
        .collect()
}

fn first_not_text(paths: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Option<OsString> {
    let path = (paths.into_iter()).find(|path| path.as_ref().to_str().is_none())?;
    Some(path.as_ref().to_owned())
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
