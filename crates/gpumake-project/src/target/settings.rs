//! What a target is made of: its sources, its flags and its data files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::manifest::{ArchText, Located, SwitchKeys, Text};
use crate::standard::Standard;

/// Its paths are relative to the project's root, or absolute.
#[derive(Debug, Default)]
pub(crate) struct Settings {
    pub(crate) sources: Vec<Source>,
    pub(crate) include: Vec<PathBuf>,
    pub(crate) public_include: Vec<PathBuf>,
    pub(crate) public_defines: Vec<Text>,
    /// The oldest standard of C++ in which its headers compile.
    pub(crate) minimum_standard: Option<Standard>,
    pub(crate) link_flags: Vec<Text>,
    pub(crate) flags: Flags,
    pub(crate) data: Vec<DataFile>,
}

/// A file that is copied beside a program.
#[derive(Clone, Debug)]
pub(crate) struct DataFile {
    pub(crate) source: PathBuf,
    /// Its path from the program's folder.
    pub(crate) destination: PathBuf,
}

/// The flags of a compile command.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flags {
    pub(crate) defines: Vec<Text>,
    pub(crate) c: Vec<Text>,
    pub(crate) cxx: Vec<Text>,
    pub(crate) cuda: Vec<Text>,
    pub(crate) hip: Vec<Text>,
    pub(crate) c_standard: Option<Located<Standard>>,
    pub(crate) cxx_standard: Option<Located<Standard>>,
    pub(crate) switches: SwitchKeys,
}

impl Flags {
    /// Adds flags that come later on the command line, and so win.
    pub(crate) fn extend(&mut self, later: &Self) {
        override_defines(&mut self.defines, &later.defines);
        // A later table's standard also replaces one that an earlier table gives as a flag.
        for (flags, standard) in [
            (&mut self.c, &later.c_standard),
            (&mut self.cxx, &later.cxx_standard),
        ] {
            flags.retain(|flag| standard.is_none() || Standard::in_flag(flag).is_none());
        }
        self.c.extend_from_slice(&later.c);
        self.cxx.extend_from_slice(&later.cxx);
        self.cuda.extend_from_slice(&later.cuda);
        self.hip.extend_from_slice(&later.hip);
        self.c_standard = later.c_standard.clone().or(self.c_standard.take());
        self.cxx_standard = later.cxx_standard.clone().or(self.cxx_standard.take());
        self.switches = self.switches.then(later.switches);
    }
}

/// Adds macros, in place of those with the same names: a compiler would warn of each repeat.
pub(crate) fn override_defines(defines: &mut Vec<Text>, later: &[Text]) {
    let names: HashSet<&str> = later.iter().map(|define| macro_name(define)).collect();
    defines.retain(|define| !names.contains(macro_name(define)));
    defines.extend_from_slice(later);
}

/// The name in `NAME`, `NAME=VALUE` or `NAME(PARAMETERS)=VALUE`.
pub(crate) fn macro_name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or_default()
}

#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) path: Located<PathBuf>,
    pub(crate) own: Option<Box<SourceSettings>>,
}

#[derive(Debug, Default)]
pub(crate) struct SourceSettings {
    pub(crate) flags: Flags,
    pub(crate) archs: Option<Located<ArchText>>,
}

/// Whether a file is included by sources, and not compiled itself.
pub(crate) fn is_header(path: &Path) -> bool {
    const EXTENSIONS: [&str; 13] = [
        "h", "hh", "hpp", "hxx", "h++", "H", "cuh", "inl", "inc", "ipp", "tpp", "tcc", "def",
    ];
    (path.extension()).is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}
