//! Decides whether a search's result takes the place of the one in the results file.
//!
//! That one is committed, and builds depend on it. It stays as it is, times and all, unless its
//! winner has stopped working or has lost a [`Duel`].

use std::path::Path;

use gpumake_project::tuning::{Record, Results, Timing};

use crate::duel::{self, Duel};
use crate::summary::{Microseconds, RecordAction, RecordChange};
use crate::{Error, Trial};

/// The user is told if the recorded winner is now this many times slower than its record.
const NOTABLE_SLOWDOWN: f64 = 1.25;

/// A finished search, and the record that was there when it began.
pub(crate) struct Contest<'a> {
    pub(crate) old: Option<&'a Record>,
    /// It has a finalist.
    pub(crate) new: Record,
    pub(crate) trials: &'a [Trial],
    pub(crate) duel: Option<Duel>,
    pub(crate) is_forced: bool,
}

impl Contest<'_> {
    /// Brings the results of the project in `root` up to date.
    pub(crate) fn save(&self, root: &Path) -> Result<RecordChange, Error> {
        let (action, reason) = self.decide();
        let wanted = match self.old.filter(|_| action == RecordAction::Kept) {
            Some(old) => self.without_failures(old),
            None => self.new.clone(),
        };
        if self.old == Some(&wanted) {
            return Ok(self.change(action, reason, &wanted));
        }
        Ok(Results::update(root, |results| {
            match results.counterpart(&wanted) {
                Some(other) if Some(other) != self.old && !self.is_forced => {
                    let reason = "it was written while this search ran".to_owned();
                    self.change(RecordAction::Kept, reason, other)
                }
                _ => {
                    results.insert(wanted.clone());
                    self.change(action, reason, &wanted)
                }
            }
        })?)
    }

    fn decide(&self) -> (RecordAction, String) {
        use RecordAction::{Added, Kept, Replaced};
        let Some(incumbent) = self.old.and_then(Record::winner) else {
            return (Added, "there was no result for this device and size".into());
        };
        let old = &incumbent.parameters;
        let status = self.trial_of(incumbent).map(|trial| trial.result.status);
        match (status, &self.duel) {
            _ if self.is_forced => (Replaced, format!("--force was given; it had {old}")),
            (None, _) => (Replaced, format!("the manifest no longer allows {old}")),
            (Some(status), _) if !status.is_correct() => {
                (Replaced, format!("this time {old} {status}"))
            }
            (_, None) => (Kept, format!("{old} is still the fastest")),
            (_, Some(duel)) => {
                let (speed_up, wins, rounds) = (duel.speed_up(), duel.wins(), duel::ROUNDS);
                let figures =
                    format!("{speed_up:.3} times as fast, and ahead in {wins} of {rounds} rounds");
                if duel.is_convincing() {
                    (Replaced, format!("the new winner beats {old}: {figures}"))
                } else {
                    (
                        Kept,
                        format!("the new winner is not convincingly faster than {old}: {figures}"),
                    )
                }
            }
        }
    }

    /// A build can choose a runner-up for a group of devices, so one that has failed must go.
    fn without_failures(&self, old: &Record) -> Record {
        let mut record = old.clone();
        (record.finalists).retain(|timing| {
            self.trial_of(timing)
                .is_none_or(|trial| trial.result.status.is_correct())
        });
        record
    }

    fn trial_of(&self, timing: &Timing) -> Option<&Trial> {
        self.trials
            .iter()
            .find(|trial| trial.parameters == timing.parameters)
    }

    fn change(&self, action: RecordAction, reason: String, saved: &Record) -> RecordChange {
        let warnings = [
            self.slowdown(),
            self.failed_runners_up()
                .filter(|_| action == RecordAction::Kept),
        ];
        RecordChange {
            action,
            reason,
            parameters: saved
                .winner()
                .map(|timing| timing.parameters.clone())
                .unwrap_or_default(),
            warnings: warnings.into_iter().flatten().collect(),
        }
    }

    fn slowdown(&self) -> Option<String> {
        let recorded = self.old?.winner()?;
        let now =
            (self.new.finalists.iter()).find(|timing| timing.parameters == recorded.parameters)?;
        (now.microseconds > NOTABLE_SLOWDOWN * recorded.microseconds).then(|| {
            let [now, then] = [now, recorded].map(|timing| Microseconds(timing.microseconds));
            format!("the recorded winner took {now}, and its record says {then}: the device is busy, or the kernel has changed")
        })
    }

    fn failed_runners_up(&self) -> Option<String> {
        let trials = self
            .old?
            .finalists
            .iter()
            .filter_map(|timing| self.trial_of(timing));
        let failed = trials.filter(|trial| !trial.result.status.is_correct());
        let failed = Vec::from_iter(
            failed.map(|trial| format!("{} {}", trial.parameters, trial.result.status)),
        );
        (!failed.is_empty()).then(|| {
            format!(
                "runners-up that fail are taken off the record: {}",
                failed.join("; ")
            )
        })
    }
}
