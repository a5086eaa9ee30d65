//! PTX as a call's source. Stages read a copy in the scratch folder, like any PTX that cicc makes.

use std::path::{Path, PathBuf};

use gpumake_engine::Action;

use super::arguments::Arguments;
use super::artifacts::Ptx;
use crate::plan::{Artifact, Step};
use crate::stages;

pub(super) fn copy_in(scratch: &Path, arguments: &Arguments) -> PathBuf {
    scratch.join(arguments.source().file_name().unwrap_or_default())
}

/// Makes the copy that the `first` stage reads.
pub(super) fn step<'a>(first: &Action, arguments: &Arguments) -> Option<Step<'a>> {
    let copy = Artifact::<Ptx>::at(copy_in(first.scratch.as_ref()?, arguments));
    let step = Step::new("copy the source", &first.as_stage(stages::DEPFILE)).writes([&copy]);
    Some(
        step.does(
            move |context, _| Ok(fs_err::copy(context.job.subject(), copy.path()).map(drop)?),
        ),
    )
}
