//! Identifies a process, so that another can tell whether it has died.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::sys::machine;
use crate::sys::process_table::{self, ProcessInfo};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Owner {
    /// The boot and the namespaces within which the other fields have a meaning.
    scope: String,
    pid: u32,
    /// The start time, which tells it from a later process with the same id.
    started: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Liveness {
    /// Running or suspended.
    Alive,
    Dead,
    /// On another host, in another container, or hidden from this user.
    Unknown,
}

impl Owner {
    /// This process, unless the system does not describe it.
    pub(crate) fn current() -> Option<&'static Self> {
        static CURRENT: LazyLock<Option<Owner>> = LazyLock::new(|| {
            let process = ProcessInfo::current()?;
            let boot = machine::boot_id().ok()?;
            Some(Owner {
                scope: format!("{boot} {}", process_table::namespaces()?),
                pid: process.id,
                started: process.started,
            })
        });
        CURRENT.as_ref()
    }

    pub(crate) fn liveness(&self) -> Liveness {
        if Self::current().is_none_or(|current| current.scope != self.scope) {
            return Liveness::Unknown;
        }
        match ProcessInfo::of(self.pid) {
            Some(found) if found.started == self.started && !found.has_exited => Liveness::Alive,
            Some(_) => Liveness::Dead,
            None if process_table::is_unused(self.pid) => Liveness::Dead,
            None => Liveness::Unknown,
        }
    }

    /// An earlier process that had this one's id.
    #[cfg(test)]
    pub(crate) fn dead() -> Self {
        let current = Self::current().unwrap().clone();
        Self {
            started: current.started - 1,
            ..current
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_process_in_the_same_scope_is_known_to_be_dead() {
        assert_eq!(Owner::current().unwrap().liveness(), Liveness::Alive);
        assert_eq!(Owner::dead().liveness(), Liveness::Dead);
        let elsewhere = Owner {
            scope: "another host".to_owned(),
            ..Owner::dead()
        };
        assert_eq!(elsewhere.liveness(), Liveness::Unknown);
    }
}
