//! One build, picked out of the journal: why it ran what it ran, and when.

mod caller;
mod explanation;
mod jobs;
mod selection;
mod stages;
#[cfg(test)]
mod testing;
mod timeline;
mod trace;

pub use caller::calling_build;
pub use explanation::{CauseGroup, ExplainedJob, Explanation, StageRun};
pub use jobs::{Build, Summary};
pub(crate) use jobs::{seconds, work_of};
pub use selection::NoBuild;
pub use stages::{STAGES, stage_meaning};
pub(crate) use timeline::Timeline;
pub use trace::chrome_trace;
