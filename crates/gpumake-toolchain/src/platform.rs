//! How a target platform names its files, and the flags that its compilers and linker take.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use gpumake_engine::sys::letter_case::case_folded;

/// The options of Microsoft's linker that start as `-lNAME` and `-LFOLDER` do.
const LIKE_LIBRARY_FLAGS: [&str; 3] = ["largeaddressaware", "libpath", "ltcg"];

/// The operating system, object format and linker that a build is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Linux on any processor: ELF files, and a linker that takes GNU ld's flags.
    Linux,
    /// Windows with MinGW: COFF files, and a linker that takes GNU ld's flags.
    MinGw,
    /// Windows with Microsoft's ABI: COFF files, and tools that take the flags of `cl` and `link`.
    Msvc,
}

impl Platform {
    /// The platform that gpumake itself runs on, and the only one that its nvcc builds host code for.
    pub const NATIVE: Self = if cfg!(windows) {
        Self::Msvc
    } else {
        Self::Linux
    };

    /// The platform of a triple as gcc, clang or rustc spells it.
    pub fn of_triple(triple: &str) -> Option<Self> {
        [
            ("-linux", Self::Linux),
            ("-mingw32", Self::MinGw),
            ("-windows-gnu", Self::MinGw),
            ("-windows-msvc", Self::Msvc),
        ]
        .into_iter()
        .find_map(|(part, platform)| triple.contains(part).then_some(platform))
    }

