//! A project that has been resolved and planned, and so can be built.

use std::rc::Rc;

use gpumake_engine::{Command, Engine};
use gpumake_toolchain::arch::AmdArchs;
use gpumake_toolchain::gpu::{Driver, amd};
use gpumake_toolchain::{Language, Notice, Notify, text};

use crate::build::{Build, Progress, Summary, database};
use crate::left_out;
use crate::manifest::Mistake;
use crate::plan::{BuildStepId, Plan, Purpose, Toolset};
use crate::resolved::Resolved;
use crate::target::{Kind, Targets};
use crate::tools::Tools;
use crate::{Error, Project};

/// A project with its targets, its tools and its plan.
pub struct Configured<'a> {
    pub(crate) project: &'a Project,
    pub(crate) engine: &'a Engine,
    pub(crate) notify: Notify<'a>,
    pub(crate) tools: Rc<Tools<'a>>,
    pub(crate) targets: Targets,
    pub(crate) toolset: Toolset,
    pub(crate) plan: Plan,
}

/// The steps that a command needs, all of which this machine can run.
pub struct Goals(pub(crate) Vec<BuildStepId>);

impl Project {
    /// Resolves the manifest on this machine, downloads what it needs, and plans its build. Nothing
    /// is built.
    pub fn configure<'a>(
        &'a self,
        engine: &'a Engine,
        notify: Notify<'a>,
    ) -> Result<Configured<'a>, Error> {
        self.note_for_watch(|inputs| inputs.note_lock_file(&self.layout));
        let configured = Configured::new(self, engine, notify, Purpose::InPlace);
        self.tell_watch();
        configured.map_err(|mistake| self.locate(mistake))
    }
}

impl<'a> Configured<'a> {
    pub(crate) fn new(
        project: &'a Project,
        engine: &'a Engine,
        notify: Notify<'a>,
        purpose: Purpose<'_>,
    ) -> Result<Self, Mistake> {
        let mut resolved = Resolved::with_downloads(project, engine, notify)?;
        let (toolset, plan) = resolved.plan(purpose)?;
        let Resolved { tools, targets, .. } = resolved;
        check_paths_are_text(&targets, &toolset).map_err(Mistake::unlocated)?;
        (plan.warnings.iter()).for_each(|text| notify(Notice::Warning(text.clone())));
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
        let summary = build.run(&build.lock(self.notify)?, &goals.0, keep_going, progress)?;
        for failed in &summary.failed {
            let step = self.plan.step(BuildStepId(failed.number));
            (self.project).note_for_watch(|it| it.note_failure(step, self.project.layout.root()));
        }
        self.project.tell_watch();
        Ok(summary)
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
        left_out::report(&self.targets, &self.plan.unbuilt)
    }

    /// A warning for each GPU of this machine that cannot run the goals' device code.
    pub fn problems_on_gpus(&self, goals: &Goals) -> Vec<String> {
        let compiles =
            |language| (goals.0.iter()).any(|&id| self.plan.step(id).language() == Some(language));
        let problems = || {
            let cuda = self
                .toolset
                .cuda
                .as_ref()
                .filter(|_| compiles(Language::Cuda))?;
            let driver = Driver::probe(&self.tools.environment).ok()?;
            let toolkit = self.tools.toolkit().ok()?;
            Some(cuda.archs.problems_on(&driver, toolkit.version()))
        };
        let mut problems = problems().unwrap_or_default();
        if let Some(hip) = self
            .toolset
            .hip
            .as_ref()
            .filter(|_| compiles(Language::Hip))
        {
            let unserved = amd::gpus().into_iter().filter(|gpu| !hip.archs.run_on(gpu));
            problems.extend(AmdArchs::from_iter(unserved).iter().map(|gpu| {
                format!(
                    "no code in this build ({}) runs on this machine's {gpu}\n\
                     hint: add {gpu} to the architecture list",
                    hip.archs
                )
            }));
        }
        problems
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
        for folder in (target.settings.public_include.iter()).filter(|_| target.owner.is_some()) {
            text::require(&format!("a folder of `{}`", target.name), folder)?;
        }
        if let Kind::Dependency(found) = &target.kind
            && let Some(path) = &found.not_text
        {
            text::require(&format!("a path of `{}`", target.name), path)?;
        }
    }
    Ok(())
}
