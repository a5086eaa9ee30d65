//! Puts the module id of a build's [family](super::sharing) in the place of the one that nvcc makes.

use gpumake_engine::{Action, Digest, Error, Job, Output, Result};

use super::module_id::ModuleId;
use super::step::{FOR_DEVICE_LINK, MAKES_MODULE_ID, MODULE_ID};
use super::words::Words;
use super::workspace::Workspace;

/// Runs an action that may make the module id, and leaves it with its family's.
pub(super) fn run(workspace: &Workspace<'_>, action: Action) -> Result<Output> {
    let (job, sharing) = (workspace.job, &workspace.sharing);
    let Some(id_file) = action
        .command
        .path(MODULE_ID)
        .filter(|_| action.command.has(MAKES_MODULE_ID))
    else {
        return job.run(&action);
    };
    let product = job.run_with(&action, || {
        let output = job.execute(&action)?;
        if !output.status.success() {
            return Ok(output.into());
        }
        let own = ModuleId::read(&id_file)?;
        let Some(kept) = sharing.adopt(&own, job.engine().cache()) else {
            return Ok(output.into());
        };
        kept.write(&id_file)?;
        if action.outputs == [id_file.clone()] {
            return Ok(output.into());
        }
        Ok(change_id(job, &action, output, &own, &kept)?.into())
    })?;
    Ok(product.output)
}

/// Gives the host code that `cudafe` has just written with `own` as it would be with `kept`.
fn change_id(
    job: &Job<'_>,
    cudafe: &Action,
    messages: Output,
    own: &ModuleId,
    kept: &ModuleId,
) -> Result<Output> {
    let code = &cudafe.outputs[0];
    let again = Action {
        command: cudafe.command.clone().without(MAKES_MODULE_ID, 1),
        ..cudafe.clone()
    };
    // For a device link, it also spells names as arrays of numbers.
    let has_arrays = (FOR_DEVICE_LINK.iter()).any(|option| cudafe.command.has(option));
    if has_arrays || !kept.substitute(own, code)? {
        return job.execute(&again);
    }
    if job.engine().config().verify {
        let substituted = Digest::of_file(code)?;
        if job.execute(&again)? != messages || Digest::of_file(code)? != substituted {
            let output = code.clone();
            return Err(Error::Mismatch { output });
        }
    }
    Ok(messages)
}
