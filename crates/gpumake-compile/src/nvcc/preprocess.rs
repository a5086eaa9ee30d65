//! The steps that run the preprocessor, and the one that writes the user's depfile from their results.

use std::collections::HashSet;

use gpumake_engine::{Action, Product};

use super::arguments::Arguments;
use super::artifacts::Depfile;
use super::command_line::CommandLine;
use super::preprocessed::Preprocessed;
use crate::cc::{self, DepfileScope};
use crate::formats::depfile;
use crate::plan::{Artifact, HeadersRead, Step, StepResult};

/// Preprocesses for one pass. It always runs, since its result is what later steps are keyed by.
/// With `strips`, it also writes the source without its layout.
pub(super) fn step(action: Action, source: Artifact<Preprocessed>, strips: bool) -> Step {
    let written = source.clone();
    let step = Step::new("preprocess", action, move |context, action| {
        let output = context.job.execute(&action)?;
        if !output.status.success() {
            return Ok(output.into());
        }
        let (command, text) = (action.command, source.path().to_owned());
        let preprocessed = Preprocessed::read(&text, strips)?;
        let mut result =
            StepResult::from(Product::new(output, preprocessed.literals.observations()));
        if preprocessed.literals.has_time {
            let again = command.clone().without_options(["-o"]);
            (result.added_steps).push(cc::steps::check_clock(again, text.with_extension("marked")));
        }
        let included = preprocessed.files.iter().filter(|file| file.is_included);
        let mut files = vec![context.job.subject().to_owned()];
        files.extend(included.map(|file| command.directory.join(&file.name)));
        result.headers = Some(HeadersRead {
            command,
            files,
            text,
        });
        context.values.set(&source, preprocessed);
        Ok(result)
    });
    step.writes([&written])
}

/// Lists the files that the line markers of `sources` name, as nvcc does.
pub(super) fn depfile_step(
    action: Action,
    arguments: &Arguments,
    sources: &[Artifact<Preprocessed>],
    depfile: Artifact<Depfile>,
) -> Step {
    let (arguments, read, path) = (
        arguments.clone(),
        sources.to_vec(),
        depfile.path().to_owned(),
    );
    let step = Step::new("depfile", action, move |context, _| {
        let sources = Vec::from_iter(read.iter().filter_map(|source| context.values.get(source)));
        let headers = (sources.iter().flat_map(|source| &source.files)).filter(|file| {
            !file.is_system || arguments.depfile_scope == Some(DepfileScope::AllHeaders)
        });
        let mut files = vec![arguments.source().as_os_str().as_encoded_bytes()];
        files.extend(headers.map(|file| file.spelled.as_slice()));
        let mut seen = HashSet::new();
        files.retain(|name| seen.insert(*name));
        let text = depfile::nvcc_text(&arguments.depfile_target(), &files, arguments.phony_targets);
        Ok(fs_err::write(path, text)?)
    });
    step.reads(sources).writes([&depfile])
}
