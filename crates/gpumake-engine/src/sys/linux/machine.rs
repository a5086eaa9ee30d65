//! The cores and memory that this process may use, with the limits of control groups v1 and v2.

use std::path::{Path, PathBuf};

use rustix::thread::{CpuSet, sched_getaffinity};

const MOUNT: &str = "/sys/fs/cgroup";

/// Version 1 shows "no limit" as the largest multiple of the page size.
const NO_LIMIT: u64 = 1 << 62;

/// A group's device and inode. Unlike its path, they are the same in every container.
pub(crate) type GroupId = (u64, u64);

/// An id that all processes on this machine share until it reboots, containers included.
pub(crate) fn boot_id() -> std::io::Result<String> {
    let boot = fs_err::read_to_string("/proc/sys/kernel/random/boot_id")?;
    Ok(boot.trim().to_owned())
}

/// The numbers of the cores that this process may run on, in ascending order.
pub(crate) fn allowed_cores() -> Option<Vec<usize>> {
    let set = sched_getaffinity(None).ok()?;
    Some(
        (0..CpuSet::MAX_CPU)
            .filter(|core| set.is_set(*core))
            .collect(),
    )
}

/// Each group above this process that limits memory, with the bytes that programs can still take.
pub(crate) fn available_memory_by_group() -> Vec<(GroupId, u64)> {
    limits("memory", |group| {
        let (limit, used) = match numbers(group, "memory.max").first() {
            Some(limit) => (*limit, "anon "),
            None => (
                *numbers(group, "memory.limit_in_bytes").first()?,
                "total_rss ",
            ),
        };
        // The page cache is left out, since the kernel gives it up on demand.
        let usage = std::fs::read_to_string(group.join("memory.stat")).unwrap_or_default();
        let used = (usage.lines()).find_map(|line| line.strip_prefix(used)?.parse().ok());
        (limit < NO_LIMIT).then(|| limit.saturating_sub(used.unwrap_or(0)))
    })
}

/// Each group above this process that has a CPU quota, with the whole cores that it amounts to.
pub(crate) fn cpu_quotas_by_group() -> Vec<(GroupId, u64)> {
    limits("cpu", |group| {
        let files = ["cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"];
        match files.map(|file| numbers(group, file)).concat()[..] {
            [quota, period] => Some(quota.checked_div(period)?.max(1)),
            _ => None,
        }
    })
}

fn limits(controller: &str, read: impl Fn(&Path) -> Option<u64>) -> Vec<(GroupId, u64)> {
    let membership = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    (folders(&membership, controller).iter())
        .filter_map(|group| {
            let limit = read(group)?;
            Some((super::files::identity(group)?, limit))
        })
        .collect()
}

/// The folders of this process's group and of its ancestors. In a container only the last may
/// exist, which is then the container's own group.
fn folders(membership: &str, controller: &str) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for line in membership.lines() {
        let [_, controllers, group] = Vec::from_iter(line.splitn(3, ':'))[..] else {
            continue;
        };
        let mount = match controllers {
            "" => PathBuf::from(MOUNT),
            _ if controllers.split(',').any(|name| name == controller) => {
                Path::new(MOUNT).join(controller)
            }
            _ => continue,
        };
        let ancestors = Path::new(group.trim_start_matches('/')).ancestors();
        folders.extend(ancestors.map(|group| mount.join(group)));
    }
    folders
}

/// The numbers in a file. `max` and `-1`, which stand for no limit, are left out.
fn numbers(group: &Path, file: &str) -> Vec<u64> {
    let text = std::fs::read_to_string(group.join(file)).unwrap_or_default();
    text.split_whitespace().flat_map(str::parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_controller_s_groups_are_found_in_both_versions() {
        let membership = "3:cpuset:/other\n2:cpu,cpuacct:/job/step\n0::/unit\n";
        let expected = ["cpu/job/step", "cpu/job", "cpu", "unit", ""];
        let expected = expected.map(|group| Path::new(MOUNT).join(group));
        assert_eq!(folders(membership, "cpu"), expected);
    }
}
