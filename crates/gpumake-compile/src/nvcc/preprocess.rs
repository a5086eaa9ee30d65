//! The steps that run the preprocessor, and the one that writes the user's depfile from their results.

use std::collections::{HashMap, HashSet};

use gpumake_engine::{Action, Product};

use super::arguments::Arguments;
use super::artifacts::Depfile;
use super::invocation::{Invocation, Tool};
use super::preprocessed::Preprocessed;
use crate::cc::{self, DepfileScope};
use crate::command_line::CommandLine;
use crate::formats::depfile;
use crate::plan::{Artifact, HeadersRead, Step, StepResult};

type Source = Artifact<Preprocessed>;

const HOST_PASS: &str = "host";

/// Names each run of the preprocessor after the architecture of the cicc that reads it.
pub(super) fn name_passes(invocations: &mut [Invocation]) {
    let mut archs = HashMap::new();
    for Invocation { action, tool } in invocations.iter_mut().rev() {
        match tool {
            Tool::Cicc(cicc) => _ = archs.insert(cicc.source.path(), action.variant.as_str()),
            Tool::Preprocessor(source) => {
                action.variant = (*archs.get(source.path()).unwrap_or(&HOST_PASS)).into()
            }
            _ => {}
        }
    }
}

/// Preprocesses for one pass. It always runs, since its result is what later steps are keyed by.
pub(super) fn step<'a>(action: &Action, source: &'a Source) -> Step<'a> {
    let step = Step::new("preprocess", action).writes([source]);
    step.does(move |context, action| {
        let output = context.job.execute(&action)?;
        if !output.status.success() {
            return Ok(output.into());
        }
        let (command, text) = (action.command, source.path().to_owned());
        let read = Preprocessed::read(&text)?;
        let mut result = StepResult::from(Product::new(output, read.literals.observations()));
        if read.literals.has_time {
            let again = command.clone().without_options(["-o"]);
            result.added_steps = vec![cc::steps::check_clock(again, text.with_extension("marked"))];
        }
        let included = read.files.iter().filter(|file| file.is_included);
        let mut files = vec![context.job.subject().to_owned()];
        files.extend(included.map(|file| command.directory.join(&file.name)));
        result.headers = Some(HeadersRead {
            command,
            files,
            text,
        });
        context.values.set(source, read);
        Ok(result)
    })
}

/// Lists the files that the line markers of `sources` name, as nvcc does.
pub(super) fn depfile<'a>(
    action: &Action,
    arguments: &'a Arguments,
    sources: &'a [Source],
    file: &'a Artifact<Depfile>,
) -> Step<'a> {
    let step = Step::new("depfile", action).reads(sources).writes([file]);
    step.does(move |context, _| {
        let lists_all = arguments.depfile_scope == Some(DepfileScope::AllHeaders);
        let sources = Vec::from_iter(sources.iter().filter_map(|it| context.values.get(it)));
        let headers = sources.iter().flat_map(|source| &source.files);
        let headers = headers.filter(|header| lists_all || !header.is_system);
        let mut files = vec![arguments.source().as_os_str().as_encoded_bytes()];
        files.extend(headers.map(|header| header.spelled.as_slice()));
        let mut seen = HashSet::new();
        files.retain(|name| seen.insert(*name));
        let text = depfile::nvcc_text(&arguments.depfile_target(), &files, arguments.phony_targets);
        Ok(fs_err::write(file.path(), text)?)
    })
}
