//! Turns the names that a user gives into the steps that build them.

use std::path::PathBuf;

use crate::left_out::is_unbuilt;
use crate::manifest::Mistake;
use crate::plan::{BuildStepId, Work};
use crate::target::{Absence, Kind, TargetId};
use crate::{Configured, Error};

/// The steps that a command needs, none of which this machine refuses.
pub struct Goals(pub(crate) Vec<BuildStepId>);

impl Configured<'_> {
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
                Mistake::unlocated(message)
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
        steps: impl IntoIterator<Item = BuildStepId>,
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
                Mistake::unlocated(format!("`{name}` is left out: {reason}"))
                    .hint("`gpumake targets` lists the options that --set can change")
            }
            None => {
                let buildable = self
                    .targets
                    .all
                    .iter()
                    .filter(|target| !matches!(target.kind, Kind::Dependency(_)));
                Mistake::unlocated(format!("unknown target `{name}`"))
                    .hint("`gpumake targets` lists them")
                    .suggest(name, buildable.map(|target| target.name.as_str()))
            }
        };
        Err(self.project.locate(mistake))
    }
}
