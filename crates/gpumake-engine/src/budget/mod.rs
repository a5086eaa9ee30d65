//! Decides when a program may start.
//!
//! It first passes this process's [`gate`], which stands for `-j` and the jobserver, and then the
//! [`ledger`] of all processes that share the cache. Whoever holds a place in the ledger is
//! running and waits for nothing, so the two cannot deadlock.

mod admission;
mod gate;
mod ledger;
mod limits;

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::time::Duration;

use admission::Claim;
pub(crate) use gate::return_all_tokens;
use gate::{Gate, Pass};
use ledger::Place;
use limits::Limits;

use crate::store::BUDGET;
use crate::sys::{files, process};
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
                .folder(format!("{BUDGET}/{}", files::machine_name()?))?;
            let limits = self.limits.get_or_init(|| Limits::current(&self.config));
            Place::wait_for(&machine, &Claim::new(request, limits.clone()))
        };
        Share {
            _place: (!self.config.nested)
                .then(|| cache.tolerate(join_ledger()))
                .flatten(),
            _pass: pass,
        }
    }
}

fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}
