//! Decides when a program may start.
//!
//! A program first gets a slot from this process's [`gate`], which enforces `-j` and the jobserver.
//! It then gets a reservation in the [`ledger`], which enforces the cores and the memory of all
//! processes that share the cache. A program with a reservation is running and waits for nothing,
//! so the two cannot deadlock.

mod admission;
mod gate;
mod ledger;
mod limits;

use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::OnceLock;

use admission::Claim;
pub(crate) use admission::Request;
pub(crate) use gate::return_all_tokens;
use gate::{Gate, Slot};
use ledger::Reservation;
use limits::Limits;

use crate::store::BUDGET;
use crate::sys::{machine, process};
use crate::{Cache, Config};

/// Permission to run one program, until this is dropped.
pub(crate) struct Share<'a> {
    _reservation: Option<Reservation>,
    _slot: Slot<'a>,
}

pub(crate) struct Budget {
    config: Config,
    jobserver: Option<jobserver::Client>,
    /// The gate and the limits are set up on first use, since a cache hit needs neither.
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
        (self.config.jobs.or(self.config.machine_jobs)).unwrap_or_else(limits::core_count)
    }

    pub(crate) fn acquire(&self, request: Request, cache: &Cache) -> Share<'_> {
        let slot = self.gate().enter(request.priority);
        let join_ledger = || Reservation::wait_for(&ledger_folder(cache)?, &self.claim(request));
        Share {
            _reservation: (!self.config.nested)
                .then(|| cache.tolerate(join_ledger()))
                .flatten(),
            _slot: slot,
        }
    }

    /// A core that no program is waiting for. It never waits.
    pub(crate) fn acquire_idle_core(&self, cache: &Cache) -> Option<Share<'_>> {
        let slot = self.gate().try_enter().filter(|_| !self.config.nested)?;
        let claim = self.claim(Request::default());
        let reservation = ledger_folder(cache).and_then(|at| Reservation::if_free(&at, claim));
        Some(Share {
            _reservation: Some(cache.tolerate(reservation)??),
            _slot: slot,
        })
    }

    fn gate(&self) -> &Gate {
        (self.gate).get_or_init(|| Gate::new(self.parallelism(), self.jobserver.clone()))
    }

    fn claim(&self, request: Request) -> Claim {
        let limits = self.limits.get_or_init(|| Limits::current(&self.config));
        Claim::new(request, limits.clone())
    }
}

fn ledger_folder(cache: &Cache) -> io::Result<PathBuf> {
    let name = format!("{BUDGET}/{}-v{}", machine::boot_id()?, ledger::VERSION);
    cache.store.folder(name)
}
