//! Names a process, so that another can tell whether it has died.

use std::sync::LazyLock;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use crate::sys::files::machine_name;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Owner {
    /// The boot and the namespaces within which the other fields have a meaning.
    scope: String,
    pid: i32,
    /// Clock ticks from the boot to the start, which tell it from a later process with its id.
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
    /// This process, unless `/proc` is missing or belongs to another PID namespace.
    pub(crate) fn current() -> Option<&'static Self> {
        static CURRENT: LazyLock<Option<Owner>> = LazyLock::new(|| {
            let status = Status::of("self")?;
            let namespace = |kind| std::fs::read_link(format!("/proc/self/ns/{kind}")).ok();
            let (pids, clocks) = (namespace("pid")?, namespace("time").unwrap_or_default());
            let boot = machine_name().ok()?;
            (status.pid.unsigned_abs() == std::process::id()).then(|| Owner {
                scope: format!("{boot} {} {}", pids.display(), clocks.display()),
                pid: status.pid,
                started: status.started,
            })
        });
        CURRENT.as_ref()
    }

    pub(crate) fn liveness(&self) -> Liveness {
        let is_in_sight = Self::current().is_some_and(|current| current.scope == self.scope);
        let Some(pid) = Pid::from_raw(self.pid.max(0)).filter(|_| is_in_sight) else {
            return Liveness::Unknown;
        };
        match Status::of(self.pid) {
            Some(status) if status.started == self.started && !status.has_exited => Liveness::Alive,
            Some(_) => Liveness::Dead,
            None if test_kill_process(pid) == Err(Errno::SRCH) => Liveness::Dead,
            // `hidepid` keeps other users' processes out of `/proc`.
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

/// Fields 1, 3 and 22 of `/proc/PID/stat`.
struct Status {
    pid: i32,
    has_exited: bool,
    started: u64,
}

impl Status {
    fn of(process: impl std::fmt::Display) -> Option<Self> {
        let bytes = std::fs::read(format!("/proc/{process}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        // Field 2 is the program's name, in brackets, and may hold any character.
        let mut after_name = text.rsplit_once(") ")?.1.split(' ');
        Some(Self {
            pid: text.split_once(' ')?.0.parse().ok()?,
            has_exited: matches!(after_name.next()?, "Z" | "X"),
            started: after_name.nth(18)?.parse().ok()?,
        })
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
