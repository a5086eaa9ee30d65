//! Compiles OpenCL for a GPU in the worker that measures it.
//!
//! OpenCL compiles only within a context. A second context on a GPU takes memory and time slices
//! from the kernel that is being timed, and a GPU in exclusive mode refuses it. So one thread sends
//! every source to the measuring worker, and holds that worker while any of them compiles.

use std::collections::BTreeMap;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Instant;

use super::protocol::{Binary, COMPILE_DEADLINE, Request, Source};
use super::slot::{Occupant, WorkerSlot};
use crate::device::Selector;

/// A handle on that thread, which ends with the last handle.
#[derive(Clone)]
pub(crate) struct ContextCompiler(Sender<Order>);

struct Order {
    source: Source,
    answer: Sender<Binary>,
}

/// The orders that the worker is compiling, by number, each with the time that it was sent.
type Unfinished = BTreeMap<usize, (Order, Instant)>;

impl ContextCompiler {
    pub(crate) fn start(device: Selector, slot: &Arc<WorkerSlot>) -> io::Result<Self> {
        let ((sender, orders), slot) = (mpsc::channel(), Arc::downgrade(slot));
        thread::Builder::new().spawn(move || serve(device, &slot, &orders))?;
        Ok(Self(sender))
    }

    /// Compiles side by side with the calls of other threads.
    pub(crate) fn compile(&self, source: Source) -> Binary {
        let (answer, answered) = mpsc::channel();
        let _ = self.0.send(Order { source, answer });
        answered.recv().expect("every order is answered")
    }
}

fn serve(device: Selector, slot: &Weak<WorkerSlot>, orders: &Receiver<Order>) {
    while let Ok(first) = orders.recv()
        && let Some(slot) = slot.upgrade()
    {
        let occupant = &mut *slot.lock();
        let mut first = Some(first);
        let next = || first.take().or_else(|| orders.try_recv().ok());
        // Any of the sources may have crashed the compiler, or a kernel may have corrupted the
        // process. Only one that also fails alone in a new worker is blamed.
        for (suspect, _) in run(device, occupant, next) {
            let mut alone = Some(suspect);
            for (order, reason) in run(device, occupant, || alone.take()) {
                let _ = order.answer.send(Err(reason));
            }
        }
    }
}

/// Answers the orders that `next` gives. If the worker fails, returns those that it had not
/// finished, each with the reason.
fn run(
    device: Selector,
    occupant: &mut Occupant,
    next: impl FnMut() -> Option<Order>,
) -> Vec<(Order, String)> {
    let mut unfinished = Unfinished::new();
    let Err(reason) = exchange(device, occupant, next, &mut unfinished) else {
        return Vec::new();
    };
    occupant.discard();
    let orders = unfinished.into_values();
    orders.map(|(order, _)| (order, reason.clone())).collect()
}

fn exchange(
    device: Selector,
    occupant: &mut Occupant,
    mut next: impl FnMut() -> Option<Order>,
    unfinished: &mut Unfinished,
) -> Result<(), String> {
    let mut count = 0;
    loop {
        let mut sources = Vec::new();
        while let Some(order) = next() {
            count += 1;
            sources.push((count, order.source.clone()));
            unfinished.insert(count, (order, Instant::now()));
        }
        let Some((_, oldest)) = unfinished.values().next() else {
            return Ok(());
        };
        if oldest.elapsed() > COMPILE_DEADLINE {
            return Err(format!(
                "the compiler gave no answer in {} s",
                COMPILE_DEADLINE.as_secs()
            ));
        }
        let worker = occupant.worker().map_err(|error| error.to_string())?;
        let reply = worker.ask(&Request::Compile(device, sources), COMPILE_DEADLINE);
        for (number, binary) in reply.map_err(|failure| failure.message)?.binaries {
            if let Some((order, _)) = unfinished.remove(&number) {
                let _ = order.answer.send(binary);
            }
        }
    }
}
