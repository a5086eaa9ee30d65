//! The one worker that may have a device open, shared by measuring and compiling.

use std::io;
use std::sync::{Mutex, MutexGuard};

use gpumake_engine::Command;

use super::client::Worker;

/// Whoever holds its lock has the device alone.
pub(crate) struct WorkerSlot(Mutex<Occupant>);

pub(crate) struct Occupant {
    command: Command,
    worker: Option<Worker>,
    /// Whether the worker has the present problem's data and its reference outputs.
    pub(crate) has_workload: bool,
}

impl WorkerSlot {
    pub(crate) fn new(worker: Worker, command: &Command) -> Self {
        Self(Mutex::new(Occupant {
            command: command.clone(),
            worker: Some(worker),
            has_workload: false,
        }))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Occupant> {
        self.0.lock().expect("no holder of this lock panics")
    }
}

impl Occupant {
    /// Starts a worker if there is none. It dies with the calling thread, which must outlast its use.
    pub(crate) fn worker(&mut self) -> io::Result<&mut Worker> {
        match &mut self.worker {
            Some(worker) => Ok(worker),
            none => Ok(none.insert(Worker::start(&self.command)?)),
        }
    }

    /// Ends the worker, whose context is then gone before another is made.
    pub(crate) fn discard(&mut self) {
        self.worker = None;
        self.has_workload = false;
    }
}
