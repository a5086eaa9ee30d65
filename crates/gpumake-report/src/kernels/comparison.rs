//! Compares a build's kernels with a baseline.

use std::collections::BTreeMap;

use gpumake_toolchain::binary::Architecture;
use serde::Serialize;

use super::{Baseline, BaselineError, Metric, Record, Tolerance};

/// How a build differs from a baseline.
#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    /// How many kernels are in both.
    pub compared: usize,
    /// Kernels with a metric that got worse by more than its tolerance.
    pub worse: Vec<Changed>,
    /// Other kernels with a metric that got better.
    pub better: Vec<Changed>,
    /// Kernels that the baseline lacks.
    pub added: Vec<Record>,
    /// Kernels that the build lacks.
    pub removed: Vec<Record>,
}

/// A kernel whose metrics changed.
#[derive(Debug, Serialize)]
pub struct Changed {
    /// The demangled name.
    pub name: String,
    /// The architecture.
    pub arch: Architecture,
    /// Its file, if another kernel has the same name.
    pub file: Option<String>,
    /// Each metric that changed.
    pub changes: Vec<Change>,
}

/// One metric, before and after.
#[derive(Debug, Serialize)]
pub struct Change {
    /// Which metric.
    pub figure: Metric,
    /// Its value in the baseline.
    pub before: f64,
    /// Its value now.
    pub after: f64,
    /// Whether it got worse by more than its tolerance.
    pub fails: bool,
}

impl Comparison {
    /// Pairs kernels by name and architecture. Where several share both, pairs them by file, then
    /// by equal metrics, and then in order.
    pub(super) fn new(
        before: Baseline,
        after: Baseline,
        tolerances: &[Tolerance],
    ) -> Result<Self, BaselineError> {
        let mut groups = BTreeMap::<_, [Vec<Record>; 2]>::new();
        for (side, baseline) in [before, after].into_iter().enumerate() {
            for record in baseline.kernels {
                let key = (record.name.clone(), record.arch);
                groups.entry(key).or_default()[side].push(record);
            }
        }
        let mut comparison = Self::default();
        for [old, new] in groups.into_values() {
            comparison.add_same_named(old, new, tolerances);
        }
        match comparison.compared {
            0 => Err(BaselineError::NothingInCommon),
            _ => Ok(comparison),
        }
    }

    fn add_same_named(
        &mut self,
        mut old: Vec<Record>,
        mut new: Vec<Record>,
        allowed: &[Tolerance],
    ) {
        let rules: [fn(&Record, &Record) -> bool; 3] = [
            |before, after| before.file == after.file,
            |before, after| before.figures == after.figures,
            |_, _| true,
        ];
        for is_same in rules {
            old.retain(|before| {
                let partner = new.iter().position(|after| is_same(before, after));
                if let Some(position) = partner {
                    self.add_pair(before, new.remove(position), allowed);
                }
                partner.is_none()
            });
        }
        self.removed.extend(old);
        self.added.extend(new);
    }

    fn add_pair(&mut self, old: &Record, new: Record, tolerances: &[Tolerance]) {
        let change = |(&figure, &before): (&Metric, &f64)| {
            let after = *new.figures.get(&figure).filter(|&&after| after != before)?;
            Some(Change {
                figure,
                before,
                after,
                fails: figure.loss(before, after) > figure.allowed_loss(before, tolerances),
            })
        };
        let changes: Vec<_> = old.figures.iter().filter_map(change).collect();
        let is_gain = |change: &Change| change.figure.loss(change.before, change.after) < 0.0;
        self.compared += 1;
        let list = if changes.iter().any(|change| change.fails) {
            &mut self.worse
        } else if changes.iter().any(is_gain) {
            &mut self.better
        } else {
            return;
        };
        list.push(Changed {
            name: new.name,
            arch: new.arch,
            file: new.file,
            changes,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::Launch;

    /// Kernels of one name, each a file and its registers.
    fn namesakes(kernels: &[(&str, f64)]) -> Baseline {
        let record = |&(file, registers): &(&str, f64)| Record {
            name: "helper()".into(),
            arch: "sm_90".parse().unwrap(),
            file: Some(file.into()),
            figures: [(Metric::Registers, registers)].into(),
        };
        Baseline {
            launch: Launch::default(),
            kernels: kernels.iter().map(record).collect(),
        }
    }

    fn worse_files(before: &[(&str, f64)], after: &[(&str, f64)]) -> Vec<String> {
        let comparison = Comparison::new(namesakes(before), namesakes(after), &[]).unwrap();
        comparison
            .worse
            .into_iter()
            .flat_map(|it| it.file)
            .collect()
    }

    #[test]
    fn namesakes_are_told_apart_by_file() {
        let before = [("a.o", 10.0), ("b.o", 40.0)];
        assert_eq!(
            worse_files(&before, &[("a.o", 40.0), ("b.o", 10.0)]),
            ["a.o"]
        );
    }

    #[test]
    fn a_namesake_in_a_renamed_file_is_still_checked() {
        let before = [("a.o", 10.0), ("b.o", 40.0)];
        assert!(worse_files(&before, &[("c.o", 40.0), ("d.o", 10.0)]).is_empty());
        assert_eq!(
            worse_files(&before, &[("c.o", 40.0), ("d.o", 11.0)]),
            ["d.o"]
        );
    }
}
