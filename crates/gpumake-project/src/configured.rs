//! A project that has been resolved and planned, and so can be built.

use std::path::Path;
use std::rc::Rc;

use gpumake_engine::{Command, Engine};
use gpumake_toolchain::gpu::Driver;
use gpumake_toolchain::{Notice, Notify};

use crate::build::{Build, Progress, Summary, database};
use crate::left_out::leave_out_unbuilt;
use crate::manifest::Mistake;
use crate::plan::{Inputs, Plan, Toolset};
use crate::resolve;
use crate::scope::Names;
use crate::target::Targets;
use crate::tools::Tools;
use crate::{Error, Goals, Project};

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

impl<'a> Configured<'a> {
    pub(crate) fn new(
        project: &'a Project,
        engine: &'a Engine,
        notify: Notify<'a>,
        install_libraries: Option<&Path>,
    ) -> Result<Self, Mistake> {
        let (manifest, request, layout) = (project.manifest(), project.request(), project.layout());
        let tools = Rc::new(Tools::new(project, engine, notify)?);
        let mut names = Names::new(
            manifest,
            request.profile(),
            &request.settings,
            tools.clone(),
        )?;
        let archs = resolve::archs(&names.scope(), manifest.cuda.archs.as_ref())?;
        let (mut targets, profile) =
            resolve::resolve(manifest, layout, request.profile(), &mut names, &*tools)?;
        let runtime = manifest.cuda.runtime.unwrap_or_default();
        let toolset = Toolset::gather(&tools, &targets, &profile, archs.as_ref(), runtime)?;
        let plan = Plan::new(Inputs {
            project: &manifest.project.name,
            targets: &targets,
            profile: &profile,
            toolset: &toolset,
            layout,
            install_libraries,
        })?;
        leave_out_unbuilt(&mut targets, &plan);
        let configured = Self {
            project,
            engine,
            notify,
            tools,
            names,
            targets,
            toolset,
            plan,
        };
        configured.check_found_paths()?;
        configured.warn_of_lost_results();
        Ok(configured)
    }

    /// Builds what is out of date. A step that fails is not an error, but part of the summary.
    pub fn build(
        &self,
        goals: &Goals,
        keep_going: bool,
        progress: &dyn Progress,
    ) -> Result<Summary, Error> {
        if let Some(warning) = database::omission(&self.plan, self.project.layout().root()) {
            (self.notify)(Notice::Warning(warning));
        }
        let build = self.builder();
        build.run(&build.lock(self.notify)?, &goals.0, keep_going, progress)
    }

    /// The commands that a build would run now, if every step changed its outputs.
    pub fn commands(&self, goals: &Goals) -> Vec<Command> {
        let steps = self.builder().out_of_date(&goals.0).into_iter();
        steps
            .filter_map(|id| self.plan.step(id).command(self.project.layout().root()))
            .collect()
    }

    /// A warning for each GPU of this machine that cannot run the goals' device code.
    pub fn problems_on_gpus(&self, goals: &Goals) -> Vec<String> {
        let has_device_code = goals
            .0
            .iter()
            .any(|&id| self.plan.step(id).holds_device_code());
        let problems = || {
            let cuda = self.toolset.cuda.as_ref().filter(|_| has_device_code)?;
            let driver = Driver::probe(&self.tools.environment).ok()?;
            Some(
                cuda.archs
                    .problems_on(&driver, self.tools.toolkit().ok()?.version()),
            )
        };
        problems().unwrap_or_default()
    }

    pub(crate) fn builder(&self) -> Build<'_> {
        Build {
            plan: &self.plan,
            layout: self.project.layout(),
            engine: self.engine,
        }
    }
}
