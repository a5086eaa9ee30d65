//! A library that has been found, as the flags that use it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths::from_bytes;
use gpumake_toolchain::Language;
use gpumake_toolchain::clang::{ClangError, Rocm};
use gpumake_toolchain::flags::include_options;
use gpumake_toolchain::toolkit::{Library, LinkInputs, RuntimeWheel, Toolkit};

use super::linker_options::split_run_paths;
use crate::argument_paths::values;
use crate::standard::Standard;

/// How the flags of dependencies name a system folder, whatever the compiler.
pub(crate) const SYSTEM_INCLUDE: &str = "-isystem";

/// How to compile and link against a library.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Found {
    /// Folders and libraries are spelled as gcc takes them, whatever the compiler.
    pub(crate) compile_flags: Vec<String>,
    /// The flags for the languages that do not take those.
    pub(crate) other_languages: Vec<(Language, LanguageFlags)>,
    pub(crate) link_flags: Vec<String>,
    /// nvcc's options for a device link that has it.
    pub(crate) device_link_flags: Vec<String>,
    /// What takes its place in the types of targets to which a package gives other flags than to a program.
    pub(crate) other_types: Vec<(TargetType, Found)>,
    /// The header that the manifest names for it.
    pub(crate) header: Option<String>,
    /// Folders in which a program must look for it when it starts.
    pub(crate) run_paths: Vec<PathBuf>,
    pub(crate) origin: Origin,
    /// The files from which CMake or pkg-config may have taken these flags.
    pub(crate) read_from: Vec<PathBuf>,
    /// The oldest standard of C++ in which its headers compile.
    pub(crate) minimum_standard: Option<Standard>,
    /// The Python wheels that hold its shared libraries.
    pub(crate) wheels: Vec<RuntimeWheel>,
    /// The CUDA runtime that its users need, unless they name one themselves.
    pub(crate) runtime: Option<Box<Found>>,
    /// A path that the flags cannot hold because it is not UTF-8. It is reported before the build
    /// starts.
    pub(crate) not_text: Option<OsString>,
}

/// How to compile one language's sources against a library.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct LanguageFlags {
    /// For the host compiler.
    pub(crate) flags: Vec<String>,
    /// For the compiler of CUDA or HIP.
    pub(crate) gpu_options: Vec<String>,
    pub(crate) minimum_standard: Option<Standard>,
}

/// What uses a library, as CMake tells its targets apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TargetType {
    Program,
    Static,
    Shared,
    Module,
    Object,
}

