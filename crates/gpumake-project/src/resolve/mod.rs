//! Resolves a manifest into targets: options are chosen, lists expanded, conditions decided, files
//! and dependencies found, and every `uses` tied to a target. All mistakes show here, before
//! anything is built.

mod binaries;
mod c_text;
mod dependencies;
mod files;
mod generated;
mod glob;
mod graph;
mod profile;
mod runs;
mod settings;
mod template;
mod tunables;

use std::collections::{HashMap, HashSet};

pub(crate) use files::Files;
pub(crate) use profile::Profile;
use settings::Wish;
pub(crate) use settings::is_identifier;

use crate::layout::Layout;
use crate::machine::Machine;
use crate::manifest::{ArchText, ForEach, Located, Manifest, Mistake, Text};
use crate::scope::{Names, Scope, Truth};
use crate::target::{Absence, Invocation, Kind, LeftOut, Role, Settings, Targets};
use crate::tools::arch_list;

/// The longest name of a target; with a suffix it must still fit in a file's name.
const NAME_LIMIT: usize = 200;

/// A target whose `uses` are still names.
struct Declared {
    name: Text,
    kind: Kind,
    settings: Settings,
    wishes: Vec<Wish>,
    installed: bool,
}

/// A test, a benchmark or a task whose program is still a name.
struct DeclaredRun {
    name: Text,
    role: Role,
    program: Text,
    invocation: Result<Invocation, Mistake>,
}

/// What the manifest's tables have given so far.
struct Declarations<'a> {
    manifest: &'a Manifest,
    files: Files<'a>,
    layout: &'a Layout,
    targets: Vec<Declared>,
    runs: Vec<DeclaredRun>,
    left_out: Vec<LeftOut>,
    /// The names of the programs, with the executables that are left out.
    programs: HashSet<String>,
    /// Why each dependency that is not there is not.
    missing: HashMap<String, String>,
}

/// Resolves `manifest`, and gives `names` each `found.NAME`.
pub(crate) fn resolve(
    manifest: &Manifest,
    layout: &Layout,
    profile: &str,
    names: &mut Names<'_>,
    machine: &dyn Machine,
) -> Result<(Targets, Profile), Mistake> {
    check_name(&manifest.project.name, "project")?;
    let files = Files {
        root: layout.root(),
        listings: &glob::Listings::default(),
    };
    let mut declarations = Declarations {
        manifest,
        files,
        layout,
        targets: Vec::new(),
        runs: Vec::new(),
        left_out: Vec::new(),
        programs: HashSet::new(),
        missing: HashMap::new(),
    };
    declarations.dependencies(names, machine)?;
    let scope = names.scope();
    let profile = Profile::resolve(manifest, profile, &scope, files)?;
    declarations.embeds(&scope)?;
    declarations.generators(&scope)?;
    declarations.tunables(&scope)?;
    declarations.libraries(&scope)?;
    declarations.executables(&scope)?;
    declarations.tests(&scope, &manifest.test, Role::Test)?;
    declarations.tests(&scope, &manifest.bench, Role::Bench)?;
    declarations.tasks(&scope)?;
    declarations.tie_generators();
    declarations.built_in_dependencies(machine)?;
    let targets = graph::connect(declarations)?;
    Ok((tunables::apply_parameters(targets, layout.root())?, profile))
}

/// The keys by which any table is named, repeated and left out.
struct Heading<'a> {
    name: &'a Text,
    for_each: &'a ForEach,
    condition: Option<&'a Text>,
    role: Option<Role>,
}

/// The [`Heading`] of a table.
macro_rules! heading {
    ($table:expr, $role:expr) => {
        $crate::resolve::Heading {
            name: &$table.name,
            for_each: &$table.for_each,
            condition: $table.condition.as_ref(),
            role: $role,
        }
    };
}
use heading;

impl Declarations<'_> {
    /// The name and the scope of each repetition of a table whose condition holds. `check` sees
    /// the scopes of the others.
    fn instances<'s>(
        &mut self,
        outer: &Scope<'s>,
        heading: &Heading<'_>,
        check: impl Fn(&Scope<'_>) -> Result<(), Mistake>,
    ) -> Result<Vec<(Text, Scope<'s>)>, Mistake> {
        let mut instances = Vec::new();
        for scope in outer.repeat(heading.for_each)? {
            let name = scope.one(heading.name)?;
            scope.count_target(&name)?;
            check_name(&name, "target")?;
            let absence = match scope.judge(heading.condition)? {
                Truth::Holds => {
                    instances.push((name, scope));
                    continue;
                }
                Truth::Fails => {
                    let condition = heading.condition.map_or("", |condition| condition);
                    Absence::Unwanted(format!("`{condition}` is false"))
                }
                Truth::Lacks(dependencies) => {
                    let reasons = dependencies
                        .iter()
                        .filter_map(|name| self.missing.get(name));
                    Absence::Lacking(reasons.cloned().collect::<Vec<_>>().join(", and "))
                }
            };
            check(&scope)?;
            self.left_out.push(LeftOut {
                name: name.value,
                role: heading.role,
                absence,
            });
        }
        Ok(instances)
    }
}

/// An architecture list with its `${…}` replaced; a list's members are joined.
pub(crate) fn archs(
    scope: &Scope<'_>,
    archs: Option<&Located<ArchText>>,
) -> Result<Option<Located<ArchText>>, Mistake> {
    let Some(archs) = archs else {
        return Ok(None);
    };
    let entries = scope.expand(&archs.with(archs.0.clone()))?;
    let entries: Vec<&str> = entries.iter().map(|entry| entry.as_str()).collect();
    let archs = archs.with(ArchText(entries.join(",")));
    arch_list(&archs)?;
    Ok(Some(archs))
}

/// The value of a key that takes one of a few words. The first is the default.
fn choice<T: Copy, const N: usize>(
    scope: &Scope<'_>,
    written: Option<&Text>,
    choices: [(&str, T); N],
    noun: &str,
) -> Result<T, Mistake> {
    let Some(written) = written else {
        return Ok(choices[0].1);
    };
    let word = scope.one(written)?;
    let chosen = choices.iter().find(|(known, _)| *known == *word);
    chosen.map(|(_, value)| *value).ok_or_else(|| {
        word.mistake(format!("`{word}` is not a {noun}"))
            .suggest(&word, choices.map(|(known, _)| known))
    })
}

/// Names become files, CMake targets and pkg-config modules, so they keep to what all of them take.
fn check_name(name: &Text, noun: &str) -> Result<(), Mistake> {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "_-+.".contains(letter);
    if name.len() > NAME_LIMIT {
        return Err(name.mistake(format!(
            "this {noun}'s name is longer than the limit of {NAME_LIMIT} characters"
        )));
    }
    if name.is_empty() || name.starts_with(['-', '+', '.']) || !name.chars().all(is_part) {
        return Err(name
            .mistake(format!("`{name}` cannot be a {noun}'s name"))
            .hint(
                "use letters, digits and `_`, and after the first character also `-`, `+` and `.`",
            ));
    }
    Ok(())
}