    /// The operating system, as a manifest's `os` names it.
    pub fn os(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::MinGw | Self::Msvc => "windows",
        }
    }

    /// The operating system, as `CMAKE_SYSTEM_NAME` names it.
    pub fn cmake_system(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::MinGw | Self::Msvc => "Windows",
        }
    }

    /// Whether it has the operating system that gpumake runs on.
    pub fn has_native_os(self) -> bool {
        self.os() == Self::NATIVE.os()
    }

    /// The usual triple for a processor, which also names the folders of its libraries.
    pub fn triple(self, processor: &str) -> String {
        match self {
            Self::Linux => format!("{processor}-linux-gnu"),
            Self::MinGw => format!("{processor}-w64-mingw32"),
            Self::Msvc => format!("{processor}-pc-windows-msvc"),
        }
    }

    /// Whether its objects are COFF, and its shared libraries DLLs. A DLL is linked through an
    /// import library, and is found beside the program or on `PATH`, since there are no run paths.
    pub fn has_dlls(self) -> bool {
        self != Self::Linux
    }

    /// The spelling of `path` that all names of the same file share.
    pub fn folded(self, path: &Path) -> PathBuf {
        match self {
            Self::Linux => path.to_owned(),
            Self::MinGw | Self::Msvc => case_folded(path.as_os_str()).into(),
        }
    }

    /// Whether a file cannot have this name, since it means a device.
    pub fn reserves(self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_ascii_lowercase();
        let stem = name.as_encoded_bytes().split(|byte| *byte == b'.').next();
        let is_device = match stem.unwrap_or_default() {
            b"con" | b"prn" | b"aux" | b"nul" => true,
            [port @ .., b'1'..=b'9'] => port == b"com" || port == b"lpt",
            _ => false,
        };
        is_device && self != Self::Linux
    }

    /// The file name of a program.
    pub fn program(self, name: &str) -> String {
        match self {
            Self::Linux => name.to_owned(),
            Self::MinGw | Self::Msvc => format!("{name}.exe"),
        }
    }

    /// The name under which Python 3 is installed.
    pub fn python(self) -> &'static str {
        match self {
            Self::Linux => "python3",
            Self::MinGw | Self::Msvc => "python",
        }
    }

    /// `stem` with the extension of an object file appended.
    pub fn object(self, stem: impl Into<OsString>) -> PathBuf {
        let mut path = stem.into();
        path.push(match self {
            Self::Linux | Self::MinGw => ".o",
            Self::Msvc => ".obj",
        });
        path.into()
    }

    /// The file name of a static library.
    pub fn static_library(self, name: &str) -> String {
        match self {
            Self::Linux | Self::MinGw => format!("lib{name}.a"),
            Self::Msvc => format!("{name}.lib"),
        }
    }

    /// The file name of an archive that also holds the library's device link. Linkers accept it,
    /// but nvlink ignores its extension, so it serves only users who run no device link themselves.
    pub fn device_linked_library(self, name: &str) -> String {
        format!("lib{name}.dlink")
    }

    /// The file name of a shared library without a version.
    pub fn shared_library(self, name: &str) -> String {
        match self {
            Self::Linux => format!("lib{name}.so"),
            Self::MinGw => format!("lib{name}.dll"),
            Self::Msvc => format!("{name}.dll"),
        }
    }

    /// The file name that the linker looks for to link a shared library: its own, or that of its
    /// import library.
    pub fn linked_library(self, name: &str) -> String {
        match self {
            Self::Linux => self.shared_library(name),
            Self::MinGw => format!("lib{name}.dll.a"),
            Self::Msvc => self.static_library(name),
        }
    }

    /// What may stand before and after a library's name in the file that the linker takes for it.
    pub fn library_patterns(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Linux => &[("lib", ".so"), ("lib", ".a")],
            Self::MinGw => &[
                ("lib", ".dll.a"),
                ("", ".dll.a"),
                ("lib", ".a"),
                ("", ".lib"),
                ("lib", ".lib"),
                ("lib", ".dll"),
                ("", ".dll"),
            ],
            Self::Msvc => &[("", ".lib")],
        }
    }

    /// Every file name that the linker takes for the library with this name.
    pub fn library_files(self, name: &str) -> impl Iterator<Item = String> {
        (self.library_patterns().iter()).map(move |(start, end)| format!("{start}{name}{end}"))
    }

    /// The file name of one version of a shared library, which also serves as a SONAME. The name of
    /// a DLL holds no version.
    pub fn versioned_library(self, name: &str, version: &str) -> String {
        match self {
            Self::Linux => format!("{}.{version}", self.shared_library(name)),
            Self::MinGw | Self::Msvc => self.shared_library(name),
        }
    }

    /// The library's name in the file name of a [versioned library](Self::versioned_library).
    pub fn versioned_library_name(self, file_name: &str) -> Option<&str> {
        let (name, _) = file_name.strip_prefix("lib")?.split_once(".so.")?;
        (self == Self::Linux).then_some(name)
    }

    /// The file in which the linker keeps the debug information of `linked`, if not in `linked`.
    /// The extension is appended, since a program and a DLL in one folder may share a stem.
    pub fn debug_file(self, linked: &Path) -> Option<PathBuf> {
        (self == Self::Msvc).then(|| joined(linked, ".pdb").into())
    }

    /// The compile flag for code that may end up in a shared library.
    pub fn position_independent_flag(self) -> Option<&'static str> {
        (self == Self::Linux).then_some("-fPIC")
    }

    /// The compile flag that exports only the symbols with the [attribute](Self::export_attribute).
    pub fn hidden_visibility_flag(self) -> Option<&'static str> {
        (self == Self::Linux).then_some("-fvisibility=hidden")
    }

    /// The link flag that keeps unmarked symbols out of a DLL's exports, where the linker would take
    /// them all: those of static libraries, or with `all` also the DLL's own.
    pub fn hidden_symbols_flag(self, all: bool) -> Option<&'static str> {
        (self == Self::MinGw).then_some(match all {
            true => "-Wl,--exclude-all-symbols",
            false => "-Wl,--exclude-libs,ALL",
        })
    }

    /// Whether the linker exports unmarked symbols only if a definition file lists them.
    pub fn needs_export_list(self) -> bool {
        self == Self::Msvc
    }

    /// The attribute that exports a symbol from a shared library.
    pub fn export_attribute(self) -> &'static str {
        match self {
            Self::Linux => "__attribute__((visibility(\"default\")))",
            Self::MinGw | Self::Msvc => "__declspec(dllexport)",
        }
    }

    /// The attribute with which the users of a shared library declare its symbols, if that differs.
    pub fn import_attribute(self) -> Option<&'static str> {
        self.has_dlls().then_some("__declspec(dllimport)")
    }

    /// The link flags that make a shared library. `linked` is the path of its
    /// [`Self::linked_library`].
    pub fn shared_library_flags(self, soname: &str, linked: &Path) -> Vec<String> {
        let linked = linked.display();
        match self {
            Self::Linux => vec!["-shared".into(), format!("-Wl,-soname,{soname}")],
            Self::MinGw => vec![
                "-shared".into(),
                "-Xlinker".into(),
                format!("--out-implib={linked}"),
            ],
            Self::Msvc => vec!["-dll".into(), format!("-implib:{linked}")],
        }
    }

    /// The link flags that make a module, which a program loads by its path. It exports nothing of
    /// the static libraries in it, and holds only the parts of them that it calls.
    pub fn module_flags(self) -> [String; 3] {
        ["-shared", "-Wl,--exclude-libs,ALL", "-Wl,--gc-sections"].map(str::to_owned)
    }

    /// The link flags that name the file to make.
    pub fn output_flags(self, output: &Path) -> Vec<OsString> {
        match self {
            Self::Linux | Self::MinGw => vec!["-o".into(), output.into()],
            Self::Msvc => vec![joined("-out:", output)],
        }
    }

    /// The link flag that leaves the symbol table out.
    pub fn strip_flag(self) -> &'static str {
        "-s"
    }

    /// The flag for the library with this name, as pkg-config spells it on every platform. The
    /// linker gets it through [`Self::link_argument`].
    pub fn library_flag(self, name: &str) -> String {
        format!("-l{name}")
    }

    /// The flag that has the linker search `folder`, spelled as [`Self::library_flag`] is.
    pub fn library_folder_flag(self, folder: &Path) -> String {
        format!("-L{}", folder.display())
    }

    /// A link flag as the linker takes it. Only `-lNAME` and `-LFOLDER` change, for Microsoft's.
    pub fn link_argument(self, flag: &str) -> String {
        let option = flag.get(1..).and_then(|rest| rest.split(':').next());
        let is_own = |option: &str| LIKE_LIBRARY_FLAGS.contains(&&*option.to_ascii_lowercase());
        if self != Self::Msvc || option.is_some_and(is_own) {
            return flag.to_owned();
        }
        match flag.split_at_checked(2) {
            Some(("-l", name)) => {
                (name.strip_prefix(':')).map_or_else(|| self.static_library(name), str::to_owned)
            }
            Some(("-L", folder)) => format!("-libpath:{folder}"),
            _ => flag.to_owned(),
        }
    }

    /// The link flags that have a program search `folder` for shared libraries when it starts.
    pub fn run_path_flags(self, folder: impl AsRef<OsStr>) -> Vec<OsString> {
        self.loader_option("-rpath", folder.as_ref())
    }

    /// [`Self::run_path_flags`] as one argument, which cannot hold a folder with a comma.
    pub fn joined_run_path_flag(self, folder: &str) -> Option<String> {
        (!self.has_dlls()).then(|| format!("-Wl,-rpath,{folder}"))
    }

    /// The link flags with which the linker finds the libraries that shared libraries load.
    pub fn indirect_library_flags(self, folder: &Path) -> Vec<OsString> {
        self.loader_option("-rpath-link", folder.as_ref())
    }

    /// What stands in a run path for the folder of the file that holds the run path.
    pub fn origin(self) -> &'static str {
        "$ORIGIN"
    }

    /// The name of the C++ standard library. With Microsoft's ABI, each object names its own.
    pub fn cxx_library(self) -> Option<&'static str> {
        (self != Self::Msvc).then_some("stdc++")
    }

    /// Whether a library of Linux's, such as `m` or `dl`, is a library here too.
    pub fn has_system_library(self, name: &str) -> bool {
        match self {
            Self::Linux => true,
            Self::MinGw => ["m", "pthread", "stdc++"].contains(&name),
            Self::Msvc => false,
        }
    }

    /// The variable with the folders that the loader searches for shared libraries.
    pub fn library_path_variable(self) -> &'static str {
        match self {
            Self::Linux => "LD_LIBRARY_PATH",
            Self::MinGw | Self::Msvc => "PATH",
        }
    }

    /// What stands between the folders of such a variable.
    pub fn path_separator(self) -> &'static str {
        match self {
            Self::Linux => ":",
            Self::MinGw | Self::Msvc => ";",
        }
    }

    /// The file name of the NVIDIA driver's library.
    pub const fn driver_library(self) -> &'static str {
        match self {
            Self::Linux => "libcuda.so.1",
            Self::MinGw | Self::Msvc => "nvcuda.dll",
        }
    }

    fn loader_option(self, option: &str, value: &OsStr) -> Vec<OsString> {
        if self.has_dlls() {
            return Vec::new();
        }
        // `-Wl,` would split the value at its commas.
        let pass = OsStr::new("-Xlinker");
        Vec::from([pass, option.as_ref(), pass, value].map(OsStr::to_owned))
    }
}

/// A flag and its value as one argument.
pub(crate) fn joined(flag: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> OsString {
    [flag.as_ref(), value.as_ref()].join(OsStr::new(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_spelling_of_a_triple_is_known() {
        for (triple, platform) in [
            ("aarch64-unknown-linux-gnu", Some(Platform::Linux)),
            ("x86_64-w64-mingw32", Some(Platform::MinGw)),
            ("x86_64-pc-windows-gnu", Some(Platform::MinGw)),
            ("x86_64-pc-windows-msvc19.20.0", Some(Platform::Msvc)),
            ("arm64-apple-darwin", None),
        ] {
            assert_eq!(Platform::of_triple(triple), platform, "{triple}");
        }
    }

    #[test]
    fn the_linkers_own_options_are_not_taken_for_libraries() {
        let flags = ["-lz", r"-LC:\z", "-l:a.dlink", "-LTCG", "-libpath:z", "/x"];
        assert_eq!(
            flags.map(|flag| Platform::Msvc.link_argument(flag)),
            [
                "z.lib",
                r"-libpath:C:\z",
                "a.dlink",
                "-LTCG",
                "-libpath:z",
                "/x"
            ]
        );
    }
}
