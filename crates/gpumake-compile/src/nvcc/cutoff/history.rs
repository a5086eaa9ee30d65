//! What earlier runs of the optimiser say about a pass. It guides the attempt at a cut-off, and
//! decides no result.

use std::io;

use gpumake_engine::{Digest, Key, Reach};
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::pass::Pass;
use super::refusal::Refusal;
use super::support::CiccSupport;
use crate::cutoff_policy::CutoffPolicy;
use crate::nvcc::module_id::ModuleId;

/// A proof runs the front end once more, and makes two IRs that cost a little more than that each.
/// It pays where a full run takes this many times as long as its front end.
pub(super) const PROOF_PAYS_FROM: f32 = 3.5;

/// Renumbering lines takes a run of the front end, and pairing the lines of two sources.
const RENUMBERING_PAYS_FROM: f32 = 1.5;

/// From here on, a run of the front end is less than a tenth of the whole compile.
const FRONT_END_IS_CHEAP_FROM: f32 = 7.0;

/// What is stored with a result of the optimiser.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Evidence {
    /// The blob of the preprocessed source.
    pub(super) source: Digest,
    /// Its [`Layout::hash`].
    pub(super) code: Digest,
    /// The blob of the [outline](super::outline), whose hash is the C fingerprint.
    pub(super) outline: Digest,
    pub(super) module_id: ModuleId,
    pub(super) holds_module_id: bool,
    /// How many messages the run gave.
    pub(super) messages: usize,
    /// How many times as long as its front end the run took.
    pub(super) front_end_runs: f32,
}

impl Evidence {
    pub(super) fn blobs(&self) -> [Digest; 2] {
        [self.source, self.outline]
    }
}

/// What a run needs to have the key of an earlier run on the same source.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    /// `None` if cicc made its own module id.
    pub(super) given_id: Option<ModuleId>,
}

pub(super) struct History<'a>(pub(super) &'a Pass<'a>);

impl History<'_> {
    /// The result that the same code has had in any file, if it is worth reusing.
    pub(super) fn of_same_code(&self) -> io::Result<Option<Evidence>> {
        let earlier = self.0.cache().get(&self.same_code_key()?, Reach::Shared);
        let is_free = self.0.layout != Layout::Renumbered;
        Ok(earlier.filter(|it| is_free || self.pays(it, RENUMBERING_PAYS_FROM)))
    }

    /// The last result of a file with these names, in any checkout.
    pub(super) fn latest(&self) -> Option<Evidence> {
        self.0.cache().get(&self.recent_key(), Reach::Shared)
    }

    /// A recent result that is worth a proof and whose outline begins with `start`, with the length
    /// of that outline.
    pub(super) fn with_outline(&self, start: &[u8]) -> Option<(Evidence, usize)> {
        let cache = self.0.cache();
        cache.find(&self.recent_key(), Reach::Local, |earlier: Evidence| {
            let is_worthwhile = self.objection_to_proof(&earlier).is_none();
            let outline = is_worthwhile.then(|| cache.read(earlier.outline))??;
            outline
                .starts_with(start)
                .then_some((earlier, outline.len()))
        })
    }

    /// Whether the result of `earlier` can be given the module id `id`.
    pub(super) fn fits(&self, earlier: &Evidence, id: &ModuleId) -> bool {
        !earlier.holds_module_id || self.0.can_rename(&earlier.module_id, id)
    }

    /// Why other code should not be compared with that of `earlier`, if there is a reason.
    pub(super) fn objection_to_proof(&self, earlier: &Evidence) -> Option<Refusal> {
        if self.0.cutoff.support != CiccSupport::SyntaxOnlyAndIr {
            Some(Refusal::NoIr)
        } else {
            (!self.pays(earlier, PROOF_PAYS_FROM)).then_some(Refusal::DoesNotPay)
        }
    }

    /// Whether compiling kernel by kernel would save more than its runs of the front end cost.
    pub(super) fn is_worth_splitting(&self, latest: &Evidence) -> bool {
        self.pays(latest, PROOF_PAYS_FROM)
    }

    /// Whether the front end should go first: the last edit was cut off, and a wrong guess is cheap.
    pub(super) fn expects_cutoff(&self, latest: &Evidence) -> bool {
        latest.front_end_runs > FRONT_END_IS_CHEAP_FROM
            && self.0.cache().get(&self.outcome_key(), Reach::Local) == Some(true)
    }

    pub(super) fn remember_outcome(&self, is_cut_off: bool) {
        self.0.cache().set(&self.outcome_key(), &is_cut_off);
    }

    /// Notes that the pass's code has the result with this evidence.
    pub(super) fn remember(&self, evidence: &Evidence) -> io::Result<()> {
        for key in [self.same_code_key()?, self.recent_key()] {
            (self.0.cache()).add(&key, Reach::Shared, evidence, &evidence.blobs());
        }
        Ok(())
    }

    /// How the result of this very source was stored, if it was.
    pub(super) fn stored(&self) -> io::Result<Option<Stored>> {
        Ok(self.0.cache().get(&self.source_key()?, Reach::Local))
    }

    pub(super) fn remember_stored(&self, given_id: Option<ModuleId>) -> io::Result<()> {
        self.0
            .cache()
            .set(&self.source_key()?, &Stored { given_id });
        Ok(())
    }

    fn pays(&self, earlier: &Evidence, from: f32) -> bool {
        earlier.front_end_runs > from || self.0.cutoff.policy == CutoffPolicy::Always
    }

    fn same_code_key(&self) -> io::Result<Key> {
        Ok(self.0.flags_key("same code").file("code", self.0.code()?))
    }

    pub(super) fn recent_key(&self) -> Key {
        let source = self.0.context.job.subject().file_name().unwrap_or_default();
        (self.0.flags_key("recent").setting("source", source))
            .setting("output", &self.0.cutoff.output_name)
    }

    fn outcome_key(&self) -> Key {
        self.recent_key().setting("cut-off", "outcome")
    }

    fn source_key(&self) -> io::Result<Key> {
        Ok(self.0.full_run(None)?.key()?.setting("cut-off", "stored"))
    }
}
