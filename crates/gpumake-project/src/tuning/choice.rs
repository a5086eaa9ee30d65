//! Chooses a configuration for each device, architecture and vendor that has results.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::{Configuration, Problem, RESULTS_FILE, Record, Results, Timing, Tunable};

/// The devices that a choice is for: a vendor, then perhaps an architecture, then perhaps a name.
pub(super) type Group<'a> = Vec<&'a str>;

/// The length of each kind of group.
const VENDOR: usize = 1;
const ARCHITECTURE: usize = 2;
const DEVICE: usize = 3;

/// The configuration for a group of devices at one size.
pub(super) struct Choice<'a> {
    pub(super) group: Group<'a>,
    pub(super) problem: &'a Problem,
    pub(super) configuration: Configuration,
}

impl Tunable {
    /// Every choice that the results support, the narrowest groups first. Results for sizes or
    /// configurations that the manifest no longer has are ignored.
    pub(super) fn choices<'a>(&'a self, results: &'a Results) -> Vec<Choice<'a>> {
        let mut choices = Vec::new();
        for depth in [DEVICE, ARCHITECTURE, VENDOR] {
            for (group, records) in self.groups(results, depth) {
                choices.extend(self.problems.iter().filter_map(|problem| {
                    Some(Choice {
                        configuration: best_for_all(problem, &records, |_| true)?,
                        group: group.clone(),
                        problem,
                    })
                }));
            }
        }
        choices
    }

    /// A warning for each device that has results, none of which the manifest still allows.
    pub(crate) fn stale_results(&self, results: &Results) -> Vec<String> {
        let is_usable = |records: &[&Record]| {
            let mut problems = self.problems.iter();
            problems.any(|problem| best_for_all(problem, records, |_| true).is_some())
        };
        let devices = self.groups(results, DEVICE).into_values();
        let warning = |records: Vec<&Record>| {
            let (name, device) = (&self.name, &records[0].device);
            format!(
                "the results of `{name}` on {device} no longer fit its sizes and parameters\n\
                 hint: run `gpumake tune {name}` there, or remove them from {RESULTS_FILE}"
            )
        };
        devices
            .filter(|records| !is_usable(records))
            .map(warning)
            .collect()
    }

    /// The configuration to compile for an architecture without results: the first of the sizes'
    /// defaults that every size allows.
    pub(super) fn compiled_default(&self) -> &Configuration {
        let mut defaults = self.problems.iter().map(|problem| &problem.default);
        let shared = defaults.find(|default| self.suits_every_size(default));
        shared.unwrap_or(&self.problems[0].default)
    }

    fn suits_every_size(&self, configuration: &Configuration) -> bool {
        let mut spaces = self.problems.iter().map(|problem| &problem.space);
        spaces.all(|space| space.allows(configuration) == Ok(true))
    }

    /// The configuration to compile for each `__CUDA_ARCH__` with results. One serves every size:
    /// the best at the largest size, of those that all sizes allow.
    pub(super) fn compiled(&self, results: &Results) -> BTreeMap<u32, Configuration> {
        let mut largest_first: Vec<_> = self.problems.iter().collect();
        largest_first.sort_by(|left, right| right.size.volume().total_cmp(&left.size.volume()));
        let suits_every_size = |configuration: &Configuration| self.suits_every_size(configuration);
        let choose = |(group, records): (Group<'_>, Vec<&Record>)| {
            let number: u16 = group[1].strip_prefix("sm_")?.parse().ok()?;
            let best = |problem: &&Problem| best_for_all(problem, &records, suits_every_size);
            Some((u32::from(number) * 10, largest_first.iter().find_map(best)?))
        };
        self.groups(results, ARCHITECTURE)
            .into_iter()
            .filter_map(choose)
            .collect()
    }

    fn groups<'a>(
        &'a self,
        results: &'a Results,
        depth: usize,
    ) -> BTreeMap<Group<'a>, Vec<&'a Record>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for record in results.of_kernel(&self.name) {
            let path = [&*record.vendor, &record.architecture, &record.device];
            groups
                .entry(path[..depth].to_vec())
                .or_default()
                .push(record);
        }
        groups
    }
}

/// The configuration whose speeds, each relative to that device's best, have the greatest sum.
///
/// A configuration that was not timed on a device counts there as being as fast as the default.
/// Otherwise the default, which every device has timed, would beat a winner that is known on one
/// device alone.
fn best_for_all(
    problem: &Problem,
    records: &[&Record],
    is_eligible: impl Fn(&Configuration) -> bool,
) -> Option<Configuration> {
    let records = records.iter().filter(|record| record.size == problem.size);
    let devices = Vec::from_iter(records.map(|record| speeds(problem, record)));
    let score = |configuration: &Configuration| -> f64 {
        let known = (devices.iter())
            .filter_map(|speeds| speeds.get(configuration).or(speeds.get(&problem.default)));
        known.sum()
    };
    let eligible = devices
        .iter()
        .flat_map(IndexMap::keys)
        .filter(|each| is_eligible(each));
    eligible
        .min_by(|left, right| score(right).total_cmp(&score(left)))
        .cloned()
}

/// The finalists that `problem` still has, each with its speed relative to the winner's.
fn speeds(problem: &Problem, record: &Record) -> IndexMap<Configuration, f64> {
    let speed = |timing: &Timing| {
        let configuration = problem.space.find(&timing.parameters)?;
        Some((configuration, record.fastest() / timing.microseconds))
    };
    record.finalists.iter().filter_map(speed).collect()
}
