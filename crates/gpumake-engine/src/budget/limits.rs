//! The limits on the cores and the memory of a process, and the programs that each limit covers.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::Config;
use crate::sys::machine::{self, GroupId};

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

/// The numbers of some cores, in ascending order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Cores(pub(super) Vec<usize>);

impl Cores {
    pub(super) fn count(&self) -> u64 {
        self.0.len() as u64
    }

    pub(super) fn includes(&self, other: &Self) -> bool {
        self == other || (other.0.iter()).all(|core| self.0.binary_search(core).is_ok())
    }
}

/// What one process may use. A configured limit overrides the measured ones, which then only
/// say which scopes the process is in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Limits {
    /// `GPUMAKE_JOBS`, for the whole machine.
    pub(super) configured_jobs: Option<u64>,
    /// `GPUMAKE_MEMORY`, for the whole machine.
    pub(super) configured_memory: Option<u64>,
    /// `-j`, which may ask for more programs than there are cores.
    pub(super) requested_jobs: u64,
    pub(super) cores: Cores,
    pub(super) cpu_quotas: Vec<(Scope, u64)>,
    /// What was free in each scope when the build began.
    pub(super) memory: Vec<(Scope, u64)>,
}

impl Limits {
    pub(super) fn current(config: &Config) -> Self {
        let count = |jobs: NonZeroUsize| jobs.get() as u64;
        let scoped = |(group, limit)| (Scope::Group(group), limit);
        let all_cores = || (0..core_count().get()).collect();
        let whole = available_memory().unwrap_or(u64::MAX);
        let groups = machine::available_memory_by_group().into_iter().map(scoped);
        Self {
            configured_jobs: config.machine_jobs.map(count),
            configured_memory: config.machine_memory,
            requested_jobs: config.jobs.map_or(1, count),
            cores: Cores(machine::allowed_cores().unwrap_or_else(all_cores)),
            cpu_quotas: Vec::from_iter(machine::cpu_quotas_by_group().into_iter().map(scoped)),
            memory: groups.chain([(Scope::Machine, whole)]).collect(),
        }
    }

    /// Takes over the larger memory figures of an earlier claim. The memory that is free now already
    /// excludes what the running programs use, and their claims would subtract it a second time.
    pub(super) fn inherit_memory(&mut self, earlier: &Self) {
        for (scope, own) in &mut self.memory {
            if let Some((_, theirs)) = earlier.memory.iter().find(|(other, _)| other == scope) {
                *own = (*own).max(*theirs);
            }
        }
    }
}

pub(super) fn core_count() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// The bytes that the machine's programs can still take without swapping.
fn available_memory() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    Some(system.available_memory())
}
