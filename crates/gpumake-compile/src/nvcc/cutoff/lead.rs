//! The first step of a pass: it finds an earlier result that may fit, or else compiles. It starts
//! before the module id is known, with the likeliest one.

use gpumake_engine::Result;

use super::by_kernel::ByKernel;
use super::history::{Evidence, History};
use super::pass::{Pass, Run};
use super::watch::{self, Watched};
use crate::cutoff_policy::CutoffPolicy;

pub(super) enum Lead {
    /// The pass is compiled or restored, if its module id will do.
    Compiled { run: Run, made_its_id: bool },
    /// An earlier result is likely to fit.
    Likely(Evidence),
    /// An earlier result may fit, and the front end should run first to find out.
    Unknown(Evidence),
}

/// `None` if it is best to wait for the module id.
pub(super) fn find(pass: &Pass<'_>) -> Result<Option<Lead>> {
    let (history, job, module_ids) = (History(pass), pass.context.job, &pass.cutoff.module_ids);
    let is_on = pass.cutoff.policy != CutoffPolicy::Off;
    let (stored, latest) = (history.stored()?, history.latest());
    if ByKernel::new(pass).is_some_and(|it| it.is_ready()) {
        return Ok(latest.map(Lead::Unknown));
    }
    if is_on && stored.is_none() {
        if let Some(earlier) = history.of_same_code()? {
            return Ok(Some(Lead::Likely(earlier)));
        }
        let is_always = pass.cutoff.policy == CutoffPolicy::Always;
        let worthwhile = (latest.clone()).filter(|it| history.objection_to_proof(it).is_none());
        let is_expected = (worthwhile.as_ref()).is_some_and(|it| history.expects_cutoff(it));
        if is_always || is_expected || job.would_send(&pass.action) {
            return Ok(worthwhile.map(Lead::Unknown));
        }
    }
    let id = match (stored, &latest) {
        (Some(stored), _) => stored.given_id,
        (None, Some(earlier)) => match module_ids.expected(pass.context, &earlier.module_id) {
            None => return Ok(None),
            id => id,
        },
        (None, None) => None,
    };
    // An id that cicc makes may hold its process id, which a second run cannot repeat.
    if job.would_send(&pass.action) || (id.is_none() && job.engine().config().verify) {
        return Ok(None);
    }
    let may_match = is_on && latest.is_some_and(|it| history.objection_to_proof(&it).is_none());
    let run = match watch::run(pass, &pass.full_run(id.as_ref())?, may_match)? {
        Watched::Finished(output) => pass.finished(output)?,
        Watched::Matches {
            earlier,
            is_nearly_whole: true,
        } => return Ok(Some(Lead::Likely(earlier))),
        Watched::Matches { earlier, .. } => return Ok(Some(Lead::Unknown(earlier))),
        Watched::Useless => return Ok(None),
    };
    let made_its_id = id.is_none();
    if run.output.status.success() {
        history.remember_stored(id)?;
    }
    Ok(Some(Lead::Compiled { run, made_its_id }))
}
