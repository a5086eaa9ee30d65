//! Limits how many programs this process runs at once, by `-j` and by the tokens of a jobserver.
//! The waiter with the highest priority goes first.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};

use jobserver::{Acquired, Client, HelperThread};

use crate::priority::Priority;

/// The gates that may hold tokens.
static GATES: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

pub(super) struct Gate {
    limit: usize,
    jobserver: Option<Client>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: BTreeSet<(Reverse<Priority>, u64)>,
    arrivals: u64,
    running: usize,
    /// Every process may run one program without a token.
    tokens: Vec<Acquired>,
    requested: usize,
    /// The thread that blocks on the jobserver. Waiters cannot do so themselves, since the exit of
    /// one of our own programs must wake them too.
    token_reader: Option<HelperThread>,
    is_closed: bool,
}

impl State {
    fn tokens_wanted(&self) -> usize {
        (self.running + self.waiting.len()).saturating_sub(1)
    }

    fn return_spare_tokens(&mut self) {
        self.tokens.truncate(self.tokens_wanted());
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder of this lock panics")
    }

    fn receive(&self, token: Option<Acquired>) {
        let mut state = self.lock();
        state.requested -= 1;
        state.tokens.extend(token);
        state.return_spare_tokens();
        self.changed.notify_all();
    }

    /// Stops admitting programs, and returns every token.
    fn close(&self) {
        let token_reader = {
            let mut state = self.lock();
            state.is_closed = true;
            state.token_reader.take()
        };
        // The reader ends first, or it would take a returned token straight back.
        drop(token_reader);
        self.lock().tokens.clear();
    }
}

/// Returns the jobserver's tokens, which nothing else would do when a signal ends the process.
pub(crate) fn return_all_tokens() {
    let gates = gates();
    (gates.iter().filter_map(Weak::upgrade)).for_each(|gate| gate.close());
    std::mem::forget(gates);
}

fn gates() -> MutexGuard<'static, Vec<Weak<Shared>>> {
    GATES.lock().expect("no holder of this lock panics")
}

/// The right to run one program in this process, until this is dropped.
pub(super) struct Slot<'a>(&'a Gate);

impl Gate {
    pub(super) fn new(limit: NonZeroUsize, jobserver: Option<Client>) -> Self {
        let shared = Arc::<Shared>::default();
        let receiver = Arc::clone(&shared);
        let token_reader = (jobserver.clone())
            .map(|client| client.into_helper_thread(move |token| receiver.receive(token.ok())));
        // Without the thread no token can be had, which leaves the one program that needs none.
        let limit = match token_reader {
            Some(Err(_)) => 1,
            _ => limit.get(),
        };
        shared.lock().token_reader = token_reader.and_then(Result::ok);
        gates().push(Arc::downgrade(&shared));
        Self {
            limit,
            jobserver,
            shared,
        }
    }

    pub(super) fn enter(&self, priority: Priority) -> Slot<'_> {
        let mut state = self.shared.lock();
        state.arrivals += 1;
        let ticket = (Reverse(priority), state.arrivals);
        state.waiting.insert(ticket);
        if state.tokens.len() + state.requested < state.tokens_wanted().min(self.limit - 1)
            && let Some(reader) = &state.token_reader
        {
            reader.request_token();
            state.requested += 1;
        }
        let blocked = |state: &mut State| {
            let lacks_token = state.token_reader.is_some() && state.running > state.tokens.len();
            let is_full = state.is_closed || lacks_token || state.running >= self.limit;
            is_full || state.waiting.first() != Some(&ticket)
        };
        let waited = self.shared.changed.wait_while(state, blocked);
        let mut state = waited.expect("no holder of this lock panics");
        state.waiting.remove(&ticket);
        state.running += 1;
        self.shared.changed.notify_all();
        Slot(self)
    }

    /// A slot, if one is free now and nobody waits for it.
    pub(super) fn try_enter(&self) -> Option<Slot<'_>> {
        let mut state = self.shared.lock();
        if state.is_closed || !state.waiting.is_empty() || state.running >= self.limit {
            return None;
        }
        if let Some(jobserver) = &self.jobserver {
            state.tokens.push(jobserver.try_acquire().ok()??);
        }
        state.running += 1;
        Some(Slot(self))
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.shared.close();
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.0.shared.lock();
        state.running -= 1;
        state.return_spare_tokens();
        self.0.shared.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use std::time::Duration;

    use super::*;

    fn most_at_once(gate: &Gate) -> usize {
        let (inside, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        std::thread::scope(|scope| {
            for _ in 0..12 {
                scope.spawn(|| {
                    let _pass = gate.enter(Priority::default());
                    most.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
                    std::thread::sleep(Duration::from_millis(5));
                    inside.fetch_sub(1, SeqCst);
                });
            }
        });
        most.into_inner()
    }

    #[test]
    fn keeps_within_the_jobservers_tokens_and_returns_them() {
        for tokens in [0, 2] {
            let client = Client::new(tokens).unwrap();
            let gate = Gate::new(NonZeroUsize::new(8).unwrap(), Some(client.clone()));
            assert!(most_at_once(&gate) <= tokens + 1);
            drop(gate);
            assert_eq!(client.available().unwrap(), tokens);
        }
    }

    #[test]
    fn lets_the_longest_chain_in_first() {
        let gate = Gate::new(NonZeroUsize::MIN, None);
        let order = Mutex::new(Vec::new());
        std::thread::scope(|scope| {
            let first = gate.enter(Priority::default());
            for seconds in [2, 9, 5] {
                let (gate, order) = (&gate, &order);
                scope.spawn(move || {
                    let _pass = gate.enter(Duration::from_secs(seconds).into());
                    order.lock().unwrap().push(seconds);
                });
            }
            while gate.shared.lock().waiting.len() < 3 {
                std::thread::yield_now();
            }
            drop(first);
        });
        assert_eq!(order.into_inner().unwrap(), [9, 5, 2]);
    }
}
