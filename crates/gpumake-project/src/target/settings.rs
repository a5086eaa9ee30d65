//! What a target is made of: its sources, its flags and its data files.

use std::collections::HashSet;
use std::path::PathBuf;

use gpumake_toolchain::Language;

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

/// The flags of a compile command, table by table. Later tables win.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flags {
    pub(crate) tables: Vec<FlagTable>,
    /// What the tables leave each switch as.
    pub(crate) switches: SwitchKeys,
}

/// The flags of one table of a manifest.
#[derive(Clone, Debug, Default)]
pub(crate) struct FlagTable {
    pub(crate) defines: Vec<Text>,
    pub(crate) c: Vec<Text>,
    pub(crate) cxx: Vec<Text>,
    pub(crate) cuda: Vec<Text>,
    pub(crate) hip: Vec<Text>,
    pub(crate) c_standard: Option<Located<Standard>>,
    pub(crate) cxx_standard: Option<Located<Standard>>,
    pub(crate) switches: SwitchKeys,
    pub(crate) profile: ProfileKeys,
    /// Whether a library's table hides its unmarked symbols, if it says.
    pub(crate) hides_symbols: Option<bool>,
}

/// What only a profile's table states.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ProfileKeys {
    pub(crate) level: Option<String>,
    pub(crate) debug_info: Option<bool>,
    pub(crate) assertions: Option<bool>,
}

impl Flags {
    pub(crate) fn push(&mut self, later: FlagTable) {
        self.switches = self.switches.then(later.switches);
        self.tables.push(later);
    }

    pub(crate) fn extend(&mut self, later: &Self) {
        self.switches = self.switches.then(later.switches);
        self.tables.extend_from_slice(&later.tables);
    }

    /// What the tables give the compiler of `language` itself.
    pub(crate) fn own(&self, language: Language) -> impl Iterator<Item = &Text> {
        self.tables
            .iter()
            .flat_map(move |table| table.own(language))
    }
}

impl FlagTable {
    pub(crate) fn own(&self, language: Language) -> &[Text] {
        match language {
            Language::C => &self.c,
            Language::Cxx => &self.cxx,
            Language::Cuda => &self.cuda,
            Language::Hip => &self.hip,
            Language::OpenCl => &[],
        }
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
