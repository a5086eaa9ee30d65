//! What a kernel's resources mean: how well it fills a GPU, and whether it spills.

mod multiprocessor;
mod occupancy;
mod spill_note;

pub use multiprocessor::Multiprocessor;
pub use occupancy::{Block, Limit, Occupancy};
pub use spill_note::SpillNote;
