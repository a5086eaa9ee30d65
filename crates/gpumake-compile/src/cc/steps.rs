//! The steps that compile C or C++. nvcc's driver uses them too.

use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Output, Product};
use gpumake_toolchain::Dialect;

use crate::formats::literals::{self, Literals};
use crate::formats::{depfile, response_file};
use crate::pass_through::Stop;
use crate::plan::{Artifact, Context, HeadersRead, Step, StepResult};
use crate::stages;

/// An object file.
pub(crate) struct Object;

/// Runs the command `compile`, and beside it the preprocessor on `source`, which is the same
/// command without its outputs. A depfile alone would not show what macros expand to.
pub(crate) fn compile(compile: Command, source: Command, object: &Artifact<Object>) -> [Step; 2] {
    let compile = Step::new(
        "compile",
        Action::new(stages::CC, compile),
        |context, action| {
            let arguments = context.scratch.join("+arguments");
            let command = response_file::shorten(action.command, &arguments)?;
            Ok(context.job.execute(&Action { command, ..action })?)
        },
    );
    let source = Action::new(stages::PREPROCESS, source);
    [
        compile.writes([object]),
        Step::new("find inputs", source, find_inputs),
    ]
}

/// Finds out whether the time or date that a preprocessed source holds came from a macro, by
/// running `source` again into the file `text`.
pub(crate) fn check_clock(source: Command, text: PathBuf) -> Step {
    let action = Action::new(stages::PREPROCESS, source);
    Step::new("check the clock", action, move |context, action| {
        let observations = match mark_clock(context, action.command, &text)? {
            Some(literals) => literals.observations(),
            None => Err("the code may use the time".to_owned()),
        };
        Ok(Product::new(Output::default(), observations))
    })
}

fn find_inputs(context: &Context<'_>, action: Action) -> Result<StepResult, Stop> {
    let [text, list] = ["+marked.i", "+marked.d"].map(|name| context.scratch.join(name));
    let command = action.command;
    let literals = mark_clock(
        context,
        command.clone().args(["-MD", "-MF"]).arg(&list),
        &text,
    )?;
    let files = depfile::headers(&list, &command.directory, context.scratch);
    Ok(match literals.zip(files) {
        Some((literals, files)) => StepResult {
            headers: Some(HeadersRead {
                command,
                files,
                text,
            }),
            ..Product::new(Output::default(), literals.observations()).into()
        },
        None => Product::new(Output::default(), Err(depfile::UNREADABLE.to_owned())).into(),
    })
}

/// Preprocesses `source` into `text` with each use of the time marked, and reads its literals.
/// `None` if the preprocessor fails.
fn mark_clock(
    context: &Context<'_>,
    source: Command,
    text: &Path,
) -> Result<Option<Literals>, Stop> {
    // clang before 16 ignores the variable.
    let is_time_fixed = context.search_path.installation.dialect == Dialect::Gcc
        && source.variable("SOURCE_DATE_EPOCH").is_some();
    let marked = source
        .args(["-E", "-w"])
        .args(literals::clock_options(is_time_fixed));
    let arguments = text.with_added_extension("arguments");
    let marked = response_file::shorten(marked.arg("-o").arg(text), &arguments)?;
    let output = context
        .job
        .execute(&Action::new(stages::PREPROCESS, marked))?;
    Ok(output
        .status
        .success()
        .then(|| Literals::of_file(text))
        .transpose()?)
}
