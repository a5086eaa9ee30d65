//! Removes the outputs of earlier builds that this plan does not make.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::path::Path;

use gpumake_engine::BuildState;

use crate::layout::Layout;
use crate::output_folder;
use crate::plan::{BuildStep, Plan};

/// Removes the stale outputs, and saves the plan's outputs in the state. They are saved before any
/// is written, so that the next build also knows the outputs of an interrupted one.
pub(super) fn remove(plan: &Plan, layout: &Layout, state: &mut BuildState) -> io::Result<()> {
    let planned = || plan.steps.iter().flat_map(BuildStep::written_paths);
    let is_planned: HashSet<&OsStr> = planned().map(Path::as_os_str).collect();
    let (kept, stale): (Vec<_>, Vec<_>) = state
        .outputs()
        .partition(|output| is_planned.contains(output));
    if stale.is_empty() && kept.len() == planned().count() {
        return Ok(());
    }
    let folder = layout.folder();
    for output in stale {
        remove_below(&folder, &layout.root().join(output))?;
    }
    state.set_steps(plan.steps.iter().map(|step| step.written_paths().collect()))
}

/// Removes a file or a folder below `folder`, and then the folders that this leaves empty.
fn remove_below(folder: &Path, path: &Path) -> io::Result<()> {
    if !path.starts_with(folder) {
        return Ok(());
    }
    output_folder::remove(path)?;
    let parents = path.ancestors().skip(1);
    // This stops at the first folder that is not empty.
    let _ = parents
        .take_while(|parent| *parent != folder)
        .try_for_each(std::fs::remove_dir);
    Ok(())
}
