//! Looks for a call's result among those of other folders, before its plan runs.

use std::cell::OnceCell;

use gpumake_engine::{Command, Job, Product};

use super::validator::Relocation;
use crate::driver::Driver;
use crate::pass_through::Stop;
use crate::{runner, scratch};

/// Stages the outputs of a call, from another's result or by running its plan.
pub(crate) fn run(job: &Job<'_>, driver: &dyn Driver, command: &Command) -> Result<Product, Stop> {
    let trace = OnceCell::new();
    let run_plan = || {
        let (product, traced) = runner::run(job, driver, &command.directory)?;
        trace.get_or_init(|| traced);
        Ok(product)
    };
    let Some(call) = driver.relocatable(job)? else {
        return run_plan();
    };
    job.build_from(
        &mut Relocation::new(job, driver, call, &trace),
        scratch::staging(command, &driver.outputs())?,
        run_plan,
    )
}
