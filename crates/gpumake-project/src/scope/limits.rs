//! Limits on what a manifest may expand to, so that a mistake is reported before it exhausts the
//! memory.

use std::cell::Cell;

use crate::manifest::{Mistake, Offset};

/// The most targets and tasks in a project.
const TARGET_LIMIT: usize = 20_000;

/// The most entries that all of a project's lists, substitutions and globs may give.
const ENTRY_LIMIT: usize = 1_000_000;

/// The most text that those entries may hold, in bytes.
const TEXT_LIMIT: usize = 64 << 20;

/// What a project has used of its limits.
#[derive(Default)]
pub(super) struct Usage {
    targets: Cell<usize>,
    entries: Cell<usize>,
    bytes: Cell<usize>,
}

impl Usage {
    pub(super) fn add_target(&self, offset: Offset) -> Result<(), Mistake> {
        check_targets(add(&self.targets, 1), offset)
    }

    /// Accounts for entries that are about to be made.
    pub(super) fn add_entries(
        &self,
        entries: usize,
        bytes: usize,
        offset: Offset,
    ) -> Result<(), Mistake> {
        let limit = if add(&self.entries, entries) > ENTRY_LIMIT {
            format!("{ENTRY_LIMIT} entries")
        } else if add(&self.bytes, bytes) > TEXT_LIMIT {
            format!("{} MiB of text", TEXT_LIMIT >> 20)
        } else {
            return Ok(());
        };
        let message = format!("the manifest expands to more than its limit of {limit}");
        Err(Mistake::new(offset, message)
            .hint("several lists in one entry give their product; use fewer or shorter lists"))
    }
}

pub(super) fn check_targets(count: usize, offset: Offset) -> Result<(), Mistake> {
    if count > TARGET_LIMIT {
        let message =
            format!("the manifest expands to more than its limit of {TARGET_LIMIT} targets");
        return Err(Mistake::new(offset, message)
            .hint("the variables of a `for-each` give their product; use fewer or shorter lists"));
    }
    Ok(())
}

fn add(total: &Cell<usize>, more: usize) -> usize {
    total.set(total.get().saturating_add(more));
    total.get()
}
