//! A project that has been resolved and planned, and so can be built.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use gpumake_engine::{Command, Engine};
use gpumake_toolchain::Notify;
use gpumake_toolchain::gpu::Driver;
use indexmap::{IndexMap, IndexSet};

use crate::build::{Build, Progress, Summary};
use crate::manifest::Mistake;
use crate::plan::{Inputs, Plan, StepId, Toolset, Work};
use crate::resolve::{self, Files, Profile};
use crate::scope::Names;
use crate::target::{Absence, Kind, LeftOut, TargetId, Targets};
use crate::tools::Tools;
use crate::{Error, Project};

/// The most names that a report of left-out targets lists.
const MOST_NAMED: usize = 5;

const NO_ARCHITECTURE: &str = "the build has none of the architectures asked for";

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

/// The steps that a command needs, none of which this machine refuses.
pub struct Goals(pub(crate) Vec<StepId>);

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
        let mut targets = resolve::resolve(manifest, layout, &mut names, &*tools)?;
        let files = Files {
            root: layout.root(),
        };
        let profile = Profile::resolve(manifest, request.profile(), &names.scope(), files)?;
        let runtime = manifest.cuda.runtime.unwrap_or_default();
        let toolset = Toolset::gather(&tools, &targets, &profile, archs.as_ref(), runtime)?;
        let plan = Plan::new(Inputs {
            targets: &targets,
            profile: &profile,
            toolset: &toolset,
            layout,
            install_libraries,
        })?;
        leave_out_unbuilt(&mut targets, &plan);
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

    /// The goals that build the named targets, or with no names, all.
    pub fn goals(&self, names: &[String]) -> Result<Goals, Error> {
        let chosen: Vec<TargetId> = if names.is_empty() {
            self.targets.iter().map(|(id, _)| id).collect()
        } else {
            names
                .iter()
                .map(|name| self.target(name))
                .collect::<Result<_, _>>()?
        };
        self.goals_of(chosen)
    }

    /// Builds what is out of date. A step that fails is not an error, but part of the summary.
    pub fn build(
        &self,
        goals: &Goals,
        keep_going: bool,
        progress: &dyn Progress,
    ) -> Result<Summary, Error> {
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

    /// The files that hold the goals' GPU code, by absolute path: objects, cubins, fatbins and PTX.
    pub fn device_code(&self, goals: &Goals) -> Vec<PathBuf> {
        let steps = goals.0.iter().map(|&id| self.plan.step(id));
        let compiles = steps.filter(|step| step.holds_device_code());
        compiles
            .map(|step| self.project.layout().root().join(step.output()))
            .collect()
    }

    /// The named program, or the project's only one: its goals and its absolute path.
    pub fn program(&self, name: Option<&str>) -> Result<(Goals, PathBuf), Error> {
        let programs = self
            .targets
            .apart_from_runs()
            .filter(|(_, target)| matches!(target.kind, Kind::Program));
        let plain: Vec<TargetId> = programs.map(|(id, _)| id).collect();
        let refuse = |message: String| {
            let names = plain.iter().map(|&id| self.targets[id].name.as_str());
            self.project.locate(
                Mistake::unplaced(message)
                    .hint("declare one with [[executable]]")
                    .suggest("", names),
            )
        };
        let id = match (name, plain.as_slice()) {
            (Some(name), _) => self.target(name)?,
            (None, &[only]) => only,
            (None, _) => {
                return Err(refuse(format!(
                    "the project has {} programs; name the one to run",
                    plain.len()
                )));
            }
        };
        match self.targets[id].kind {
            Kind::Program => {
                let goals = self.goals(std::slice::from_ref(&self.targets[id].name.value))?;
                Ok((goals, self.file_of(id)))
            }
            _ => Err(refuse(format!(
                "`{}` is not a program",
                self.targets[id].name
            ))),
        }
    }

    /// One sentence for each reason that targets or sources are left out of the build.
    pub fn left_out(&self) -> Vec<String> {
        let mut by_reason = IndexMap::<&str, IndexSet<String>>::new();
        for absent in &self.targets.left_out {
            if let Absence::Lacking(reason) = &absent.absence {
                by_reason
                    .entry(reason)
                    .or_default()
                    .insert(absent.name.clone());
            }
        }
        for source in &self.plan.unbuilt {
            by_reason
                .entry(NO_ARCHITECTURE)
                .or_default()
                .insert(source.display().to_string());
        }
        let sentence = |(reason, names): (&str, IndexSet<String>)| {
            let named: Vec<&str> = names.iter().take(MOST_NAMED).map(String::as_str).collect();
            let more = names.len().checked_sub(MOST_NAMED).filter(|more| *more > 0);
            let more = more
                .map(|more| format!(" and {more} more"))
                .unwrap_or_default();
            format!("left out {}{more}: {reason}", named.join(", "))
        };
        by_reason.into_iter().map(sentence).collect()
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

    pub(crate) fn goals_of(
        &self,
        targets: impl IntoIterator<Item = TargetId>,
    ) -> Result<Goals, Error> {
        self.goals_for(
            targets
                .into_iter()
                .flat_map(|id| self.plan.product(id).goals.iter().copied()),
        )
    }

    pub(crate) fn goals_for(
        &self,
        steps: impl IntoIterator<Item = StepId>,
    ) -> Result<Goals, Error> {
        let needed = self.plan.needed(steps);
        for &id in &needed {
            if let Work::Refused(mistake) = &self.plan.step(id).work {
                return Err(self.project.locate(mistake.clone()));
            }
        }
        Ok(Goals(needed))
    }

    /// The absolute path of a program.
    pub(crate) fn file_of(&self, program: TargetId) -> PathBuf {
        let layout = self.project.layout();
        layout
            .root()
            .join(layout.programs())
            .join(&*self.targets[program].name)
    }

    fn target(&self, name: &str) -> Result<TargetId, Error> {
        let is_built = |&id: &TargetId| !is_unbuilt(id, &self.targets, &self.plan);
        if let Some(id) = self.targets.named(name).filter(is_built) {
            return Ok(id);
        }
        if let Some(run) = self.targets.runs.iter().find(|run| *run.name == name) {
            return Ok(run.program);
        }
        let absent = self
            .targets
            .left_out
            .iter()
            .find(|absent| absent.name == name);
        let mistake = match absent.map(|absent| &absent.absence) {
            Some(Absence::Lacking(reason)) => {
                Mistake::of_machine(format!("`{name}` is left out: {reason}"))
            }
            Some(Absence::Unwanted(reason)) => {
                Mistake::unplaced(format!("`{name}` is left out: {reason}"))
                    .hint("`gpumake targets` lists the options that --set can change")
            }
            None => {
                let buildable = self
                    .targets
                    .all
                    .iter()
                    .filter(|target| !matches!(target.kind, Kind::Dependency(_)));
                Mistake::unplaced(format!("unknown target `{name}`"))
                    .hint("`gpumake targets` lists them")
                    .suggest(name, buildable.map(|target| target.name.as_str()))
            }
        };
        Err(self.project.locate(mistake))
    }
}

/// Whether a program has no source for the build's architectures.
fn is_unbuilt(id: TargetId, targets: &Targets, plan: &Plan) -> bool {
    matches!(targets[id].kind, Kind::Program) && plan.product(id).file.is_none()
}

/// Only the plan knows the architectures, so such programs and their runs are left out late.
fn leave_out_unbuilt(targets: &mut Targets, plan: &Plan) {
    let runs = std::mem::take(&mut targets.runs).into_iter();
    let (unbuilt, runs): (Vec<_>, _) = runs.partition(|run| is_unbuilt(run.program, targets, plan));
    let programs = targets
        .iter()
        .filter(|(id, _)| is_unbuilt(*id, targets, plan));
    let programs = programs.map(|(_, program)| (program.name.value.clone(), None));
    let names = programs.chain(
        unbuilt
            .into_iter()
            .map(|run| (run.name.value, Some(run.role))),
    );
    let absence = Absence::Lacking(NO_ARCHITECTURE.to_owned());
    let absent: Vec<_> = names
        .map(|(name, role)| LeftOut {
            name,
            role,
            absence: absence.clone(),
        })
        .collect();
    targets.left_out.extend(absent);
    targets.runs = runs;
}
