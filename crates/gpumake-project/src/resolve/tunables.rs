//! Declares the kernels to tune, and gives their parameters to the targets that compile them.

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::{Declarations, Declared, heading};
use crate::manifest::{Mistake, Text};
use crate::scope::Scope;
use crate::target::{Flags, Kind, Settings, Targets};
use crate::tuning::{self, Results, Tunable, Tune};

impl Declarations<'_> {
    pub(super) fn tunables(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        let mut tunables = IndexMap::<Text, Tunable>::new();
        for table in &self.manifest.tune {
            let check = |scope: &Scope<'_>| scope.check(&table.source);
            for (name, scope) in self.instances(outer, &heading!(table, None), check)? {
                let repeat = tuning::resolve(table, name.clone(), &scope, self.files)?;
                match tunables.entry(name) {
                    Entry::Occupied(earlier) => earlier.into_mut().absorb(repeat)?,
                    Entry::Vacant(vacant) => drop(vacant.insert(repeat)),
                }
            }
        }
        if !tunables.is_empty() {
            let results = Results::of_project(self.files.root).map_err(Mistake::unplaced)?;
            self.targets.extend(
                tunables
                    .into_values()
                    .map(|tunable| declare(tunable, &results)),
            );
        }
        Ok(())
    }
}

fn declare(tunable: Tunable, results: &Results) -> Declared {
    let (name, recipe) = (tunable.name.clone(), &tunable.recipe);
    let texts = |all: &[String]| all.iter().map(|text| name.with(text.clone())).collect();
    let settings = Settings {
        public_include: recipe.include.clone(),
        flags: Flags {
            defines: texts(&recipe.defines),
            cuda: texts(&recipe.flags),
            ..Flags::default()
        },
        ..Settings::default()
    };
    let headers = tunable.headers(results);
    Declared {
        name,
        kind: Kind::Tune(Box::new(Tune { tunable, headers })),
        settings,
        wishes: Vec::new(),
        installed: false,
    }
}

/// Where a target uses a CUDA kernel and compiles its source, has that compile start with the
/// parameters' header and take the flags that the kernel was tuned with.
pub(super) fn apply_parameters(mut targets: Targets) -> Targets {
    for index in 0..targets.all.len() {
        let (earlier, rest) = targets.all.split_at_mut(index);
        let user = &mut rest[0];
        for used in user.uses.iter().map(|used| &earlier[used.target.0]) {
            let tunable = match &used.kind {
                Kind::Tune(tune) if tune.is_cuda() => &tune.tunable,
                _ => continue,
            };
            let sources = user.settings.sources.iter_mut();
            for source in sources.filter(|source| *source.path == tunable.kernel.source) {
                let flags = &mut source.own.get_or_insert_default().flags.cuda;
                flags.push(
                    used.name
                        .with(format!("-include={}", tunable.parameters_header())),
                );
                flags.extend_from_slice(&used.settings.flags.cuda);
            }
        }
    }
    targets
}
