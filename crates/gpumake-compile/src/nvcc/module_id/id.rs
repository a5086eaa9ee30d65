//! The form of a module id.
//!
//! It reads `_<hash of the path>_<length>_<file name>_<first external symbol>`. A file with no
//! such symbol, or none yet where the id is first needed, gets a hash of the time and a process id.

use std::io;
use std::path::Path;

use gpumake_engine::search;
use serde::{Deserialize, Serialize};

pub(super) const HASH_LENGTH: usize = 8;

/// What comes before the id in the name of the anonymous namespace.
pub(super) const ANONYMOUS: &str = "_GLOBAL__N_";

/// Starts of the namespaces that are named by the id: the anonymous one, and that of static names.
const NAMESPACES: [&str; 2] = [ANONYMOUS, "_INTERNAL"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ModuleId(pub(super) String);

impl ModuleId {
    /// The id under which every fingerprint is taken.
    pub(crate) fn neutral() -> Self {
        Self("_00000000_1_x_00000000".to_owned())
    }

    pub(crate) fn read(path: &Path) -> io::Result<Self> {
        fs_err::read_to_string(path).map(Self)
    }

    pub(crate) fn write(&self, path: &Path) -> io::Result<()> {
        fs_err::write(path, &self.0)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether a tool's messages may show an id.
    pub(crate) fn may_show_in(messages: &[u8]) -> bool {
        (NAMESPACES.iter()).any(|start| search::contains(messages, start))
    }

    /// Generated `text` with this id wherever it has `old`.
    pub(crate) fn in_place_of(&self, old: &Self, text: &[u8]) -> Vec<u8> {
        search::replace(&self.in_namespaces_of(old, text), &old.0, &self.0)
    }

    /// [`Self::in_place_of`], if that is sure to be what the tool would have written. A name may state
    /// its length, so an id of another length fits only where the form of the name is known.
    pub(crate) fn renamed(&self, old: &Self, text: &[u8]) -> Option<Vec<u8>> {
        if self.0.len() == old.0.len() {
            return Some(self.in_place_of(old, text));
        }
        let unknown = Self("?".to_owned()).in_namespaces_of(old, text);
        (!search::contains(&unknown, &old.0)).then(|| self.in_namespaces_of(old, text))
    }

    /// Changes a file to its [`Self::renamed`] text, and says whether it could.
    pub(crate) fn substitute(&self, old: &Self, path: &Path) -> io::Result<bool> {
        let renamed = self.renamed(old, &fs_err::read(path)?);
        Ok(renamed
            .map(|text| fs_err::write(path, text))
            .transpose()?
            .is_some())
    }

    /// Renames the namespaces, where they are mangled and where they stand alone.
    fn in_namespaces_of(&self, old: &Self, text: &[u8]) -> Vec<u8> {
        NAMESPACES.iter().fold(text.to_vec(), |text, start| {
            let names = [old, self].map(|id| format!("{start}{}", id.0));
            let [old, new] = names.each_ref().map(|name| format!("{}{name}", name.len()));
            let text = search::replace(&text, &old, &new);
            [" ", ":"].iter().fold(text, |text, before| {
                let [old, new] = names.each_ref().map(|name| format!("{before}{name}"));
                search::replace(&text, &old, &new)
            })
        })
    }

    /// The id that the same file has at this absolute path.
    pub(crate) fn at(&self, source: &Path) -> Self {
        self.with_hash_of(source.as_os_str().as_encoded_bytes())
    }

    /// The id with a hash of `bytes` in the place of the path's.
    pub(super) fn with_hash_of(&self, bytes: &[u8]) -> Self {
        let path = hex_hash(bytes);
        Self(format!(
            "_{path}_{}",
            self.without_path().unwrap_or_default()
        ))
    }

    /// The id without the path's hash.
    pub(crate) fn without_path(&self) -> Option<&str> {
        self.0.get(HASH_LENGTH + 2..)
    }

    /// What is left of the id without the parts that nvcc takes from the path and the process.
    pub(super) fn steady_part(&self) -> Option<&str> {
        self.without_process()
            .unwrap_or(&self.0)
            .get(HASH_LENGTH + 2..)
    }

    /// The id without the time's hash and the process id, if it has them.
    pub(crate) fn without_process(&self) -> Option<&str> {
        let (rest, process) = self.0.rsplit_once('_')?;
        let (rest, hash) = rest.rsplit_once('_')?;
        let is_hash =
            hash.len() == HASH_LENGTH && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_hash && process.parse::<u32>().is_ok()).then_some(rest)
    }
}

/// The hash that an id has for a path of these bytes.
pub(super) fn hex_hash(bytes: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(bytes))
}
