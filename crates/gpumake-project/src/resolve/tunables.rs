//! Declares the kernels to tune, and gives their parameters to the targets that compile them.

use std::path::Path;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::{Declarations, Declared, heading};
use crate::manifest::{Mistake, Text};
use crate::plan::Reach;
use crate::scope::Scope;
use crate::target::{Flags, Kind, Settings, Source, Target, TargetId, Targets};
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
            let results = Results::of_project(self.files.root).map_err(Mistake::unlocated)?;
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
            cuda: texts(&recipe.flags),
            ..Flags::default()
        },
        ..Settings::default()
    };
    let (headers, warnings) = (tunable.headers(results), tunable.lost_results(results));
    Declared {
        name,
        kind: Kind::Tune(Box::new(Tune {
            tunable,
            headers,
            warnings,
        })),
        settings,
        wishes: Vec::new(),
        installed: false,
    }
}

/// Where a target sees a CUDA kernel's headers and compiles its source, has that compile start with the
/// parameters' header and take the flags that the kernel was tuned with.
pub(super) fn apply_parameters(mut targets: Targets, root: &Path) -> Result<Targets, Mistake> {
    let is_tuned = |target: &Target| matches!(target.kind, Kind::Tune(_));
    if !targets.all.iter().any(is_tuned) {
        return Ok(targets);
    }
    for index in 0..targets.all.len() {
        let visible = Reach(&targets).visible(TargetId(index));
        let (earlier, rest) = targets.all.split_at_mut(index);
        let user = &mut rest[0];
        let used = visible.iter().map(|used| &earlier[used.0]);
        let kernels = Vec::from_iter(used.filter_map(|used| match &used.kind {
            Kind::Tune(tune) if tune.is_cuda() => Some((used, &tune.tunable)),
            _ => None,
        }));
        for source in &mut user.settings.sources {
            apply_to_source(source, &kernels, &user.name, root)?;
        }
    }
    Ok(targets)
}

/// Applies those of `kernels` that are in `source`.
fn apply_to_source(
    source: &mut Source,
    kernels: &[(&Target, &Tunable)],
    user: &Text,
    root: &Path,
) -> Result<(), Mistake> {
    let mut applied = Vec::new();
    for &(used, tunable) in kernels {
        if !is_same_file(root, &source.path, &tunable.kernel.source) {
            continue;
        }
        check_macros(tunable, &applied, user)?;
        applied.push(tunable);
        let header = format!("-include={}", tunable.parameters_header());
        let flags = &mut source.own.get_or_insert_default().flags.cuda;
        flags.push(used.name.with(header));
        flags.extend_from_slice(&used.settings.flags.cuda);
    }
    Ok(())
}

fn is_same_file(root: &Path, one: &Path, other: &Path) -> bool {
    let real = |path: &Path| root.join(path).canonicalize().ok();
    one == other
        || (one.file_name() == other.file_name()
            && real(one).is_some_and(|one| real(other) == Some(one)))
}

/// One compile has one value for each macro, while each kernel's header would report its own.
fn check_macros(kernel: &Tunable, applied: &[&Tunable], user: &Text) -> Result<(), Mistake> {
    for other in applied {
        if let Some(name) = kernel.contested_macro(other) {
            let (source, first, second) =
                (kernel.kernel.source.display(), &other.name, &kernel.name);
            return Err(user.mistake(format!(
                "`{user}` compiles {source} once, but `{first}` and `{second}` each set `{name}` for it\n\
                 hint: compile it in one target for each, or give the parameters different names"
            )));
        }
    }
    Ok(())
}
