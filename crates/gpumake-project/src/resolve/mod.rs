//! Resolves a manifest into targets: options are chosen, lists expanded, conditions decided, files
//! and dependencies found, and every `uses` tied to a target. All mistakes show here, before
//! anything is built.

mod binaries;
mod binding_libraries;
mod c_text;
mod data;
mod declarations;
mod dependencies;
mod generated;
mod gpu;
mod graph;
mod installed;
mod profile;
mod programs_in_commands;
mod python;
mod runs;
mod settings;
mod sources;
mod template;
mod tunables;
mod values;
mod workspace;

use std::path::Path;
use std::rc::Rc;

use declarations::Declarations;
pub(crate) use gpu::{WrittenArchs, cuda_compiler};
pub(crate) use profile::Profile;
use workspace::Workspace;

use crate::files::Files;
use crate::glob::GlobCache;
use crate::layout::Layout;
use crate::machine::Machine;
use crate::manifest::{Manifest, Mistake};
use crate::scope::Names;
use crate::target::{Role, Targets};

/// Resolves `manifest` with those of its dependencies, and gives `names` each `found.NAME`.
pub(crate) fn resolve<'m>(
    manifest: &Manifest,
    layout: &Layout,
    profile: &str,
    names: &mut Names<'m>,
    machine: Rc<dyn Machine + 'm>,
) -> Result<(Targets, Profile), Mistake> {
    values::check_name(&manifest.project.name, "project")?;
    let files = Files {
        folder: layout.root(),
        base: Path::new(""),
        globs: &GlobCache::default(),
        machine: &*machine.clone(),
    };
    let base = Profile::base_of(manifest, profile)?;
    let mut workspace = Workspace::new(manifest, layout, [profile, base], machine);
    let mut declarations = Declarations::new(&mut workspace, manifest, files, None);
    declarations.dependencies(names)?;
    let scope = names.scope();
    let profile = Profile::resolve(manifest, profile, &scope, files)?.with_default_switches();
    declarations.buildables(&scope)?;
    let python = declarations.python_modules(&scope)?;
    declarations.tests(&scope, &manifest.test, Role::Test)?;
    declarations.tests(&scope, &manifest.bench, Role::Bench)?;
    declarations.tasks(&scope)?;
    declarations.finish(&scope)?;
    let mut targets = tunables::apply_parameters(graph::connect(workspace)?, layout.root())?;
    targets.python = python;
    targets.install_needed_dependencies();
    Ok((targets, profile))
}
