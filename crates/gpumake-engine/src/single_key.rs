//! The key of a [`Validator`](crate::Validator) that has only one.

use crate::{Key, Reach};

/// A key under which results are looked for once, on any machine, and then stored.
pub struct SingleKey {
    key: Key,
    is_looked_up: bool,
}

impl SingleKey {
    /// A key that has not been looked up yet.
    pub fn new(key: Key) -> Self {
        Self {
            key,
            is_looked_up: false,
        }
    }

    /// The answer to [`Validator::next_key`](crate::Validator::next_key).
    pub fn next_look_up(&mut self) -> Option<(Key, Reach)> {
        let is_first = !std::mem::replace(&mut self.is_looked_up, true);
        is_first.then(|| (self.key(), Reach::Shared))
    }

    /// Where a new result is stored.
    pub fn key(&self) -> Key {
        self.key.clone()
    }
}
