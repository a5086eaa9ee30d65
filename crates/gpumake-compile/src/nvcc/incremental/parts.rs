//! Runs cicc on copies of the source in which only some kernels have their bodies.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_engine::{Action, Stage};

use crate::command_line::CommandLine;
use crate::nvcc::module_id::ModuleId;
use crate::nvcc::tool_options::{DEVICE_C, GENERATED_C, MODULE_ID, STUB};
use crate::plan::Context;

/// One pass of cicc.
#[derive(Clone, Copy)]
pub(crate) struct Compiler<'a> {
    pub(crate) context: &'a Context<'a>,
    /// The full run, without its module id.
    pub(crate) action: &'a Action,
    pub(crate) source: &'a Path,
    pub(crate) records_lines: bool,
}

impl Compiler<'_> {
    /// The run that `name` tells from the pass's others. The caller writes its first input.
    pub(super) fn action(&self, stage: Stage, name: &str, id: &ModuleId) -> io::Result<Action> {
        let file = |extension| -> PathBuf {
            let name = format!(
                "+{}.{}.{extension}",
                self.action.variant,
                name.replace(' ', "-")
            );
            self.context.scratch.join(name)
        };
        let [source, id_file, ptx] = ["ii", "module_id", "ptx"].map(file);
        id.write(&id_file)?;
        let command = (self.action.command.clone().replacing(self.source, &source))
            .without_options([GENERATED_C, STUB, DEVICE_C])
            .with(MODULE_ID, &id_file)
            .with("-o", &ptx);
        Ok(Action {
            stage,
            command,
            inputs: vec![source, id_file],
            outputs: vec![ptx],
            scrubbed: Vec::new(),
            ..self.action.clone()
        })
    }
}

/// Shares out work among at most `most` parts, as evenly as taking the longest first does. Each part
/// repeats the `front_end`, so none gets less work than that.
pub(super) fn balance<T>(
    mut work: Vec<(T, Duration)>,
    front_end: Duration,
    most: usize,
) -> Vec<Vec<T>> {
    let total: Duration = work.iter().map(|(_, cost)| *cost).sum();
    let worthwhile = total.div_duration_f32(front_end) as usize;
    let count = worthwhile.min(most).max(1).min(work.len());
    let mut parts = Vec::from_iter((0..count).map(|_| (Duration::ZERO, Vec::new())));
    work.sort_by_key(|(_, cost)| std::cmp::Reverse(*cost));
    for (item, cost) in work {
        if let Some((sum, part)) = parts
            .iter_mut()
            .min_by_key(|(sum, part)| (*sum, part.len()))
        {
            *sum += cost;
            part.push(item);
        }
    }
    parts.into_iter().map(|(_, part)| part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(costs: &[u64], front_end: u64, most: usize) -> Vec<Vec<u64>> {
        let work = costs.iter().map(|cost| (*cost, Duration::from_secs(*cost)));
        balance(work.collect(), Duration::from_secs(front_end), most)
    }

    #[test]
    fn parts_are_even_and_no_more_than_cores_kernels_or_front_ends_allow() {
        assert_eq!(parts(&[3, 9, 4, 2], 1, 2), [vec![9], vec![4, 3, 2]]);
        assert_eq!(parts(&[5, 5], 1, 16).len(), 2);
        assert_eq!(parts(&[5; 12], 20, 16).len(), 3);
        assert_eq!(parts(&[5, 5], 20, 0), [[5, 5]]);
        assert!(parts(&[], 1, 16).is_empty());
    }
}
