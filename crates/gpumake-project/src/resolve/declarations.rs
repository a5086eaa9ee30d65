//! What one manifest's tables declare, before each `uses` is tied to a target.

use std::collections::HashMap;

use super::values::check_name;
use super::workspace::{Declared, DeclaredRun, NamedUse, Workspace, first_part};
use crate::files::Files;
use crate::manifest::{ForEach, Manifest, Mistake, Text};
use crate::scope::{Condition, Scope};
use crate::target::{Absence, Kind, LeftOut, Role, Settings};

/// What a manifest's tables have declared so far, by the names that it uses. The other files of
/// this folder add a method for each kind of table.
pub(super) struct Declarations<'a, 'w, 'm> {
    pub(super) workspace: &'a mut Workspace<'w, 'm>,
    pub(super) manifest: &'a Manifest,
    pub(super) files: Files<'a>,
    /// The dependency whose manifest this is, unless it is the project's own.
    pub(super) owner: Option<&'a str>,
    pub(super) targets: Vec<Declared>,
    pub(super) runs: Vec<DeclaredRun>,
    pub(super) left_out: Vec<LeftOut>,
    /// For each dependency that is missing, the reason.
    pub(super) missing: HashMap<String, String>,
    /// The workspace's name for each dependency with files.
    pub(super) shared: HashMap<String, String>,
    /// The dependencies that are looked for only if a target uses them.
    pub(super) deferred: Vec<&'a Text>,
}

/// The keys by which any table is named, repeated and left out.
pub(super) struct CommonKeys<'a> {
    pub(super) name: &'a Text,
    pub(super) for_each: &'a ForEach,
    pub(super) condition: Option<&'a Text>,
    pub(super) role: Option<Role>,
}

/// The [`CommonKeys`] of a table.
macro_rules! common_keys {
    ($table:expr, $role:expr) => {
        $crate::resolve::declarations::CommonKeys {
            name: &$table.name,
            for_each: &$table.for_each,
            condition: $table.condition.as_ref(),
            role: $role,
        }
    };
}
pub(super) use common_keys;

impl<'a, 'w, 'm> Declarations<'a, 'w, 'm> {
    pub(super) fn new(
        workspace: &'a mut Workspace<'w, 'm>,
        manifest: &'a Manifest,
        files: Files<'a>,
        owner: Option<&'a str>,
    ) -> Self {
        Self {
            workspace,
            manifest,
            files,
            owner,
            targets: Vec::new(),
            runs: Vec::new(),
            left_out: Vec::new(),
            missing: HashMap::new(),
            shared: HashMap::new(),
            deferred: Vec::new(),
        }
    }

    /// Declares all that another project can use.
    pub(super) fn buildables(&mut self, scope: &Scope<'_>) -> Result<(), Mistake> {
        self.embeds(scope)?;
        self.generators(scope)?;
        self.tunables(scope)?;
        self.libraries(scope)?;
        self.executables(scope)
    }

    /// Declares what the targets use without a declaration, and adds all to the workspace.
    pub(super) fn finish(mut self, scope: &Scope<'_>) -> Result<(), Mistake> {
        self.use_own_generators();
        self.deferred_dependencies(scope)?;
        self.built_in_dependencies()?;
        for mut target in std::mem::take(&mut self.targets) {
            target.name.value = self.full_name(&target.name);
            target.owner = target.owner.or(self.owner.map(str::to_owned));
            self.complete_names(&mut target.uses);
            self.complete_names(target.built_data.iter_mut().map(|(named, _)| named));
            (self.workspace.own).extend(self.owner.is_none().then(|| target.name.clone()));
            self.workspace.targets.push(target);
        }
        for mut run in std::mem::take(&mut self.runs) {
            run.program = run.program.map(|name| name.with(self.full_name(&name)));
            self.complete_names(&mut run.uses);
            self.workspace.runs.push(run);
        }
        for absent in std::mem::take(&mut self.left_out) {
            if absent.role != Some(Role::Task) {
                let reason = absent.absence.for_users(&self.full_name(&absent.name));
                self.missing.insert(absent.name.clone(), reason);
            }
            (self.workspace.left_out).extend(self.owner.is_none().then_some(absent));
        }
        for (name, reason) in std::mem::take(&mut self.missing) {
            let name = self.full_name(&name);
            self.workspace.missing.insert(name, reason);
        }
        Ok(())
    }

    /// The workspace's name for one of this manifest.
    pub(super) fn full_name(&self, name: &str) -> String {
        let first = first_part(name);
        match (self.shared.get(first), self.owner) {
            (Some(shared), _) => format!("{shared}{}", &name[first.len()..]),
            (None, Some(owner)) => format!("{owner}/{name}"),
            (None, None) => name.to_owned(),
        }
    }

    fn complete_names<'u>(&self, uses: impl IntoIterator<Item = &'u mut NamedUse>) {
        for name in uses.into_iter().flat_map(|named| &mut named.names) {
            name.value = self.full_name(name);
        }
    }

    /// Every entry of `uses` so far.
    pub(super) fn all_uses(&self) -> impl Iterator<Item = &NamedUse> {
        let of_targets = self.targets.iter().flat_map(|target| {
            let data = target.built_data.iter().map(|(named, _)| named);
            target.uses.iter().chain(data)
        });
        of_targets.chain(self.runs.iter().flat_map(|run| &run.uses))
    }

    /// Adds a target that is not installed, and returns it.
    pub(super) fn declare(
        &mut self,
        name: Text,
        kind: Kind,
        (settings, uses): (Settings, Vec<NamedUse>),
    ) -> &mut Declared {
        let index = self.targets.len();
        self.targets.push(Declared::new(name, kind, settings, uses));
        &mut self.targets[index]
    }

    /// The name and the scope of each repetition of a table whose condition holds. The others are
    /// recorded as left out, after `check` has looked for mistakes in them.
    pub(super) fn instances<'s>(
        &mut self,
        outer: &Scope<'s>,
        keys: &CommonKeys<'_>,
        check: impl Fn(&Scope<'_>) -> Result<(), Mistake>,
    ) -> Result<Vec<(Text, Scope<'s>)>, Mistake> {
        let mut instances = Vec::new();
        for scope in outer.repeat(keys.for_each)? {
            let name = scope.one(keys.name)?;
            scope.count_target(&name)?;
            check_name(&name, "target")?;
            let absence = match scope.condition(keys.condition)? {
                Condition::Holds => {
                    instances.push((name, scope));
                    continue;
                }
                Condition::Fails => {
                    let condition = keys.condition.map_or("", |condition| condition);
                    Absence::Disabled(format!("`{condition}` is false"))
                }
                Condition::Needs(dependencies) => {
                    let names = dependencies.iter();
                    let reasons = names.filter_map(|name| self.missing.get(name));
                    Absence::Unavailable(reasons.cloned().collect::<Vec<_>>().join(", and "))
                }
            };
            check(&scope)?;
            self.left_out.push(LeftOut {
                name: name.value,
                role: keys.role,
                absence,
            });
        }
        Ok(instances)
    }
}
