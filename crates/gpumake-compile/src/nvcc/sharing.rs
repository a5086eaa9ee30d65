//! Which builds may have the same module id.
//!
//! Left alone, the path and the process in an id would make the same code look new in another
//! folder, or on every run. So the first id of a *family* is kept, and later builds take it in
//! place of their own:
//!
//! - an id with a process id is kept always, since nvcc's own differs each time;
//! - any other is kept only once it is seen in device code, so most objects have exactly nvcc's.
//!
//! Names with the id must not meet in a link. Device code that is not relocatable is never linked,
//! so its family spans paths, and each object's host code [gets its own id
//! back](super::host_names). An id with a process id belongs to one output, its arguments
//! and its code, so that two generations of an object can be linked together.

use std::path::PathBuf;
use std::sync::OnceLock;

use gpumake_engine::{Cache, Digest, Key, Reach};

use super::module_id::ModuleId;

/// An output that is linked with others.
#[derive(Debug)]
pub(super) struct Linked {
    pub(super) output: PathBuf,
    /// They tell apart the variants that are built under one name and then moved.
    pub(super) arguments: String,
    /// The digest of all passes' preprocessed source without its layout, once they have it.
    pub(super) code: OnceLock<Digest>,
}

impl Linked {
    pub(super) fn facts(&self, key: Key) -> Key {
        let key =
            (key.setting("object", &self.output)).setting("object's arguments", &self.arguments);
        (self.code.get().into_iter()).fold(key, |key, code| key.file("object's code", *code))
    }
}

#[derive(Debug)]
pub(super) struct Sharing {
    /// Whether copies of the file in other folders may have its id.
    pub(super) across_paths: bool,
    pub(super) linked_as: Option<Linked>,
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

    /// The output that `id` belongs to, if no other may have it.
    pub(super) fn owner(&self, id: &ModuleId) -> Option<&Linked> {
        id.without_process().and(self.linked_as.as_ref())
    }

    /// Makes `id` its family's, unless the family has one.
    pub(super) fn keep(&self, id: &ModuleId, cache: &Cache) {
        let family = self.family(id);
        if cache.get::<ModuleId>(&family, Reach::Local).is_none() {
            cache.add(&family, Reach::Shared, id, &[]);
        }
    }

    fn family(&self, id: &ModuleId) -> Key {
        let steady = ModuleId(id.without_process().unwrap_or(id.as_str()).to_owned());
        let key = Key::new("module id");
        let name = steady.without_path().filter(|_| self.across_paths);
        match (self.owner(id), name) {
            (Some(linked), _) => linked.facts(key.setting("id", steady.as_str())),
            (None, Some(name)) => key.setting("name", name),
            (None, None) => key.setting("id", steady.as_str()),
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
        let [any, path] = [true, false].map(|across_paths| {
            let (output, arguments) = ("k.o".into(), "-c k.cu".into());
            let linked_as = Some(Linked {
                output,
                arguments,
                code: OnceLock::new(),
            });
            Sharing {
                across_paths,
                linked_as,
            }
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
