//! Follows `uses` from one target to the others that it needs: to compile, to link and to run.

use indexmap::IndexSet;

use crate::dependencies::Found;
use crate::manifest::Text;
use crate::target::{Kind, Linkage, Target, TargetId, Targets, Use};

impl Targets {
    /// The targets whose headers `user` sees: those it uses, and what they use publicly.
    pub(crate) fn visible_to(&self, user: TargetId) -> IndexSet<TargetId> {
        self.breadth_first(user, |from, used| from == user || used.public)
    }

    /// The targets whose headers the users of `library` see through it.
    pub(crate) fn public_uses(&self, library: TargetId) -> IndexSet<TargetId> {
        self.breadth_first(library, |_, used| used.public)
    }

    /// Every target that `user` depends on, publicly or privately.
    pub(crate) fn transitive_uses(&self, user: TargetId) -> IndexSet<TargetId> {
        self.breadth_first(user, |from, _| {
            from == user || self[from].library().is_some()
        })
    }

    /// The targets on the link line of `user`, each before all that it needs. A shared library has
    /// linked what it uses privately; a static or an object library leaves that to its user.
    pub(crate) fn linked_into(&self, user: TargetId) -> Vec<TargetId> {
        self.link_order(user, |from, used| {
            from == user || self.passes_on(from, used)
        })
    }

    /// The targets that follow `library` on the link line of its users.
    pub(crate) fn linked_after(&self, library: TargetId) -> Vec<TargetId> {
        self.link_order(library, |from, used| self.passes_on(from, used))
    }

    /// The libraries from outside the project that are among `ids`.
    pub(crate) fn dependencies(
        &self,
        ids: impl IntoIterator<Item = TargetId>,
    ) -> impl Iterator<Item = &Found> {
        ids.into_iter().filter_map(|id| match &self[id].kind {
            Kind::Dependency(found) => Some(found),
            _ => None,
        })
    }

    /// The project's shared libraries that are loaded with `user`.
    pub(crate) fn loaded_with(&self, user: TargetId) -> impl Iterator<Item = TargetId> {
        let all = self.transitive_uses(user).into_iter();
        all.filter(|&used| self[used].linkage() == Some(Linkage::Shared))
    }

    /// Has the dependencies' libraries installed too that an installed target is linked with.
    pub(crate) fn install_needed_dependencies(&mut self) {
        if self.all.iter().all(|target| target.owner.is_none()) {
            return;
        }
        for id in (0..self.all.len()).rev().map(TargetId) {
            if !self[id].installed {
                continue;
            }
            let needed = Vec::from_iter(self.loaded_with(id).chain(self.linked_after(id)));
            for used in needed {
                let used = &mut self.all[used.0];
                let has_file = used.linkage().is_some_and(|it| it != Linkage::Object);
                used.installed |= used.owner.is_some() && has_file;
            }
        }
    }

    /// The program among `used` that a command's first word names.
    pub(crate) fn program_called(
        &self,
        word: &str,
        used: impl IntoIterator<Item = TargetId>,
    ) -> Option<TargetId> {
        used.into_iter().find(|&id| {
            let target = &self[id];
            matches!(target.kind, Kind::Program)
                && [&*target.name, target.short_name()].contains(&word)
        })
    }

    /// The programs that generators run.
    pub(crate) fn run_by_generators(&self) -> IndexSet<TargetId> {
        let generators = (self.all.iter()).filter(|it| matches!(it.kind, Kind::Generate(_)));
        let used = generators.flat_map(|it| &it.uses).map(|used| used.target);
        used.filter(|&id| matches!(self[id].kind, Kind::Program))
            .collect()
    }

    /// Empties every target that the named ones do not need, so that nothing is planned for it.
    pub(crate) fn keep_only(&mut self, names: &[&Text]) {
        let is_named = |target: &Target| names.iter().any(|name| ***name == *target.name);
        let mut is_needed = Vec::from_iter(self.all.iter().map(is_named));
        for (index, target) in self.all.iter_mut().enumerate().rev() {
            if is_needed[index] {
                let data = target.built_data.iter().map(|(used, _)| used);
                (target.uses.iter().chain(data)).for_each(|used| is_needed[used.target.0] = true);
            } else {
                let nothing = Kind::Dependency(Found::default());
                *target = Target::new(target.name.clone(), nothing, Default::default(), Vec::new());
            }
        }
        self.runs.clear();
        self.python = None;
    }

    /// The `link-flags` that `libraries` leave to their users. A shared library has used its own.
    pub(crate) fn passed_link_flags(
        &self,
        libraries: impl IntoIterator<Item = TargetId>,
    ) -> impl Iterator<Item = &Text> {
        let libraries = libraries.into_iter().map(|library| &self[library]);
        let unlinked = libraries.filter(|library| library.linkage() != Some(Linkage::Shared));
        unlinked.flat_map(|library| &library.settings.link_flags)
    }

    fn passes_on(&self, from: TargetId, used: Use) -> bool {
        match self[from].linkage() {
            Some(Linkage::Shared) => used.public,
            Some(Linkage::Static | Linkage::Object) => true,
            None => false,
        }
    }

    fn link_order(
        &self,
        start: TargetId,
        follows: impl Fn(TargetId, Use) -> bool,
    ) -> Vec<TargetId> {
        let mut order = IndexSet::new();
        self.post_order(start, &follows, &mut order);
        order.into_iter().rev().skip(1).collect()
    }

    fn breadth_first(
        &self,
        start: TargetId,
        follows: impl Fn(TargetId, Use) -> bool,
    ) -> IndexSet<TargetId> {
        let mut reached = IndexSet::from([start]);
        let mut next = 0;
        while let Some(&from) = reached.get_index(next) {
            let uses = self[from].uses.iter();
            let uses = uses.filter(|used| follows(from, **used));
            reached.extend(uses.map(|used| used.target));
            next += 1;
        }
        reached.split_off(1)
    }

    fn post_order(
        &self,
        from: TargetId,
        follows: &impl Fn(TargetId, Use) -> bool,
        order: &mut IndexSet<TargetId>,
    ) {
        for used in self[from].uses.iter().rev() {
            if follows(from, *used) && !order.contains(&used.target) {
                self.post_order(used.target, follows, order);
            }
        }
        order.insert(from);
    }
}
