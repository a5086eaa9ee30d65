//! How the target platform names its files, and the flags that its compilers and linker take.
//!
//! That is Linux on any processor: ELF files, and a linker that takes GNU ld's flags.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// `stem` with the extension of an object file appended.
pub fn object(stem: impl Into<OsString>) -> PathBuf {
    let mut path = stem.into();
    path.push(".o");
    path.into()
}

/// The file name of a static library.
pub fn static_library(name: &str) -> String {
    format!("lib{name}.a")
}

/// The file name of an archive that also holds the library's device link. Linkers accept it,
/// but nvlink ignores its extension, so it serves only users who run no device link themselves.
pub fn device_linked_library(name: &str) -> String {
    format!("lib{name}.dlink")
}

/// The file name that the linker looks for to link a shared library.
pub fn shared_library(name: &str) -> String {
    format!("lib{name}.so")
}

/// The file name of one version of a shared library, which also serves as a SONAME.
pub fn versioned_library(name: &str, version: &str) -> String {
    format!("{}.{version}", shared_library(name))
}

/// The library's name in the file name of a [versioned library](versioned_library).
pub fn versioned_library_name(file_name: &str) -> Option<&str> {
    Some(file_name.strip_prefix("lib")?.split_once(".so.")?.0)
}

/// The compile flag for code that may end up in a shared library.
pub const POSITION_INDEPENDENT_FLAG: &str = "-fPIC";

/// The compile flag that exports only the symbols with the [attribute](EXPORT_ATTRIBUTE).
pub const HIDDEN_VISIBILITY_FLAG: &str = "-fvisibility=hidden";

/// The attribute that exports a symbol from a shared library.
pub const EXPORT_ATTRIBUTE: &str = "__attribute__((visibility(\"default\")))";

/// The link flags that make a shared library.
pub fn shared_library_flags(soname: &str) -> [String; 2] {
    ["-shared".to_owned(), format!("-Wl,-soname,{soname}")]
}

/// The link flag for the library with this name.
pub fn library_flag(name: &str) -> String {
    format!("-l{name}")
}

/// The link flag that has the linker search `folder` for libraries.
pub fn library_folder_flag(folder: &Path) -> String {
    format!("-L{}", folder.display())
}

/// The link flags that have a program search `folder` for shared libraries when it starts.
pub fn run_path_flags(folder: impl AsRef<OsStr>) -> [OsString; 4] {
    linker_option("-rpath", folder.as_ref())
}

/// [`run_path_flags`] as one argument, which cannot hold a folder with a comma.
pub fn joined_run_path_flag(folder: &str) -> String {
    format!("-Wl,-rpath,{folder}")
}

/// The link flags with which the linker finds the libraries that shared libraries load.
pub fn indirect_library_flags(folder: &Path) -> [OsString; 4] {
    linker_option("-rpath-link", folder.as_ref())
}

/// What stands in a run path for the folder of the file that holds the run path.
pub const ORIGIN: &str = "$ORIGIN";

/// The name of the C++ standard library.
pub const CXX_LIBRARY: &str = "stdc++";

/// The variable with the folders that the loader searches before a program's run path.
pub const LIBRARY_PATH_VARIABLE: &str = "LD_LIBRARY_PATH";

fn linker_option(option: &str, value: &OsStr) -> [OsString; 4] {
    // `-Wl,` would split the value at its commas.
    let pass = OsStr::new("-Xlinker");
    [pass, option.as_ref(), pass, value].map(OsStr::to_owned)
}
