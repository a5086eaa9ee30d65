//! The resource use of a build's kernels, and its comparison with a baseline.

mod baseline;
mod comparison;
mod compute_unit;
mod foreign;
mod metric;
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
pub use compute_unit::ComputeUnit;
pub use metric::{Metric, Tolerance};
pub use multiprocessor::Multiprocessor;
pub use occupancy::{Block, Limit, Occupancy};
pub use query::Query;
pub use row::{AmdFigures, Launch, NvidiaFigures, Row, VendorFigures};
pub use selection::{Filter, Order};
pub use spill_note::SpillNote;
pub use survey::{Survey, Uncounted};
