//! Compares a source with that of an earlier result, in all that the C fingerprint is blind to.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gpumake_engine::{Action, Digest, Flow, Graph, Job, Output, Result};

use super::alignment::{Alignment, Renumbering};
use super::commands::{self, Until};
use super::history::Evidence;
use super::layout::{Layout, Place};
use super::pass::Pass;
use super::refusal::Refusal;
use super::support::CiccSupport;
use crate::command_line::CommandLine;
use crate::nvcc::messages;
use crate::nvcc::module_id::ModuleId;
use crate::nvcc::preprocessed::SourceLocationUse;
use crate::stages;

/// That a source gives the code of an earlier one, if their C fingerprints are equal too.
pub(super) struct Proof {
    /// How many messages cicc has before its optimiser.
    pub(super) messages: usize,
    /// What the earlier line tables need, if there are any.
    pub(super) renumbering: Option<Renumbering>,
}

pub(super) fn prove(pass: &Pass<'_>, earlier: &Evidence) -> Result<Result<Proof, Refusal>> {
    let (source, earlier_source) = (pass.files.source.path(), pass.own_file("earlier"));
    let mut is_same = earlier.code == pass.code()?;
    let (mut places, mut renumbering) = (Vec::new(), None);
    if !is_same || pass.layout == Layout::Renumbered {
        if (pass.cache().restore(earlier.source, &earlier_source, false)).is_none() {
            return Ok(Err(Refusal::NoEarlierResult));
        } else if pass.layout != Layout::Kept {
            let (sources, directory) = ([&*earlier_source, source], &pass.action.command.directory);
            let Some(aligned) = Alignment::of(sources, pass.layout, directory)? else {
                return Ok(Err(Refusal::Lines));
            };
            (is_same, places) = (is_same && aligned.is_exact, aligned.places);
            renumbering = Some(aligned.renumbering).filter(|_| pass.layout == Layout::Renumbered);
        }
    }
    let messages = match is_same {
        true if needs_position(pass)? => Err(Refusal::NeedsPosition),
        true => Ok(earlier.messages),
        false => compare_ir(pass, [(&earlier_source, &[]), (source, &places)]),
    };
    Ok(messages.map(|messages| Proof {
        messages,
        renumbering,
    }))
}

/// A system header's `__builtin_LINE()` can feed an attribute such as `__maxnreg__`, which neither
/// fingerprint sees. It does not if the source compiles where that call is no constant.
fn needs_position(pass: &Pass<'_>) -> Result<bool> {
    if pass.location_use != SourceLocationUse::SystemHeader || pass.layout == Layout::Kept {
        return Ok(false);
    }
    let source = (pass.files.source.path(), &[][..]);
    let (output, _) = run_laid_out(pass, pass.context.job, source, "pinned", Until::Syntax)?;
    Ok(!output.status.success())
}

/// The number of messages that the second source gives, if the two have the same IR.
fn compare_ir(pass: &Pass<'_>, [earlier, new]: [(&Path, &[Place]); 2]) -> Result<usize, Refusal> {
    if pass.cutoff.support != CiccSupport::SyntaxOnlyAndIr {
        return Err(Refusal::NoIr);
    }
    let results = [(); 2].map(|()| OnceLock::new());
    let tasks = [(earlier, "old", &results[0]), (new, "new", &results[1])];
    let graph = Graph::from_iter(tasks.map(|task| (task, stages::FINGERPRINT.guess.duration)));
    (pass.context.job).run_graph(graph, |job, (source, name, result)| {
        if let Ok((output, ir)) = run_laid_out(pass, job, source, name, Until::Ir)
            && output.status.success()
            && let Ok(ir) = Digest::of_file(&ir)
        {
            result.get_or_init(|| (ir, messages::count(&output)));
        }
        Flow::Continue
    });
    match results.map(OnceLock::into_inner) {
        [Some((earlier, _)), Some((new, messages))] if earlier == new => Ok(messages),
        [Some(_), Some(_)] => Err(Refusal::IrDiffers),
        _ => Err(Refusal::NeedsPosition),
    }
}

/// Runs cicc on a source with its lines in these places, and gives the path of the IR, if any.
fn run_laid_out(
    pass: &Pass<'_>,
    job: &Job<'_>,
    (source, places): (&Path, &[Place]),
    name: &str,
    until: Until,
) -> Result<(Output, PathBuf)> {
    let [input, id, ir] =
        ["ii", "module_id", "ltoir"].map(|kind| pass.own_file(&format!("{name}.{kind}")));
    pass.layout.write(source, places, &input)?;
    ModuleId::neutral().write(&id)?;
    let command = (pass.action.command.clone()).replacing(pass.files.source.path(), &input);
    let action = Action {
        stage: stages::FINGERPRINT,
        command: commands::neutral_command(&command, &id, &ir, until),
        inputs: vec![input, id],
        outputs: Vec::from_iter((until == Until::Ir).then(|| ir.clone())),
        scrubbed: Vec::new(),
        portable: None,
        ..pass.action.clone()
    };
    Ok((job.run(&action)?, ir))
}
