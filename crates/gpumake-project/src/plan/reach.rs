//! Which other targets reach a target through `uses`: at compile time, and at link time.

use indexmap::IndexSet;

use crate::target::{Linkage, TargetId, Targets, Use};

#[derive(Clone, Copy)]
pub(crate) struct Reach<'a>(pub(crate) &'a Targets);

impl Reach<'_> {
    /// The targets whose headers `user` sees: those it uses, and what they use publicly.
    pub(crate) fn visible(self, user: TargetId) -> IndexSet<TargetId> {
        self.nearest_first(user, |from, used| from == user || used.public)
    }

    /// The targets whose headers the users of `library` see through it.
    pub(crate) fn public(self, library: TargetId) -> IndexSet<TargetId> {
        self.nearest_first(library, |_, used| used.public)
    }

    /// Every target that `user` depends on, however privately.
    pub(crate) fn all(self, user: TargetId) -> IndexSet<TargetId> {
        self.nearest_first(user, |from, _| {
            from == user || self.0[from].library().is_some()
        })
    }

    /// The targets on the link line of `user`, each before all that it needs. A shared library has
    /// linked what it uses privately; a static or an object library leaves that to its user.
    pub(crate) fn linked(self, user: TargetId) -> Vec<TargetId> {
        self.link_order(user, |from, used| {
            from == user || self.passes_on(from, used)
        })
    }

    /// The targets that follow `library` on the link line of one who uses it.
    pub(crate) fn linked_after(self, library: TargetId) -> Vec<TargetId> {
        self.link_order(library, |from, used| self.passes_on(from, used))
    }

    fn passes_on(self, from: TargetId, used: Use) -> bool {
        match self.0[from].linkage() {
            Some(Linkage::Shared) => used.public,
            Some(Linkage::Static | Linkage::Object) => true,
            None => false,
        }
    }

    fn link_order(self, start: TargetId, follows: impl Fn(TargetId, Use) -> bool) -> Vec<TargetId> {
        let mut needed_first = IndexSet::new();
        self.visit_needed_first(start, &follows, &mut needed_first);
        needed_first.into_iter().rev().skip(1).collect()
    }

    fn nearest_first(
        self,
        start: TargetId,
        follows: impl Fn(TargetId, Use) -> bool,
    ) -> IndexSet<TargetId> {
        let mut reached = IndexSet::from([start]);
        let mut next = 0;
        while let Some(&from) = reached.get_index(next) {
            let uses = self.0[from]
                .uses
                .iter()
                .filter(|used| follows(from, **used));
            reached.extend(uses.map(|used| used.target));
            next += 1;
        }
        reached.split_off(1)
    }

    fn visit_needed_first(
        self,
        from: TargetId,
        follows: &impl Fn(TargetId, Use) -> bool,
        order: &mut IndexSet<TargetId>,
    ) {
        for used in self.0[from].uses.iter().rev() {
            if follows(from, *used) && !order.contains(&used.target) {
                self.visit_needed_first(used.target, follows, order);
            }
        }
        order.insert(from);
    }
}
