//! The form of a module id.
//!
//! It reads `_<hash of the path>_<length>_<file name>_<first external symbol>`. A file with no
//! such symbol, or none yet where the id is first needed, gets a hash of the time and a process id.

use std::io;
use std::path::Path;

use gpumake_engine::search;
use serde::{Deserialize, Serialize};

use crate::formats::text;

const HASH_LENGTH: usize = 8;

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

    /// Puts this id in the place of `old` in generated text, and says whether it could. Mangled
    /// names state their length, so the two must be equally long.
    pub(crate) fn substitute(&self, old: &Self, path: &Path) -> io::Result<bool> {
        let fits = self.0.len() == old.0.len();
        if fits {
            let changed = path.with_added_extension("changed");
            text::rewrite(path, &changed, |line, writer| {
                text::write_line(writer, &search::replace(line, &old.0, &self.0))
            })?;
            fs_err::rename(changed, path)?;
        }
        Ok(fits)
    }

    /// The id that the same file has at this absolute path.
    pub(crate) fn at(&self, source: &Path) -> Self {
        let path = crc32fast::hash(source.as_os_str().as_encoded_bytes());
        Self(format!(
            "_{path:08x}_{}",
            self.without_path().unwrap_or_default()
        ))
    }

    /// The id without the path's hash.
    pub(crate) fn without_path(&self) -> Option<&str> {
        self.0.get(HASH_LENGTH + 2..)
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
