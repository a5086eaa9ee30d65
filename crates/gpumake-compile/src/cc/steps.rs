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
pub(crate) fn compile<'a>(
    compile: Command,
    source: Command,
    object: &Artifact<Object>,
) -> Vec<Step<'a>> {
    let compile = Step::new("compile", &Action::new(stages::CC, compile)).writes([object]);
    let compile = compile.does(|context, mut action| {
        action.command = response_file::shorten(action.command, &context.scratch.join("+cc"))?;
        Ok(context.job.execute(&action)?)
    });
    let inputs = Step::new("find inputs", &Action::new(stages::PREPROCESS, source));
    vec![compile, inputs.does(find_inputs)]
}

/// Finds out whether the time or date that a preprocessed source holds came from a macro, by
/// running `source` again into the file `text`.
pub(crate) fn check_clock<'a>(source: Command, text: PathBuf) -> Step<'a> {
    let action = Action::new(stages::PREPROCESS, source);
    Step::new("check the clock", &action).does(move |context, action| {
        let observations = match mark_clock(context, action.command, &text)? {
            Some(literals) => literals.observations(),
            None => Err("the code may use the time".to_owned()),
        };
        Ok(Product::new(Output::default(), observations))
    })
}

fn find_inputs<'a>(context: &Context<'_>, action: Action) -> Result<StepResult<'a>, Stop> {
    let [text, list] = ["+marked.i", "+marked.d"].map(|name| context.scratch.join(name));
    let command = action.command;
    let listing = command.clone().args(["-MD", "-MF"]).arg(&list);
    let literals = mark_clock(context, listing, &text)?;
    let files = depfile::headers(&list, &command.directory, context.scratch);
    let Some((literals, files)) = literals.zip(files) else {
        return Ok(Product::new(Output::default(), Err(depfile::UNREADABLE.into())).into());
    };
    let mut result = StepResult::from(Product::new(Output::default(), literals.observations()));
    result.headers = Some(HeadersRead {
        command,
        files,
        text,
    });
    Ok(result)
}

/// Preprocesses `source` into `text` with each use of the time marked, and reads its literals.
/// `None` if the preprocessor fails.
fn mark_clock(
    context: &Context<'_>,
    source: Command,
    text: &Path,
) -> Result<Option<Literals>, Stop> {
    // clang before 16 ignores the variable.
    let is_fixed =
        context.host_dialect() == Dialect::Gcc && source.variable("SOURCE_DATE_EPOCH").is_some();
    let marked = (source.args(literals::clock_options(is_fixed))).args(["-E", "-w", "-o"]);
    let marked = response_file::shorten(marked.arg(text), &text.with_added_extension("args"))?;
    let action = Action::new(stages::PREPROCESS, marked);
    let has_text = context.job.execute(&action)?.status.success();
    Ok(has_text.then(|| Literals::of_file(text)).transpose()?)
}
