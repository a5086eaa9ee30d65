//! Looks up processes by their ids.

use rustix::io::Errno;
use rustix::process::{Pid, geteuid, test_kill_process};

pub use crate::sys::records::ProcessInfo;

impl ProcessInfo {
    /// This process, unless `/proc` is missing or belongs to another PID namespace.
    pub fn current() -> Option<Self> {
        Self::read("self").filter(|found| found.id == std::process::id())
    }

    /// The process with this id, if it exists and this user may see it.
    pub fn of(id: u32) -> Option<Self> {
        Self::read(&id.to_string())
    }

    fn read(entry: &str) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{entry}/stat")).ok()?;
        Self::parse(&String::from_utf8_lossy(&stat))
    }

    /// Parses `id (name) state parent …`, whose 22nd field is the start. A name may hold brackets.
    fn parse(stat: &str) -> Option<Self> {
        let (head, tail) = stat.rsplit_once(") ")?;
        let (id, name) = head.split_once(" (")?;
        let mut fields = tail.split(' ');
        Some(Self {
            id: id.parse().ok()?,
            name: name.to_owned(),
            has_exited: matches!(fields.next()?, "Z" | "X"),
            parent: fields.next()?.parse().ok()?,
            started: fields.nth(17)?.parse().ok()?,
        })
    }
}

/// Whether it is certain that no process has this id. The mount option `hidepid` hides other users'
/// processes from [`ProcessInfo::of`], but not from this.
pub(crate) fn is_unused(id: u32) -> bool {
    let pid = i32::try_from(id).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}

/// Names the namespaces within which process ids and start times can be compared.
pub(crate) fn namespaces() -> Option<String> {
    let namespace = |kind| std::fs::read_link(format!("/proc/self/ns/{kind}")).ok();
    let (ids, clocks) = (namespace("pid")?, namespace("time").unwrap_or_default());
    Some(format!("{} {}", ids.display(), clocks.display()))
}

/// The effective user id of this process.
pub(crate) fn user_id() -> u32 {
    geteuid().as_raw()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_brackets() {
        let stat = format!("5 (odd) (name) Z 1{} 77 0", " 0".repeat(17));
        let expected = ProcessInfo {
            id: 5,
            name: "odd) (name".to_owned(),
            parent: 1,
            started: 77,
            has_exited: true,
        };
        assert_eq!(ProcessInfo::parse(&stat), Some(expected));
    }

    #[test]
    fn this_process_is_found() {
        let parent = std::os::unix::process::parent_id();
        assert_eq!(ProcessInfo::current().unwrap().parent, parent);
    }
}
