//! The module id, which nvcc puts in the names of a file's private device code.
//!
//! It reads `_<hash of the path>_<length>_<file name>_<first external symbol>`, where a file with
//! no such symbol gets a hash of the time and a process id. Left alone, those parts would make the
//! same code look new in another folder, or on every run. So the first id of a *family* is kept,
//! and later builds take it in place of their own:
//!
//! - an id with a process id is kept always, since nvcc's own differs each time;
//! - any other is kept only once it is seen in device code, so most objects have exactly nvcc's.
//!
//! Objects that can be linked together export names with their ids, and must never share one. Two
//! with the same first external symbol cannot be, unless they are in two shared libraries; so a
//! family spans paths only where those names are hidden. An id with no symbol is one object's.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Cache, Key, Reach, search};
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

    /// Whether the file at `path` has this id in it.
    pub(super) fn is_in(&self, path: &Path) -> io::Result<bool> {
        Ok(search::contains(&fs_err::read(path)?, &self.0))
    }

    /// Puts this id in the place of `old` in generated text, and says whether it could. Mangled
    /// names state their length, so the two must be equally long.
    pub(super) fn substitute(&self, old: &Self, path: &Path) -> io::Result<bool> {
        let fits = self.0.len() == old.0.len();
        if fits {
            fs_err::write(path, search::replace(&fs_err::read(path)?, &old.0, &self.0))?;
        }
        Ok(fits)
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
pub(super) struct Sharing {
    /// Whether copies of the file in other folders may.
    pub(super) across_paths: bool,
    /// The output, if it is linked with others.
    pub(super) linked_as: Option<PathBuf>,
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

    /// The output that `id` belongs to, if no other may have it.
    pub(super) fn owner(&self, id: &ModuleId) -> Option<&Path> {
        id.without_process().and(self.linked_as.as_deref())
    }

    fn family(&self, id: &ModuleId) -> Key {
        let steady = id.without_process().unwrap_or(id.as_str());
        let key = Key::new("module id");
        match (self.owner(id), steady.get(PATH_PART..)) {
            (Some(output), _) => key.setting("id", steady).setting("output", output),
            (None, Some(name)) if self.across_paths => key.setting("name", name),
            (None, _) => key.setting("id", steady),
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
        let [any, path] = [true, false].map(|across_paths| Sharing {
            across_paths,
            linked_as: Some("k.o".into()),
        });
        assert!(!same(
            &any,
            "_c2de202b_4_a_cu_e2995811_1",
            "_ad63c04f_4_a_cu_e2995811_1"
        ));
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
