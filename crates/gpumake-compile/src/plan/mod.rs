//! A compile as steps, joined by the artifacts that they make and need.

mod artifact;
mod edges;
mod step;

pub(crate) use artifact::{Artifact, Values};
pub(crate) use edges::{check_edges, prerequisites};
pub(crate) use step::{Context, HeadersRead, Overwrite, OwnMessages, Plan, Step, StepResult};
