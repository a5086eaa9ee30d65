//! Builds a project's Python modules for the build back end, which makes the wheel of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gpumake_engine::{Engine, copy_atomically};
use gpumake_toolchain::{Notice, Notify, Version};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::manifest::Mistake;
use crate::plan::{BuildStepId, LinkNeeds, Purpose, bundled_libraries};
use crate::target::Kind;
use crate::{Configured, Error, Progress, Project, Summary};

/// A project that has been planned for a wheel.
pub struct WheelBuild<'a> {
    configured: Configured<'a>,
    /// The folder that gets the files, unless they are used where they are built.
    destination: Option<&'a Path>,
    /// The step that makes each file, by its path in the wheel.
    files: IndexMap<PathBuf, BuildStepId>,
    /// What the back end needs to know.
    pub contents: WheelContents,
}

/// What goes into a wheel, apart from its metadata.
#[derive(Debug, Serialize)]
pub struct WheelContents {
    /// The built file of each module, by the name that Python imports.
    modules: IndexMap<String, PathBuf>,
    /// The Python packages and single modules, from the project's root.
    packages: Vec<PathBuf>,
    /// The wheels that hold shared libraries which the modules load.
    requirements: BTreeSet<String>,
    /// The oldest Python that can load the modules, if they keep to the stable ABI.
    stable_abi: Option<Version>,
}

impl Project {
    /// Plans the modules for a wheel whose files go into `destination`, or else for an editable one.
    pub fn wheel<'a>(
        &'a self,
        destination: Option<&'a Path>,
        engine: &'a Engine,
        notify: Notify<'a>,
    ) -> Result<WheelBuild<'a>, Error> {
        let purpose = destination.map_or(Purpose::Editable, |_| Purpose::Wheel);
        let configured = Configured::new(self, engine, notify, purpose);
        let build = configured.and_then(|configured| WheelBuild::new(configured, destination));
        build.map_err(|mistake| self.locate(mistake))
    }
}

impl<'a> WheelBuild<'a> {
    fn new(configured: Configured<'a>, destination: Option<&'a Path>) -> Result<Self, Mistake> {
        let (targets, project) = (&configured.targets, configured.project);
        let python = targets.python.as_ref().ok_or_else(|| {
            Mistake::unlocated("the project has no Python module to make a wheel of")
                .hint("declare one with [[python-module]]")
        })?;
        let (mut files, mut modules, mut linked) =
            (IndexMap::new(), IndexMap::new(), IndexSet::new());
        let step = |id| {
            let product = configured.plan.product(id);
            product.staged.or(product.file)
        };
        for (id, target) in targets.iter() {
            let Kind::PythonModule(file) = &target.kind else {
                continue;
            };
            let built = project.layout.root().join(project.layout.python());
            modules.insert(
                target.name.value.clone(),
                destination.unwrap_or(&built).join(file),
            );
            files.extend(step(id).map(|step| (file.clone(), step)));
            for library in targets.loaded_with(id) {
                let folder = bundled_libraries(&project.manifest.project.name);
                let name = |step| configured.plan.step(step).output().file_name();
                files.extend(step(library).and_then(|it| Some((folder.join(name(it)?), it))));
            }
            linked.extend(targets.loaded_with(id).chain([id]));
        }
        if modules.is_empty() {
            let reasons = (targets.left_out.iter())
                .map(|it| format!("\n  {}: {}", it.name, it.absence.reason()));
            let reasons = String::from_iter(reasons);
            return Err(Mistake::of_machine(format!(
                "every Python module is left out{reasons}"
            )));
        }
        let mut requirements = BTreeSet::new();
        for id in linked {
            let needs = LinkNeeds::of(id, targets, &configured.plan);
            let mut found = Vec::from_iter(targets.dependencies(targets.linked_into(id)));
            found.extend(needs.runtimes(&configured.toolset)?);
            let wheels = found.iter().flat_map(|found| &found.wheels);
            requirements.extend(wheels.map(|wheel| wheel.requirement.clone()));
            let local = found
                .iter()
                .filter(|it| it.wheels.is_empty() && destination.is_some());
            for folder in local.flat_map(|found| &found.run_paths) {
                (configured.notify)(Notice::Warning(format!(
                    "`{}` loads a library from {}, where a wheel does not look\n\
                     hint: bundle it with `auditwheel repair`, or link it statically",
                    targets[id].name,
                    folder.display()
                )));
            }
        }
        let contents = WheelContents {
            modules,
            packages: python.packages.clone(),
            requirements,
            stable_abi: python.stable_abi,
        };
        Ok(Self {
            configured,
            destination,
            files,
            contents,
        })
    }

    /// One sentence for each reason that targets or sources are left out of the build.
    pub fn left_out(&self) -> Vec<String> {
        self.configured.left_out()
    }

    /// Builds the files, and unless a step fails, copies them before another build can start.
    pub fn build(&self, keep_going: bool, progress: &dyn Progress) -> Result<Summary, Error> {
        let configured = &self.configured;
        let goals = configured.goals_for(self.files.values().copied())?;
        let build = configured.builder();
        let lock = build.lock(configured.notify)?;
        let summary = build.run(&lock, &goals.0, keep_going, progress)?;
        if let Some(destination) = self.destination.filter(|_| summary.failed.is_empty()) {
            for (name, &step) in &self.files {
                let (built, copy) = (configured.plan.step(step).output(), destination.join(name));
                fs_err::create_dir_all(copy.parent().unwrap_or(destination))?;
                copy_atomically(configured.project.layout.root().join(built), copy)?;
            }
        }
        Ok(summary)
    }
}