impl TargetType {
    /// The value of CMake's property `TYPE`.
    pub(crate) fn cmake_name(self) -> &'static str {
        match self {
            Self::Program => "EXECUTABLE",
            Self::Static => "STATIC_LIBRARY",
            Self::Shared => "SHARED_LIBRARY",
            Self::Module => "MODULE_LIBRARY",
            Self::Object => "OBJECT_LIBRARY",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The system's folders, or a prefix.
    #[default]
    Folders,
    /// This pkg-config module.
    Module(String),
    /// Nowhere. The target has it, but the machine that runs a cross build's generators does not.
    Absent,
    /// PyTorch.
    Torch,
    /// The CUDA runtime, static or shared.
    Runtime,
    /// A stub, which may exist only on this machine, for the driver's library of this name.
    DriverStub(&'static str),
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

    /// A library that needs only these link flags.
    pub(crate) fn linked_by(flags: impl IntoIterator<Item = String>) -> Self {
        Self {
            link_flags: flags.into_iter().collect(),
            ..Self::default()
        }
    }

    /// A library with the flags that another tool has given.
    pub(super) fn told(compile_flags: Vec<String>, link_flags: Vec<String>) -> Self {
        let (link_flags, run_paths) = split_run_paths(&link_flags);
        Self {
            compile_flags,
            link_flags,
            run_paths,
            ..Self::default()
        }
    }

    pub(crate) fn in_toolkit(toolkit: &Toolkit, library: Library, inputs: &LinkInputs) -> Self {
        let paths = inputs.files.iter().map(|file| file.path.as_path());
        let files = paths.clone().map(|path| path.display().to_string());
        let system = inputs.system_libraries().iter();
        let system = system.map(|name| inputs.platform.library_flag(name));
        let include = |folder: &PathBuf| format!("-isystem{}", folder.display());
        // `-I` puts a library from elsewhere before a copy of it in the toolkit.
        let outside = inputs
            .includes
            .iter()
            .map(|it| format!("-I{}", it.display()));
        Self {
            compile_flags: outside
                .chain(toolkit.includes().iter().map(include))
                .collect(),
            runtime: None,
            link_flags: files.chain(system).collect(),
            not_text: first_not_text(paths.chain([toolkit.root()])),
            run_paths: inputs.run_paths().into_iter().map(Path::to_owned).collect(),
            other_languages: Vec::new(),
            device_link_flags: Vec::new(),
            other_types: Vec::new(),
            header: None,
            read_from: Vec::new(),
            minimum_standard: None,
            wheels: (Library::with_needs(&[library]).iter())
                .filter_map(|linked| linked.runtime_wheel(toolkit.version()))
                .collect(),
            origin: if let Some(name) = library.name_in_driver() {
                Origin::DriverStub(name)
            } else if !inputs.includes.is_empty() {
                Origin::Folders
            } else if [Library::CUDART, Library::CUDART_SHARED].contains(&library) {
                Origin::Runtime
            } else {
                Origin::Toolkit
            },
        }
    }

    /// A library of ROCm, followed by HIP's runtime, whose types and calls its users need too.
    pub(crate) fn in_rocm(rocm: &Rocm, name: &str) -> Result<Self, ClangError> {
        let mut files = vec![rocm.library(name)?, rocm.library(Rocm::RUNTIME)?];
        files.dedup();
        let folder = files[0].parent().filter(|_| !rocm.is_among_system_files());
        Ok(Self {
            compile_flags: rocm.header_flags(),
            run_paths: Vec::from_iter(folder.map(Path::to_owned)),
            ..Self::linked_by(files.iter().map(|file| file.display().to_string()))
        })
    }

    /// What `language` takes, if it has flags of its own.
    pub(crate) fn flags_for(&self, language: Language) -> Option<&LanguageFlags> {
        let own = self.other_languages.iter().find(|(it, _)| *it == language);
        own.map(|(_, flags)| flags)
    }

    /// What a target of this type takes.
    pub(crate) fn for_type(&self, user: TargetType) -> &Self {
        let own = self.other_types.iter().find(|(it, _)| *it == user);
        own.map_or(self, |(_, found)| found)
    }

    /// The folders that it has the compiler search.
    pub(crate) fn include_folders(&self) -> impl Iterator<Item = &Path> {
        include_options::find(&self.compile_flags).map(|it| Path::new(it.folder))
    }

    /// The folders that it has the linker search.
    pub(crate) fn linked_folders(&self) -> impl Iterator<Item = &Path> {
        values(&self.link_flags, "-L").into_iter().map(from_bytes)
    }

    /// The folders that may hold its DLLs: those that it is linked from, and `bin` beside them.
    pub(crate) fn dll_folders(&self) -> impl Iterator<Item = PathBuf> {
        let of_files = (self.link_flags.iter())
            .filter_map(|flag| Path::new(flag).parent().filter(|it| it.is_absolute()));
        // A library that is named by its path has no other candidate, so its folder comes first.
        let linked_from = of_files.chain(self.linked_folders());
        let folders =
            linked_from.flat_map(|folder| [folder.with_file_name("bin"), folder.to_owned()]);
        (self.run_paths.iter().cloned()).chain(folders.filter(|folder| folder.is_dir()))
    }

    /// Whether it is part of the CUDA toolkit, whose headers nvcc finds by itself.
    pub(crate) fn is_from_toolkit(&self) -> bool {
        matches!(
            self.origin,
            Origin::Runtime | Origin::DriverStub(_) | Origin::Toolkit
        )
    }
}

/// A package's `options` for nvcc. CMake lets nvcc forward those that it does not know.
pub(crate) fn forwarding(mut options: Vec<String>) -> Vec<String> {
    if !options.is_empty() {
        options.insert(0, "-forward-unknown-to-host-compiler".to_owned());
    }
    options
}

pub(super) fn first_not_text(
    paths: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Option<OsString> {
    let path = (paths.into_iter()).find(|path| path.as_ref().to_str().is_none())?;
    Some(path.as_ref().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linked_folder_is_found_in_any_spelling() {
        let found = Found::linked_by(["-L/a", "-L", "/b", "-Wl,-L,/c", "-lm"].map(str::to_owned));
        assert!(found.linked_folders().eq(["/a", "/b", "/c"].map(Path::new)));
    }
}
