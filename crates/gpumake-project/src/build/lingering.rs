//! Removes the outputs of earlier builds that this plan does not make.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::path::Path;

use super::state::{Record, State};
use crate::layout::Layout;
use crate::output_folder;
use crate::plan::{BuildStep, Plan};

/// Leaves the state listing exactly the plan's outputs. They are listed before any is made, so
/// that a build that is interrupted leaves nothing that the next does not know of.
pub(super) fn remove(plan: &Plan, layout: &Layout, state: &mut State) -> io::Result<()> {
    let planned = || plan.steps.iter().flat_map(BuildStep::leaves);
    let is_planned: HashSet<&OsStr> = planned().map(Path::as_os_str).collect();
    let recorded = state.records.iter().flat_map(Record::outputs);
    let (kept, lingering): (Vec<_>, Vec<_>) =
        recorded.partition(|output| is_planned.contains(output));
    if lingering.is_empty() && kept.len() == planned().count() {
        return Ok(());
    }
    let folder = layout.folder();
    for output in lingering {
        remove_below(&folder, &layout.root().join(output))?;
    }
    state.list(plan.steps.iter().map(|step| step.leaves().collect()))
}

/// Removes a file or a folder below `folder`, and then the folders that this leaves empty.
fn remove_below(folder: &Path, path: &Path) -> io::Result<()> {
    if !path.starts_with(folder) {
        return Ok(());
    }
    output_folder::remove(path)?;
    let parents = path.ancestors().skip(1);
    // The first folder that still holds something ends this.
    let _ = parents
        .take_while(|parent| *parent != folder)
        .try_for_each(std::fs::remove_dir);
    Ok(())
}
