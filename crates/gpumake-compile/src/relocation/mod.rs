//! Reuses a whole result in other folders, or under another name, without starting a program.
//!
//! A result is stored a second time, under a key in which the call's [`folders`] count only by their
//! positions. Another call may take it if all that was observed holds in its own folders, and if
//! none that has moved [shows](shown) in the result. The depfile is written anew.

mod call;
mod folders;
mod shown;
mod validator;

use std::cell::OnceCell;

use gpumake_engine::{Command, Job, Product};

pub(crate) use call::Relocatable;
pub(crate) use folders::Folders;
use validator::Relocation;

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
