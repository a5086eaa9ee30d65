//! Turns the names that a user gives into the steps that build them.

use std::path::PathBuf;

use crate::left_out::is_unbuilt;
use crate::manifest::Mistake;
use crate::plan::{BuildStepId, Work};
use crate::target::{Absence, Kind, TargetId};
use crate::{Configured, Error, Goals};

impl Configured<'_> {
    /// The goals that build the named targets, or with no names, all.
    pub fn goals(&self, names: &[String]) -> Result<Goals, Error> {
        if names.is_empty() {
            let own = self.targets.iter().filter(|(_, it)| it.owner.is_none());
            let helpers = self.only_for_generators();
            return self.goals_of(own.map(|(id, _)| id).filter(|id| !helpers.contains(id)));
        }
        let mut chosen = Vec::new();
        for name in names {
            let run = self.targets.runs.iter().find(|run| *run.name == *name);
            match (self.target(name), run) {
                (Err(_), Some(run)) => chosen.extend(run.needs()),
                (target, _) => chosen.push(target?),
            }
        }
        self.goals_of(chosen)
    }

    /// In a cross build, the programs that generators run and that are not installed. They need not
    /// compile for the target.
    fn only_for_generators(&self) -> Vec<TargetId> {
        if !self.project.layout.is_cross {
            return Vec::new();
        }
        let run = self.targets.run_by_generators();
        let uninstalled = self
            .targets
            .apart_from_runs()
            .filter(|(_, it)| !it.installed);
        Vec::from_iter(uninstalled.map(|(id, _)| id).filter(|id| run.contains(id)))
    }

    /// The named program, or the project's only one: its goals and its absolute path.
    pub fn program(&self, name: Option<&str>) -> Result<(Goals, PathBuf), Error> {
        let is_program = |id: &TargetId| matches!(self.targets[*id].kind, Kind::Program);
        let candidates = self.targets.apart_from_runs();
        let candidates = candidates
            .filter(|(_, it)| it.owner.is_none())
            .map(|(id, _)| id);
        let programs = Vec::from_iter(candidates.filter(is_program));
        let refuse = |message: String| {
            let names = programs.iter().map(|&id| self.targets[id].name.as_str());
            let mistake = Mistake::unlocated(message).hint("declare one with [[executable]]");
            Err(self.project.locate(mistake.suggest("", names)))
        };
        let id = match (name, programs.len()) {
            (Some(name), _) => self.target(name)?,
            (None, 1) => programs[0],
            (None, count) => {
                return refuse(format!(
                    "the project has {count} programs; name the one to run"
                ));
            }
        };
        let name = &self.targets[id].name;
        if !is_program(&id) {
            return refuse(format!("`{name}` is not a program"));
        }
        Ok((self.goals_of([self.target(name)?])?, self.file_of(id)))
    }

    pub(crate) fn goals_of(
        &self,
        targets: impl IntoIterator<Item = TargetId>,
    ) -> Result<Goals, Error> {
        let products = targets.into_iter().map(|id| self.plan.product(id));
        self.goals_for(products.flat_map(|product| product.goals.iter().copied()))
    }

    pub(crate) fn goals_for(
        &self,
        steps: impl IntoIterator<Item = BuildStepId>,
    ) -> Result<Goals, Error> {
        let needed = self.plan.needed(steps);
        for &id in &needed {
            if let Work::Unbuildable(mistake) = &self.plan.step(id).work {
                return Err(self.project.locate(mistake.clone()));
            }
        }
        Ok(Goals(needed))
    }

    /// The absolute path of a program.
    pub(crate) fn file_of(&self, program: TargetId) -> PathBuf {
        let name = (self.toolset.host.platform).program(self.targets[program].file_stem());
        self.project.layout.bin().join(name)
    }

    fn target(&self, name: &str) -> Result<TargetId, Error> {
        let is_built = |&id: &TargetId| !is_unbuilt(id, &self.targets, &self.plan);
        let named = (self.targets.iter()).find(|(_, target)| *target.name == name);
        if let Some(id) = named.map(|(id, _)| id).filter(is_built) {
            return Ok(id);
        }
        let run = self.targets.runs.iter().find(|run| *run.name == name);
        if let Some(program) = run.and_then(|run| run.program) {
            return Ok(program);
        }
        let absent = (self.targets.left_out.iter()).find(|absent| absent.name == name);
        let mistake = match absent.map(|absent| &absent.absence) {
            Some(Absence::Unavailable(reason)) => {
                Mistake::of_machine(format!("`{name}` is left out: {reason}"))
            }
            Some(Absence::Disabled(reason)) => {
                Mistake::unlocated(format!("`{name}` is left out: {reason}"))
                    .hint("`gpumake targets` lists the options that --set can change")
            }
            None => {
                let all = self.targets.all.iter();
                let buildable = all.filter(|target| !matches!(target.kind, Kind::Dependency(_)));
                Mistake::unlocated(format!("unknown target `{name}`"))
                    .hint("`gpumake targets` lists them")
                    .suggest(name, buildable.map(|target| target.name.as_str()))
            }
        };
        Err(self.project.locate(mistake))
    }
}
