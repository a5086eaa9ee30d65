//! The kernels of a build: their resources, and a baseline to hold them to.

mod baseline;
mod comparison;
mod figure;
mod row;
mod selection;
mod survey;

pub use baseline::{Baseline, BaselineError, Record};
pub use comparison::{Change, Changed, Comparison};
pub use figure::{Figure, Tolerance, ToleranceError};
pub use row::{Launch, Row};
pub use selection::{Filter, Order};
pub use survey::Survey;
