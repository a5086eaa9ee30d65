//! Which builds may have the same module id.
//!
//! Left alone, the path and the process in an id would make the same code look new in another
//! folder, or on every run. So the first id of a *family* is kept, and later builds take it in
//! place of their own:
//!
//! - an id with a process id is kept always, since nvcc's own differs each time;
//! - any other is kept only once it is seen in device code, so most objects have exactly nvcc's.
//!
//! Objects export names with their ids, so two that can be linked together must never share one.
//! Two that both define the id's symbol, and not weakly, cannot be, unless they are in two shared
//! libraries; so a family of objects spans paths only where those names are hidden. The symbol may
//! also be weak, or a device variable that the host keeps private, which only the finished object
//! shows. An id with no symbol belongs to one output and its arguments.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gpumake_engine::{Cache, Key, Reach};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};

use super::module_id::ModuleId;

/// An output that is linked with others.
#[derive(Debug)]
pub(super) struct Linked {
    pub(super) output: PathBuf,
    /// They tell apart the variants that are built under one name and then moved.
    pub(super) arguments: String,
}

impl Linked {
    pub(super) fn facts(&self, key: Key) -> Key {
        key.setting("object", &self.output)
            .setting("object's arguments", &self.arguments)
    }
}

#[derive(Debug)]
pub(super) struct Sharing {
    /// Whether copies of the file in other folders may have its id.
    pub(super) across_paths: bool,
    pub(super) linked_as: Option<Linked>,
    /// The id to keep if the finished object allows it.
    offered: OnceLock<ModuleId>,
}

impl Sharing {
    pub(super) fn new(across_paths: bool, linked_as: Option<Linked>) -> Self {
        Self {
            across_paths,
            linked_as,
            offered: OnceLock::new(),
        }
    }

    /// The id that a build takes in place of `own`, if another is kept.
    pub(super) fn adopt(&self, own: &ModuleId, cache: &Cache) -> Option<ModuleId> {
        let kept = cache.get(&self.family(own), Reach::Shared);
        if kept.is_none() && own.without_process().is_some() {
            self.keep(own, cache);
        }
        kept.filter(|kept| kept != own)
    }

    /// Offers `id`, which device code holds, to its family.
    pub(super) fn offer(&self, id: &ModuleId, cache: &Cache) {
        if self.rests_on_symbol(id) {
            self.offered.get_or_init(|| id.clone());
        } else {
            self.keep(id, cache);
        }
    }

    /// Keeps the offered id if the finished `output` of `source` allows that, and says whether the
    /// output may have the id that it has.
    pub(super) fn settle(
        &self,
        id: &ModuleId,
        [source, output]: [&Path; 2],
        cache: &Cache,
    ) -> io::Result<bool> {
        let (offered, is_own) = (self.offered.get(), id.is_of(source));
        if !self.rests_on_symbol(id) || (is_own && offered.is_none()) {
            return Ok(true);
        }
        let is_exclusive = defines_symbol_of(id, output)?;
        if let Some(offered) = offered.filter(|_| is_exclusive) {
            self.keep(offered, cache);
        }
        Ok(is_exclusive || is_own)
    }

    /// The output that `id` belongs to, if no other may have it.
    pub(super) fn owner(&self, id: &ModuleId) -> Option<&Linked> {
        id.without_process().and(self.linked_as.as_ref())
    }

    /// Whether only its symbol keeps two objects with `id` out of one link.
    fn rests_on_symbol(&self, id: &ModuleId) -> bool {
        self.across_paths && self.linked_as.is_some() && id.without_process().is_none()
    }

    /// Makes `id` its family's, unless the family has one.
    fn keep(&self, id: &ModuleId, cache: &Cache) {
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
            (None, Some(name)) if self.rests_on_symbol(id) => key.setting("object's name", name),
            (None, Some(name)) => key.setting("name", name),
            (None, None) => key.setting("id", steady.as_str()),
        }
    }
}

/// Whether the object defines the symbol that `id` was made from, and not weakly.
fn defines_symbol_of(id: &ModuleId, object: &Path) -> io::Result<bool> {
    let bytes = fs_err::read(object)?;
    let object = ElfFile64::<Endianness>::parse(&*bytes).map_err(io::Error::other)?;
    Ok(object.symbols().any(|symbol| {
        symbol.is_global()
            && !symbol.is_weak()
            && symbol.section_index().is_some()
            && symbol.name().is_ok_and(|name| id.names(name))
    }))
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
            Sharing::new(across_paths, Some(Linked { output, arguments }))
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
