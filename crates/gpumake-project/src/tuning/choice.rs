//! Chooses a configuration for each device, architecture and vendor that has results.

use std::collections::BTreeMap;

use super::{Configuration, Problem, Record, Results, Tunable};

/// The devices that a choice is for: a vendor, then perhaps an architecture, then perhaps a name.
pub(super) type Group<'a> = Vec<&'a str>;

/// The configuration for a group of devices at one size.
pub(super) struct Choice<'a> {
    pub(super) group: Group<'a>,
    pub(super) problem: &'a Problem,
    pub(super) configuration: Configuration,
}

impl Tunable {
    /// Every choice that the results support, the narrowest groups first. Results for sizes or
    /// configurations that the manifest no longer has are passed over.
    pub(super) fn choices<'a>(&'a self, results: &'a Results) -> Vec<Choice<'a>> {
        let mut choices = Vec::new();
        for depth in [3, 2, 1] {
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
        self.groups(results, 2)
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
fn best_for_all(
    problem: &Problem,
    records: &[&Record],
    is_eligible: impl Fn(&Configuration) -> bool,
) -> Option<Configuration> {
    let mut scores = indexmap::IndexMap::<Configuration, f64>::new();
    for record in records.iter().filter(|record| record.size == problem.size) {
        for timing in &record.best {
            if let Some(found) = problem.space.find(&timing.parameters).filter(&is_eligible) {
                *scores.entry(found).or_default() += record.fastest() / timing.microseconds;
            }
        }
    }
    let best = scores
        .into_iter()
        .min_by(|left, right| right.1.total_cmp(&left.1));
    best.map(|(configuration, _)| configuration)
}
