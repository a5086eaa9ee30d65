//! What a program found in the file system: the files that it read, and the paths that were absent.
//!
//! An [`Observer`] gathers [`Observations`] around a run. A result stays valid for as long as they
//! hold, whether it is stored in the cache or is an output listed in a
//! [`BuildState`](crate::BuildState).

mod copies;
mod links;
mod loader;
mod observations;
mod observer;
mod path;
mod search;
mod snapshot;
mod validation;

pub use links::Destination;
pub use observations::Observations;
pub use observer::Observer;
pub use path::{Observation, State};
pub use snapshot::Snapshot;
pub(crate) use validation::WORTH_RESTAMPING;
