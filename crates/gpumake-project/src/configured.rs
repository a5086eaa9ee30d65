//! A project that has been resolved and planned, and so can be built.

use std::path::Path;
use std::rc::Rc;

use gpumake_engine::{Command, Engine};
use gpumake_toolchain::gpu::Driver;
use gpumake_toolchain::{Notice, Notify, text};

use crate::build::{Build, Progress, Summary, database};
use crate::left_out::{self, leave_out_unbuilt};
use crate::manifest::Mistake;
use crate::plan::{self, BuildStepId, Inputs, Plan, Toolset};
use crate::resolve;
use crate::scope::Names;
use crate::target::{Kind, Targets};
use crate::tools::Tools;
use crate::{Error, Project};

/// A project with its targets, its tools and its plan.
pub struct Configured<'a> {
    pub(crate) project: &'a Project,
    pub(crate) engine: &'a Engine,
    pub(crate) notify: Notify<'a>,
    pub(crate) tools: Rc<Tools<'a>>,
    pub(crate) names: Names<'a>,
    pub(crate) targets: Targets,
    pub(crate) toolset: Toolset,
    pub(crate) plan: Plan,
}

/// The steps that a command needs, all of which this machine can run.
pub struct Goals(pub(crate) Vec<BuildStepId>);

impl Project {
    /// Resolves the manifest on this machine and plans its build. Nothing is built.
    pub fn configure<'a>(
        &'a self,
        engine: &'a Engine,
        notify: Notify<'a>,
    ) -> Result<Configured<'a>, Error> {
        Configured::new(self, engine, notify, None).map_err(|mistake| self.locate(mistake))
    }
}

impl<'a> Configured<'a> {
    pub(crate) fn new(
        project: &'a Project,
        engine: &'a Engine,
        notify: Notify<'a>,
        install_libraries: Option<&Path>,
    ) -> Result<Self, Mistake> {
        let (manifest, request, layout) = (&project.manifest, &project.request, &project.layout);
        let tools = Rc::new(Tools::new(project, engine, notify)?);
        let (profile, settings) = (request.profile(), &request.settings);
        let mut names = Names::new(manifest, profile, settings, tools.clone())?;
        let archs = resolve::archs(&names.scope(), manifest.cuda.archs.as_ref())?;
        let (mut targets, mut profile) =
            resolve::resolve(manifest, layout, profile, &mut names, &*tools)?;
        (profile.flags.switches.incremental).get_or_insert(request.is_watched);
        let toolset = Toolset::gather(&tools, &targets, &profile, archs.as_ref())?;
        let plan = plan::plan(Inputs {
            project: &manifest.project.name,
            targets: &targets,
            profile: &profile,
            toolset: &toolset,
            layout,
            install_libraries,
        })?;
        leave_out_unbuilt(&mut targets, &plan);
        check_paths_are_text(&targets, &toolset).map_err(Mistake::unlocated)?;
        // Without this warning, a kernel would become slower for no visible reason.
        for target in &targets.all {
            if let Kind::Tune(tune) = &target.kind {
                (tune.warnings.iter()).for_each(|text| notify(Notice::Warning(text.clone())));
            }
        }
        Ok(Self {
            project,
            engine,
            notify,
            tools,
            names,
            targets,
            toolset,
            plan,
        })
    }

    /// Builds what is out of date. A step that fails is not an error, but part of the summary.
    pub fn build(
        &self,
        goals: &Goals,
        keep_going: bool,
        progress: &dyn Progress,
    ) -> Result<Summary, Error> {
        if let Some(warning) = database::omission(&self.plan, self.project.layout.root()) {
            (self.notify)(Notice::Warning(warning));
        }
        let build = self.builder();
        build.run(&build.lock(self.notify)?, &goals.0, keep_going, progress)
    }

    /// The commands that a build would run now, if every step changed its outputs.
    pub fn commands(&self, goals: &Goals) -> Vec<Command> {
        let steps = self.builder().out_of_date(&goals.0).into_iter();
        steps
            .filter_map(|id| self.plan.step(id).command())
            .collect()
    }

    /// One sentence for each reason that targets or sources are left out of the build.
    pub fn left_out(&self) -> Vec<String> {
        left_out::report(&self.targets, &self.plan)
    }

    /// A warning for each GPU of this machine that cannot run the goals' device code.
    pub fn problems_on_gpus(&self, goals: &Goals) -> Vec<String> {
        let has_device_code = (goals.0.iter()).any(|&id| self.plan.step(id).holds_device_code());
        let problems = || {
            let cuda = self.toolset.cuda.as_ref().filter(|_| has_device_code)?;
            let driver = Driver::probe(&self.tools.environment).ok()?;
            let toolkit = self.tools.toolkit().ok()?;
            Some(cuda.archs.problems_on(&driver, toolkit.version()))
        };
        problems().unwrap_or_default()
    }

    pub(crate) fn builder(&self) -> Build<'_> {
        Build {
            plan: &self.plan,
            layout: &self.project.layout,
            engine: self.engine,
        }
    }
}

/// Flags are text, because the manifest substitutes into them and they are translated for nvcc,
/// pkg-config and CMake. So a folder that is part of a flag needs a name in UTF-8.
fn check_paths_are_text(targets: &Targets, toolset: &Toolset) -> Result<(), text::NotText> {
    if let Some(cuda) = &toolset.cuda {
        text::require("the CUDA toolkit's folder", &cuda.root)?;
    }
    for target in &targets.all {
        if let Kind::Dependency(found) = &target.kind
            && let Some(path) = &found.not_text
        {
            text::require(&format!("a path of `{}`", target.name), path)?;
        }
    }
    Ok(())
}
