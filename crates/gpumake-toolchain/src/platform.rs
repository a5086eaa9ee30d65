//! How a target platform names its files, and the flags that its compilers and linker take.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The operating system and object format that a build is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Linux on any processor: ELF files, and a linker that takes GNU ld's flags.
    Linux,
}

impl Platform {
    /// The platform that gpumake itself runs on.
    pub const NATIVE: Self = Self::Linux;

    /// `stem` with the extension of an object file appended.
    pub fn object(self, stem: impl Into<OsString>) -> PathBuf {
        let mut path = stem.into();
        path.push(".o");
        path.into()
    }

    /// The file name of a static library.
    pub fn static_library(self, name: &str) -> String {
        format!("lib{name}.a")
    }

    /// The file name of an archive that also holds the library's device link. Linkers accept it,
    /// but nvlink ignores its extension, so it serves only users who run no device link themselves.
    pub fn device_linked_library(self, name: &str) -> String {
        format!("lib{name}.dlink")
    }

    /// The file name that the linker looks for to link a shared library.
    pub fn shared_library(self, name: &str) -> String {
        format!("lib{name}.so")
    }

    /// The file name of one version of a shared library, which also serves as a SONAME.
    pub fn versioned_library(self, name: &str, version: &str) -> String {
        format!("{}.{version}", self.shared_library(name))
    }

    /// The library's name in the file name of a [versioned library](Self::versioned_library).
    pub fn versioned_library_name(self, file_name: &str) -> Option<&str> {
        Some(file_name.strip_prefix("lib")?.split_once(".so.")?.0)
    }

    /// The compile flag for code that may end up in a shared library.
    pub fn position_independent_flag(self) -> &'static str {
        "-fPIC"
    }

    /// The compile flag that exports only the symbols with the [attribute](Self::export_attribute).
    pub fn hidden_visibility_flag(self) -> &'static str {
        "-fvisibility=hidden"
    }

    /// The attribute that exports a symbol from a shared library.
    pub fn export_attribute(self) -> &'static str {
        "__attribute__((visibility(\"default\")))"
    }

    /// The link flags that make a shared library.
    pub fn shared_library_flags(self, soname: &str) -> [String; 2] {
        ["-shared".to_owned(), format!("-Wl,-soname,{soname}")]
    }

    /// The link flags that make a module, which a program loads by its path. It exports nothing of
    /// the static libraries in it, and holds only the parts of them that it calls.
    pub fn module_flags(self) -> [String; 3] {
        ["-shared", "-Wl,--exclude-libs,ALL", "-Wl,--gc-sections"].map(str::to_owned)
    }

    /// The link flag that leaves the symbol table out.
    pub fn strip_flag(self) -> &'static str {
        "-s"
    }

    /// The link flag for the library with this name.
    pub fn library_flag(self, name: &str) -> String {
        format!("-l{name}")
    }

    /// The link flag that has the linker search `folder` for libraries.
    pub fn library_folder_flag(self, folder: &Path) -> String {
        format!("-L{}", folder.display())
    }

    /// The link flags that have a program search `folder` for shared libraries when it starts.
    pub fn run_path_flags(self, folder: impl AsRef<OsStr>) -> [OsString; 4] {
        self.linker_option("-rpath", folder.as_ref())
    }

    /// [`Self::run_path_flags`] as one argument, which cannot hold a folder with a comma.
    pub fn joined_run_path_flag(self, folder: &str) -> String {
        format!("-Wl,-rpath,{folder}")
    }

    /// The link flags with which the linker finds the libraries that shared libraries load.
    pub fn indirect_library_flags(self, folder: &Path) -> [OsString; 4] {
        self.linker_option("-rpath-link", folder.as_ref())
    }

    /// What stands in a run path for the folder of the file that holds the run path.
    pub fn origin(self) -> &'static str {
        "$ORIGIN"
    }

    /// The name of the C++ standard library.
    pub fn cxx_library(self) -> &'static str {
        "stdc++"
    }

    /// The variable with the folders that the loader searches before a program's run path.
    pub fn library_path_variable(self) -> &'static str {
        "LD_LIBRARY_PATH"
    }

    fn linker_option(self, option: &str, value: &OsStr) -> [OsString; 4] {
        // `-Wl,` would split the value at its commas.
        let pass = OsStr::new("-Xlinker");
        [pass, option.as_ref(), pass, value].map(OsStr::to_owned)
    }
}
