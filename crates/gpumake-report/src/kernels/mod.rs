//! The kernels of a build: their resources, and a baseline to hold them to.

mod baseline;
mod comparison;
mod figure;
mod machine_name;
mod multiprocessor;
mod occupancy;
mod query;
mod row;
mod selection;
mod spill_note;
mod survey;

use baseline::Baseline;
pub use baseline::{BaselineError, Record};
pub use comparison::{Change, Changed, Comparison};
pub use figure::{Figure, Tolerance, ToleranceError};
pub use multiprocessor::Multiprocessor;
pub use occupancy::{Block, Limit, Occupancy};
pub use query::Query;
pub use row::{Launch, Row};
pub use selection::{Filter, Order};
pub use spill_note::SpillNote;
pub use survey::Survey;
