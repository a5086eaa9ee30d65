//! Which tests, benchmarks or tasks the user asks for.

use std::collections::HashSet;
use std::ffi::OsString;
use std::time::Duration;

use super::under::Under;
use crate::manifest::Mistake;
use crate::target::{Role, Run, Targets};

/// Which tests, benchmarks or tasks to run, and what to add to each.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Tests, benchmarks or tasks.
    pub role: Role,
    /// Whole names, parts of names, or globs. With none, all are chosen.
    pub filters: Vec<String>,
    /// Arguments after the manifest's.
    pub args: Vec<OsString>,
    /// A tool to run each under.
    pub under: Option<Under>,
    /// A time limit in place of the manifest's.
    pub timeout: Option<Duration>,
}

impl Selection {
    /// The chosen runs, in the manifest's order.
    pub(crate) fn choose<'t>(&self, targets: &'t Targets) -> Result<Vec<&'t Run>, Mistake> {
        let runs = targets.runs.iter();
        let mut all = Vec::from_iter(runs.filter(|run| run.role == self.role));
        let mut chosen = HashSet::new();
        for filter in &self.filters {
            let is_whole_name = all.iter().any(|run| *run.name == *filter);
            let glob = globset::Glob::new(filter)
                .map_err(Mistake::unlocated)?
                .compile_matcher();
            let matches = |run: &Run| {
                glob.is_match(&*run.name) || (!is_whole_name && run.name.contains(filter))
            };
            if !all.iter().any(|run| matches(run)) {
                return Err(self.no_match(filter, targets, &all));
            }
            chosen.extend(all.iter().filter(|run| matches(run)).map(|&run| &run.name));
        }
        all.retain(|run| self.filters.is_empty() || chosen.contains(&run.name));
        Ok(all)
    }

    fn no_match(&self, filter: &str, targets: &Targets, all: &[&Run]) -> Mistake {
        let role = self.role;
        let mistake = Mistake::unlocated(format!("no {} matches `{filter}`", role.noun()));
        let mut absent = targets
            .left_out
            .iter()
            .filter(|absent| absent.role == Some(role));
        match absent.find(|absent| absent.name.contains(filter)) {
            Some(absent) => mistake.hint(format!(
                "`{}` is left out: {}",
                absent.name,
                absent.absence.reason()
            )),
            None => mistake
                .hint("`gpumake targets` lists them")
                .suggest(filter, all.iter().map(|run| run.name.as_str())),
        }
    }
}
