//! Decides when a program may start.
//!
//! It first passes this process's [`gate`], which stands for `-j` and the jobserver, and then the
//! [`ledger`] of all processes that share the cache. Whoever holds a place in the ledger is
//! running and waits for nothing, so the two cannot deadlock.

mod gate;
mod ledger;

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::time::Duration;

use gate::{Gate, Pass};
use ledger::{Claim, Limits, MemoryLimit, Place};

use crate::unix::{files, process};
use crate::{Cache, Config};

/// What a program needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub(crate) memory: u64,
    /// The longest chain of work that it begins.
    pub(crate) priority: Duration,
    /// Nothing else may run beside it.
    pub(crate) alone: bool,
}

/// Permission to run one program, until this is dropped.
pub(crate) struct Share<'a> {
    _place: Option<Place>,
    _pass: Pass<'a>,
}

pub(crate) struct Budget {
    config: Config,
    jobserver: Option<jobserver::Client>,
    /// Made on first use, since a hit needs neither.
    gate: OnceLock<Gate>,
    limits: OnceLock<Limits>,
}

impl Budget {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            config: config.clone(),
            jobserver: process::inherited_jobserver(),
            gate: OnceLock::new(),
            limits: OnceLock::new(),
        }
    }

    pub(crate) fn parallelism(&self) -> NonZeroUsize {
        (self.config.jobs.or(self.config.machine_jobs)).unwrap_or_else(cores)
    }

    pub(crate) fn acquire(&self, request: Request, cache: &Cache) -> Share<'_> {
        let gate =
            (self.gate).get_or_init(|| Gate::new(self.parallelism(), self.jobserver.clone()));
        let pass = gate.enter(request.priority);
        let join_ledger = || {
            let machine = cache
                .store
                .folder(format!("budget/{}", files::machine_name()?))?;
            Place::wait_for(&machine, Claim::new(request, *self.limits()))
        };
        Share {
            _place: (!self.config.nested)
                .then(|| cache.tolerate(join_ledger()))
                .flatten(),
            _pass: pass,
        }
    }

    fn limits(&self) -> &Limits {
        self.limits.get_or_init(|| Limits {
            jobs: (self.config.machine_jobs)
                .unwrap_or_else(|| self.parallelism().max(cores()))
                .get(),
            memory: match self.config.machine_memory {
                Some(bytes) => MemoryLimit::Stated(bytes),
                None => MemoryLimit::Available(available_memory().unwrap_or(u64::MAX)),
            },
        })
    }
}

fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// The memory that programs can take without swapping or passing a control group's limit.
fn available_memory() -> Option<u64> {
    use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let this = sysinfo::Pid::from_u32(std::process::id());
    let only_this = ProcessesToUpdate::Some(&[this]);
    system.refresh_processes_specifics(only_this, false, ProcessRefreshKind::nothing());
    let groups = [
        system.cgroup_limits(),
        system
            .process(this)
            .and_then(sysinfo::Process::cgroup_limits),
    ];
    (groups.into_iter().flatten())
        .map(|group| group.total_memory.saturating_sub(group.rss))
        .chain([system.available_memory()])
        .min()
}
