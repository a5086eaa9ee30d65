//! The one order in which work starts: in a graph, in this process, and between processes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The greater priority starts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Priority {
    /// Urgent work is quick, and goes ahead of every chain.
    pub(crate) is_urgent: bool,
    /// The longest chain of work that begins with this work.
    pub(crate) chain: Duration,
}

impl From<Duration> for Priority {
    fn from(chain: Duration) -> Self {
        Self {
            is_urgent: false,
            chain,
        }
    }
}
