//! The cores and the memory that a process has, and whom it has to share each with.

use std::num::NonZeroUsize;

use rustix::thread::{CpuSet, sched_getaffinity};
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::sys::control_groups::{self, GroupId};

/// The programs that one limit applies to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Scope {
    Machine,
    /// Those that may run on no core outside this set.
    Cores(Cores),
    /// Those in a control group, or below it.
    Group(GroupId),
}

impl Scope {
    pub(super) fn covers(&self, limits: &Limits) -> bool {
        match self {
            Self::Machine => true,
            Self::Cores(cores) => cores.includes(&limits.cores),
            Self::Group(_) => {
                (limits.cpu_quotas.iter().chain(&limits.memory)).any(|(scope, _)| scope == self)
            }
        }
    }
}

/// A set of cores, one bit each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Cores([u64; CpuSet::MAX_CPU / 64]);

impl Cores {
    pub(super) fn count(&self) -> u64 {
        self.0.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    pub(super) fn includes(&self, other: &Self) -> bool {
        (self.0.iter().zip(other.0)).all(|(own, other)| other & !own == 0)
    }

    fn of_this_process() -> Self {
        match sched_getaffinity(None) {
            Ok(set) => Self::from_iter((0..CpuSet::MAX_CPU).filter(|core| set.is_set(*core))),
            Err(_) => Self::from_iter(0..super::cores().get().min(CpuSet::MAX_CPU)),
        }
    }
}

impl FromIterator<usize> for Cores {
    fn from_iter<I: IntoIterator<Item = usize>>(cores: I) -> Self {
        let mut set = Self::default();
        for core in cores {
            set.0[core / 64] |= 1 << (core % 64);
        }
        set
    }
}

/// What one process may use. A figure that the user states takes the place of the measured ones,
/// which still say what scopes the process is in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Limits {
    /// `GPUMAKE_JOBS`, for the whole machine.
    pub(super) stated_jobs: Option<u64>,
    /// `GPUMAKE_MEMORY`, for the whole machine.
    pub(super) stated_memory: Option<u64>,
    /// `-j`, which may ask for more programs than there are cores.
    pub(super) least_jobs: u64,
    pub(super) cores: Cores,
    pub(super) cpu_quotas: Vec<(Scope, u64)>,
    /// What was free in each scope when the build began.
    pub(super) memory: Vec<(Scope, u64)>,
}

impl Limits {
    pub(super) fn current(config: &Config) -> Self {
        let count = |jobs: NonZeroUsize| jobs.get() as u64;
        let scoped = |(group, limit)| (Scope::Group(group), limit);
        let machine = (Scope::Machine, available_memory().unwrap_or(u64::MAX));
        let groups = control_groups::available_memory().into_iter().map(scoped);
        Self {
            stated_jobs: config.machine_jobs.map(count),
            stated_memory: config.machine_memory,
            least_jobs: config.jobs.map_or(1, count),
            cores: Cores::of_this_process(),
            cpu_quotas: Vec::from_iter(control_groups::cpu_quotas().into_iter().map(scoped)),
            memory: groups.chain([machine]).collect(),
        }
    }

    /// What is free now already lacks what earlier claims use, which must not count twice.
    pub(super) fn inherit_memory(&mut self, earlier: &Self) {
        for (scope, own) in &mut self.memory {
            if let Some((_, theirs)) = earlier.memory.iter().find(|(other, _)| other == scope) {
                *own = (*own).max(*theirs);
            }
        }
    }
}

/// The memory that the machine's programs can take without swapping.
fn available_memory() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    Some(system.available_memory())
}
