//! What the manifest's tables declare, before each `uses` is tied to a target.

use std::collections::{HashMap, HashSet};

use super::values::check_name;
use crate::files::Files;
use crate::layout::Layout;
use crate::manifest::{ForEach, Manifest, Mistake, Text};
use crate::scope::{Condition, Scope};
use crate::target::{Absence, Kind, LeftOut, Role, Run, Settings, Target};

/// A target whose `uses` are still names.
pub(super) type Declared = Target<NamedUse>;

/// A test, a benchmark or a task whose program is still a name.
pub(super) type DeclaredRun = Run<Text>;

/// An entry of `uses`, by name.
#[derive(Debug)]
pub(super) struct NamedUse {
    /// The first of these that the build has is used.
    pub(super) names: Vec<Text>,
    /// Whether the target is left out if the build has none of them.
    pub(super) needed: bool,
    pub(super) public: bool,
}

impl NamedUse {
    pub(super) fn needed(name: Text) -> Self {
        Self {
            names: vec![name],
            needed: true,
            public: false,
        }
    }
}

/// What the manifest's tables have declared so far.
pub(super) struct Declarations<'a> {
    pub(super) manifest: &'a Manifest,
    pub(super) files: Files<'a>,
    pub(super) layout: &'a Layout,
    pub(super) targets: Vec<Declared>,
    pub(super) runs: Vec<DeclaredRun>,
    pub(super) left_out: Vec<LeftOut>,
    /// The names of the programs, with the executables that are left out.
    pub(super) programs: HashSet<String>,
    /// For each dependency that is missing, the reason.
    pub(super) missing: HashMap<String, String>,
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

impl Declarations<'_> {
    /// Adds a target that is not installed, and returns it.
    pub(super) fn declare(
        &mut self,
        name: Text,
        kind: Kind,
        (settings, uses): (Settings, Vec<NamedUse>),
    ) -> &mut Declared {
        let (index, installed) = (self.targets.len(), false);
        self.targets.push(Declared {
            name,
            kind,
            settings,
            uses,
            installed,
        });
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
