//! The step that compiles with `cl` or `clang-cl`. nvcc's driver uses it too.

use std::path::PathBuf;

use gpumake_engine::{Action, Command, Output, Product};

use super::arguments::Arguments;
use super::flavour::Flavour;
use super::listing::Listing;
use crate::cc::steps::in_place;
use crate::formats::literals;
use crate::pass_through::Stop;
use crate::plan::{Context, StepResult};
use crate::stages;

/// The name of the preprocessed source in the scratch folder.
const TEXT: &str = "+preprocessed.i";

/// One compile, which writes its outputs at their own paths.
pub(crate) struct Compile<'a> {
    pub(crate) command: &'a Command,
    pub(crate) arguments: &'a Arguments,
}

impl Compile<'_> {
    /// Lists the headers, compiles, and copies what that wrote to the outputs of `action`.
    pub(crate) fn run<'a>(
        &self,
        context: &Context<'_>,
        action: &Action,
    ) -> Result<StepResult<'a>, Stop> {
        let outputs = self.arguments.outputs().into_iter();
        let outputs = Vec::from_iter(outputs.map(|file| self.command.directory.join(file)));
        let mut result = match &self.arguments.shared_pdb {
            Some(option) => unstored(&format!("{option} writes to a shared .pdb")),
            None => self.list_headers(context, &outputs)?,
        };
        let compile = Action::new(action.stage, self.command.clone());
        let output = in_place(context, &outputs, &action.outputs, || {
            context.job.execute(&compile)
        })?;
        if output.status.success() && !action.outputs.iter().all(|copy| copy.exists()) {
            result = unstored("the compiler did not write the files that were expected");
        }
        result.product.output = output;
        result.product.is_tied_to_outputs = true;
        Ok(result)
    }

    fn list_headers<'a>(
        &self,
        context: &Context<'_>,
        outputs: &[PathBuf],
    ) -> Result<StepResult<'a>, Stop> {
        // These go first, since all that follows `--` or `/link` has another meaning.
        let mut command = self.command.without_args().arg("/E");
        if self.arguments.flavour == Flavour::Clang {
            let marks = literals::clock_options(false, &[]);
            command = command.args(["-w", "-Qunused-arguments"]).args(marks);
        }
        let action = Action::new(stages::PREPROCESS, command.args(&self.command.args));
        // It writes the depfile too, which another job may be about to store.
        let output = in_place(context, outputs, &[], || context.job.execute(&action))?;
        if !output.status.success() {
            return Ok(unstored("the preprocessor failed on its own"));
        }
        let text = context.scratch.join(TEXT);
        fs_err::write(&text, &output.stdout)?;
        Listing::read(&output.stdout).result(context, (self.command, self.arguments), &text)
    }
}

fn unstored<'a>(reason: &str) -> StepResult<'a> {
    Product::new(Output::default(), Err(reason.to_owned())).into()
}
