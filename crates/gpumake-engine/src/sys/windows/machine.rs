//! The cores and memory that this process may use. Windows has no control groups.

use std::io;

/// A group of processes that share a limit.
pub(crate) type GroupId = (u64, u64);

/// An id that all processes on this machine share. It may outlast a reboot, since a process's start
/// time here is a date.
pub(crate) fn boot_id() -> io::Result<String> {
    sysinfo::System::host_name().map_err(io::Error::other)
}

/// The numbers of the cores that this process may run on, if those are not all.
pub(crate) fn allowed_cores() -> Option<Vec<usize>> {
    None
}

pub(crate) fn available_memory_by_group() -> Vec<(GroupId, u64)> {
    Vec::new()
}

pub(crate) fn cpu_quotas_by_group() -> Vec<(GroupId, u64)> {
    Vec::new()
}
