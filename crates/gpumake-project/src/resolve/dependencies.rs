//! Declares the entries of `[dependencies]`, each by its kind.

use super::declarations::Declarations;
use super::values::check_name;
use super::workspace::first_part;
use crate::manifest::{DependencyTable, Mistake, Text};
use crate::scope::{Names, Scope};

/// The keys that choose a kind of dependency, each with the other keys that go with it.
const KINDS: [(&[&str], &[&str]); 6] = [
    (
        &["git"],
        &[
            "tag", "branch", "rev", "include", "sources", "uses", "options", "targets",
        ],
    ),
    (
        &["url"],
        &["sha256", "include", "sources", "uses", "options", "targets"],
    ),
    (
        &["path"],
        &["include", "sources", "uses", "options", "targets"],
    ),
    (
        &["cmake"],
        &["version", "components", "targets", "prefixes"],
    ),
    (&["toolkit"], &["prefixes"]),
    (&["pkg-config", "header", "library"], &["prefixes"]),
];

impl Declarations<'_, '_, '_> {
    pub(super) fn dependencies(&mut self, names: &mut Names<'_>) -> Result<(), Mistake> {
        for (name, table) in &self.manifest.dependencies {
            check_name(name, "dependency")?;
            check_keys(name, table)?;
            let scope = names.scope();
            match &table.condition {
                Some(condition) if !scope.holds(condition)? => {
                    let reason = format!("`{name}` is not searched for, as `{condition}` is false");
                    self.missing.insert(name.value.clone(), reason);
                    self.workspace.skips_dependencies |= table.has_files();
                }
                // Another project's tests are not built, so what only they use is not needed.
                _ if self.owner.is_some() && !table.optional => self.deferred.push(name),
                _ => self.dependency(name, &scope)?,
            }
            names.set_found(name, !self.missing.contains_key(name.as_str()));
        }
        Ok(())
    }

    /// Declares the deferred dependencies that a target uses, and those that they use in turn.
    pub(super) fn deferred_dependencies(&mut self, scope: &Scope<'_>) -> Result<(), Mistake> {
        let is_used = |this: &Self, name: &Text| {
            let mut used = this.all_uses().flat_map(|named| &named.names);
            used.any(|used| first_part(used) == name.as_str())
        };
        while let Some(index) = self.deferred.iter().position(|name| is_used(self, name)) {
            let name = self.deferred.remove(index);
            self.dependency(name, scope)?;
        }
        Ok(())
    }

    fn dependency(&mut self, name: &Text, scope: &Scope<'_>) -> Result<(), Mistake> {
        let table = &self.manifest.dependencies[name];
        match table.has_files() {
            true => self.dependency_with_files(name, table, scope),
            false => self.installed_dependency(name, table, scope),
        }
    }
}

/// Refuses a key that means nothing for the kind of dependency that the table's first key chooses.
fn check_keys(name: &Text, table: &DependencyTable) -> Result<(), Mistake> {
    let first = table.particular_keys().next().map_or("", |(key, _)| key);
    let kind = KINDS.iter().find(|(choosers, _)| choosers.contains(&first));
    let fits = |key: &str| match kind {
        Some((choosers, others)) => choosers.contains(&key) || others.contains(&key),
        None => key == "prefixes",
    };
    let Some((key, offset)) = table.particular_keys().find(|(key, _)| !fits(key)) else {
        return Ok(());
    };
    let needed = KINDS.iter().filter(|(_, others)| others.contains(&key));
    let needed = Vec::from_iter(needed.map(|(choosers, _)| choosers[0])).join("` or `");
    let message = match kind {
        Some(_) => format!("`{name}` has `{first}`, so it takes no `{key}`"),
        None => format!("`{name}` has `{key}`, which needs `{needed}`"),
    };
    Err(Mistake::new(offset, message))
}
