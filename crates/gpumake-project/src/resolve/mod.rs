//! Resolves a manifest into targets: options are chosen, lists expanded, conditions decided, files
//! and dependencies found, and every `uses` tied to a target. All mistakes show here, before
//! anything is built.

mod binaries;
mod c_text;
mod declarations;
mod dependencies;
mod generated;
mod graph;
mod profile;
mod runs;
mod settings;
mod template;
mod tunables;
mod values;

use std::collections::{HashMap, HashSet};

use declarations::Declarations;
pub(crate) use profile::Profile;
pub(crate) use values::archs;

use crate::files::{Files, GlobCache};
use crate::layout::Layout;
use crate::machine::Machine;
use crate::manifest::{Manifest, Mistake};
use crate::scope::Names;
use crate::target::{Role, Targets};

/// Resolves `manifest`, and gives `names` each `found.NAME`.
pub(crate) fn resolve(
    manifest: &Manifest,
    layout: &Layout,
    profile: &str,
    names: &mut Names<'_>,
    machine: &dyn Machine,
) -> Result<(Targets, Profile), Mistake> {
    values::check_name(&manifest.project.name, "project")?;
    let files = Files {
        root: layout.root(),
        globs: &GlobCache::default(),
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
    declarations.use_own_generators();
    declarations.built_in_dependencies(machine)?;
    let targets = graph::connect(declarations)?;
    Ok((tunables::apply_parameters(targets, layout.root())?, profile))
}
