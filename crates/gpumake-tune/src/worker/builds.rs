//! The compiles that are under way in a worker, each on a thread of its own.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use super::protocol::{Binary, Source};
use crate::device::Compile;

/// A compiler recurses deeply, and expects the stack of a main thread or more.
const STACK_BYTES: usize = 64 << 20;

/// The longest that a new source waits while the worker waits for a binary.
const WAIT: Duration = Duration::from_millis(20);

pub(super) struct Builds {
    sender: Sender<(usize, Binary)>,
    finished: Receiver<(usize, Binary)>,
}

impl Builds {
    pub(super) fn new() -> Self {
        let (sender, finished) = mpsc::channel();
        Self { sender, finished }
    }

    pub(super) fn start(
        &self,
        number: usize,
        source: Source,
        compile: Compile,
    ) -> std::io::Result<()> {
        let sender = self.sender.clone();
        let build = move || {
            let binary = compile(&source.text, &source.options);
            let _ = sender.send((number, binary.map_err(|error| error.to_string())));
        };
        thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(build)
            .map(drop)
    }

    pub(super) fn take_finished(&self) -> Vec<(usize, Binary)> {
        let first = self.finished.recv_timeout(WAIT).into_iter();
        first.chain(self.finished.try_iter()).collect()
    }
}
