//! Keeps a file's last cubin, and makes the next one from it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use gpumake_engine::journal::Outcome;
use gpumake_engine::{Action, Digest, Flow, Graph, Job, Key, Output, Reach};
use serde::{Deserialize, Serialize};

use super::excerpt::{Excerpt, Module};
use super::merge::merge;
use super::{Refusal, Result};
use crate::command_line::CommandLine;

/// One run of ptxas on a whole module.
pub(crate) struct Splicer<'a> {
    pub(crate) job: &'a Job<'a>,
    pub(crate) action: &'a Action,
    pub(crate) scratch: &'a Path,
    pub(crate) run_ptxas: fn(&Job<'_>, &Action) -> gpumake_engine::Result<Output>,
}

/// The blobs of a run that had no messages.
#[derive(Serialize, Deserialize)]
struct LastRun {
    ptx: Digest,
    cubin: Digest,
    work: Duration,
}

impl Splicer<'_> {
    /// Writes the cubin, by splicing if that can be done.
    pub(crate) fn assemble(&self) -> gpumake_engine::Result<Output> {
        let (job, action, cache) = (self.job, self.action, self.job.engine().cache());
        let whole = || (self.run_ptxas)(job, action);
        let last: Option<LastRun> = cache.get(&self.key()?, Reach::Local);
        let read = |it: LastRun| Some((cache.read(it.ptx)?, cache.read(it.cubin)?, it.work));
        let Some((ptx, cubin, work)) = last.and_then(read) else {
            return whole();
        };
        match self.splice(&ptx, &cubin) {
            Ok(cubin) => fs_err::write(&action.outputs[0], cubin)?,
            Err(Refusal::Error(error)) => return Err(error),
            Err(refusal) => {
                job.remark(action, format!("assembled all kernels: {refusal}"));
                return whole();
            }
        }
        job.note_skipped(action, Outcome::Reused, work);
        (job.engine()).verify(&action.outputs, &Output::default(), whole)?;
        Ok(Output::default())
    }

    /// Makes the cubin that now stands, with its `output`, the file's last.
    pub(crate) fn remember(&self, output: &Output) -> gpumake_engine::Result<()> {
        let (action, cache) = (self.action, self.job.engine().cache());
        if *output == Output::default()
            && let Some(ptx) = cache.put_file(&action.inputs[0])
            && let Some(cubin) = cache.put_file(&action.outputs[0])
        {
            let work = self.job.work_of(action.stage, &action.variant);
            cache.set(&self.key()?, &LastRun { ptx, cubin, work });
        }
        Ok(())
    }

    /// The action's key without its PTX, for this source.
    fn key(&self) -> gpumake_engine::Result<Key> {
        let mut action = self.action.clone();
        action.outputs.append(&mut action.inputs);
        Ok(action.key()?.setting("last run for", self.job.subject()))
    }

    fn splice(&self, old_ptx: &[u8], whole: &[u8]) -> Result<Vec<u8>> {
        let new_ptx = fs_err::read(&self.action.inputs[0])?;
        let modules = [Module::parse(old_ptx)?, Module::parse(&new_ptx)?];
        let excerpt = Excerpt::of(&modules[0], &modules[1])?;
        if excerpt.changed.is_empty() {
            return Ok(whole.to_vec());
        }
        let cubins = [OnceLock::new(), OnceLock::new()];
        let graph = Graph::from_iter([0, 1].map(|at| (at, self.action.stage.guess.duration)));
        self.job.run_graph(graph, |job, at| {
            let (name, text) = (["old", "new"][at], excerpt.text_of(&modules[at]));
            cubins[at].get_or_init(|| self.assemble_excerpt(job, name, &text));
            Flow::Continue
        });
        let [old, new] = cubins.map(|it| it.into_inner().expect("every task has run"));
        let all = HashSet::from_iter(modules[1].kernels().map(|it| &*it.name));
        let changed = HashSet::from_iter(excerpt.changed);
        merge([whole, &old?, &new?], &changed, &all)
    }

    /// When one kernel is edited again and again, its old excerpt is in the cache.
    fn assemble_excerpt(&self, job: &Job<'_>, name: &str, text: &str) -> Result<Vec<u8>> {
        let whole = self.action;
        let file = |extension| format!("+{}.{name}.{extension}", whole.variant);
        let [ptx, cubin] = ["ptx", "cubin"].map(|extension| self.scratch.join(file(extension)));
        fs_err::write(&ptx, text)?;
        let command = whole.command.clone().replacing(&whole.inputs[0], &ptx);
        let action = Action {
            variant: format!("{} {name} excerpt", whole.variant),
            command: command.with("-o", &cubin),
            inputs: vec![ptx],
            outputs: vec![cubin],
            ..whole.clone()
        };
        let product = job.run_with(&action, || Ok((self.run_ptxas)(job, &action)?.into()))?;
        match product.output == Output::default() {
            true => Ok(fs_err::read(&action.outputs[0])?),
            false => Err(Refusal::Messages),
        }
    }
}
