//! What a manifest says about tuning, and how results reach a build.
//!
//! A `[[tune]]` table resolves to a [`Tunable`], whose [`Problem`]s the tuner searches. The
//! [`Results`] that it writes come back here, to become the tunable's headers.

mod argument;
mod choice;
mod constants;
mod editing;
mod element;
mod formula;
mod header;
mod macros;
mod parameter;
mod parameter_list;
mod problem;
mod record;
mod resolve;
mod results;
mod space;
mod tunable;
mod type_size;
mod values;
mod walk;
mod word;

pub use argument::{Argument, Buffer, Contents, Tolerance};
pub use element::{Component, Element};
pub use parameter::Parameter;
pub use record::{Record, Timing};
pub(crate) use resolve::{not_through_hip, resolve};
pub use results::{RESULTS_FILE, Results, ResultsError};
pub use space::{Configuration, Space};
pub use tunable::{Kernel, Launch, Problem, Recipe, Tunable};
pub use values::{Size, Value, Values};
pub use walk::Walk;
