//! The module id, which nvcc puts in the names of a file's private device code.
//!
//! It reads `_<hash of the path>_<length>_<file name>_<first external symbol>`, where a file with
//! no such symbol gets a hash of the time and a process id. Left alone, those parts would make the
//! same code look new in another folder, or on every run. So the first id of a *family* is kept,
//! and later builds take it in place of their own:
//!
//! - an id with a process id is kept always, since nvcc's own differs each time;
//! - any other is kept only once it is seen in device code, so most objects have exactly nvcc's;
//! - relocatable code exports names with the id, so its family never spans two paths or outputs.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Cache, Key, Reach};
use serde::{Deserialize, Serialize};

/// The length of `_` and the path's hash.
const PATH_PART: usize = 9;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ModuleId(String);

impl ModuleId {
    /// The id under which every fingerprint is taken.
    pub(super) fn neutral() -> Self {
        Self("_00000000_1_x_00000000".to_owned())
    }

    pub(super) fn read(path: &Path) -> io::Result<Self> {
        fs_err::read_to_string(path).map(Self)
    }

    pub(super) fn write(&self, path: &Path) -> io::Result<()> {
        fs_err::write(path, &self.0)
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// The id without the time's hash and the process id, if it has them.
    fn without_process(&self) -> Option<&str> {
        let (rest, process) = self.0.rsplit_once('_')?;
        let (rest, hash) = rest.rsplit_once('_')?;
        let is_hash = hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_hash && process.parse::<u32>().is_ok()).then_some(rest)
    }
}

/// Which builds may share an id.
#[derive(Clone, Debug)]
pub(super) enum Sharing {
    /// Those of any copy of the file.
    AnyPath,
    /// Those of this file: its device code holds paths anyway.
    SamePath,
    /// Those of this object.
    SameOutput(PathBuf),
}

impl Sharing {
    /// The id that a build takes in place of `own`, if another is kept.
    pub(super) fn adopt(&self, own: &ModuleId, cache: &Cache) -> Option<ModuleId> {
        let kept = cache.get(&self.family(own), Reach::Shared);
        if kept.is_none() && own.without_process().is_some() {
            self.keep(own, cache);
        }
        kept.filter(|kept| kept != own)
    }

    /// Makes `id` its family's, unless the family has one.
    pub(super) fn keep(&self, id: &ModuleId, cache: &Cache) {
        let family = self.family(id);
        if cache.get::<ModuleId>(&family, Reach::Local).is_none() {
            cache.add(&family, Reach::Shared, id, &[]);
        }
    }

    fn family(&self, id: &ModuleId) -> Key {
        let steady = id.without_process().unwrap_or(id.as_str());
        let key = Key::new("module id");
        match self {
            Self::AnyPath => key.setting("name", steady.get(PATH_PART..).unwrap_or(steady)),
            Self::SamePath => key.setting("id", steady),
            Self::SameOutput(output) => key.setting("id", steady).setting("output", output),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_ignores_the_process_and_at_most_the_path() {
        let same = |sharing: &Sharing, one: &str, other: &str| {
            sharing.family(&ModuleId(one.into())) == sharing.family(&ModuleId(other.into()))
        };
        let (any, path) = (Sharing::AnyPath, Sharing::SamePath);
        assert!(same(
            &path,
            "_c2de202b_4_a_cu_e2995811_17385",
            "_c2de202b_4_a_cu_00000001_9"
        ));
        assert!(same(
            &any,
            "_c2de202b_4_a_cu__Z1kPfi",
            "_ad63c04f_4_a_cu__Z1kPfi"
        ));
        assert!(!same(
            &path,
            "_c2de202b_4_a_cu__Z1kPfi",
            "_ad63c04f_4_a_cu__Z1kPfi"
        ));
        assert!(!same(
            &any,
            "_c2de202b_4_a_cu_12345678",
            "_c2de202b_4_a_cu_87654321"
        ));
    }
}
