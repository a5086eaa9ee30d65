//! Declares the kernels to tune, and gives their parameters to the targets that compile them.

use std::path::Path;

use gpumake_toolchain::Language;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::declarations::{Declarations, common_keys};
use crate::manifest::{Mistake, Text};
use crate::scope::Scope;
use crate::target::{FlagTable, Kind, Source, Target, TargetId, Targets, Tune};
use crate::tuning::{self, Results, Tunable};

impl Declarations<'_, '_, '_> {
    pub(super) fn tunables(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        let mut tunables = IndexMap::<Text, Tunable>::new();
        for table in &self.manifest.tune {
            let check = |scope: &Scope<'_>| scope.check(&table.source);
            for (name, scope) in self.instances(outer, &common_keys!(table, None), check)? {
                let repeat = tuning::resolve(table, name.clone(), &scope, self.files)?;
                match tunables.entry(name) {
                    Entry::Occupied(earlier) => earlier.into_mut().merge(repeat)?,
                    Entry::Vacant(vacant) => drop(vacant.insert(repeat)),
                }
            }
        }
        if !tunables.is_empty() {
            let results = Results::of_project(self.files.folder).map_err(Mistake::unlocated)?;
            for tunable in tunables.into_values() {
                self.declare_tunable(tunable, &results);
            }
        }
        Ok(())
    }

    fn declare_tunable(&mut self, tunable: Tunable, results: &Results) {
        let (name, recipe) = (tunable.name.clone(), tunable.recipe.clone());
        let flags = Vec::from_iter(recipe.flags.into_iter().map(|flag| name.with(flag)));
        let tune = Tune {
            headers: tunable.headers(results),
            warnings: tunable.stale_results(results),
            tunable,
        };
        let target = self.declare(name, Kind::Tune(Box::new(tune)), Default::default());
        target.settings.public_include = recipe.include;
        target.settings.flags.push(FlagTable {
            cuda: flags,
            ..FlagTable::default()
        });
    }
}

/// For each target that uses a tuned CUDA kernel and compiles its source, adds to that compile the
/// header with the parameters, and the flags that the kernel was tuned with.
pub(super) fn apply_parameters(mut targets: Targets, root: &Path) -> Result<Targets, Mistake> {
    let is_tuned = |target: &Target| matches!(target.kind, Kind::Tune(_));
    if !targets.all.iter().any(is_tuned) {
        return Ok(targets);
    }
    for index in 0..targets.all.len() {
        let visible = targets.visible_to(TargetId(index));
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
        let header = tunable.parameters_header();
        let included = used.name.with(format!("-include={header}"));
        let of_kernel = used.settings.flags.own(Language::Cuda).cloned();
        source.own.get_or_insert_default().flags.push(FlagTable {
            cuda: std::iter::once(included).chain(of_kernel).collect(),
            hip: ["-include".to_owned(), header]
                .map(|arg| used.name.with(arg))
                .into(),
            ..FlagTable::default()
        });
    }
    Ok(())
}

fn is_same_file(root: &Path, one: &Path, other: &Path) -> bool {
    let real = |path: &Path| root.join(path).canonicalize().ok();
    one == other
        || (one.file_name() == other.file_name()
            && real(one).is_some_and(|one| real(other) == Some(one)))
}

/// Two kernels in one source must agree on each macro, or one of their headers would report a value
/// that was not compiled.
fn check_macros(kernel: &Tunable, applied: &[&Tunable], user: &Text) -> Result<(), Mistake> {
    for other in applied {
        if let Some(name) = kernel.conflicting_macro(other) {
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
