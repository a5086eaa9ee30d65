//! The steps that compile C or C++. nvcc's driver uses them too.

use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths::NULL_DEVICE;
use gpumake_engine::{Action, Command, Key, Output, Product, Staged, Stamp};

use super::arguments::Arguments;
use super::inputs::{Source, TEXT, mark_clock};
use super::same_code;
use crate::formats::literals::Literals;
use crate::formats::response_file;
use crate::pass_through::Stop;
use crate::plan::{Artifact, Context, Step};
use crate::stages;

/// An object file, or a file that the compiler writes beside it.
pub(crate) struct Object;

/// One compile, with its files in the scratch folder.
pub(crate) struct Compile {
    /// It has the [kept](Arguments::kept) arguments.
    command: Command,
    arguments: Arguments,
    /// One for each of the arguments' compiled files.
    files: Vec<Artifact<Object>>,
    /// The options that ask for the user's depfile, and its path.
    depfile: Option<(Vec<String>, PathBuf)>,
}

impl Compile {
    pub(crate) fn new(
        compiler: &Command,
        arguments: Arguments,
        files: Vec<Artifact<Object>>,
    ) -> Self {
        Self {
            command: compiler.without_args().args(arguments.kept()),
            arguments,
            files,
            depfile: None,
        }
    }

    pub(super) fn with_depfile(self, depfile: Option<(Vec<String>, PathBuf)>) -> Self {
        Self { depfile, ..self }
    }

    /// Adds any option that has it colour its messages.
    pub(super) fn in_colour(mut self, option: Option<&str>) -> Self {
        self.command = self.command.args(option);
        self
    }

    /// Preprocesses, and compiles unless the same code has been compiled before.
    pub(crate) fn step<'a>(self) -> Step<'a> {
        let step = Step::new("compile", &Action::new(stages::CC, self.command.clone()));
        (step.writes(&self.files)).does(move |context, action| self.run(context, &action))
    }

    fn run(&self, context: &Context<'_>, action: &Action) -> Result<Product, Stop> {
        let (arguments, text) = (
            &self
                .arguments
                .with_inner(&context.search_path.installation.inner_options),
            context.scratch.join(TEXT),
        );
        let source = Source {
            context,
            command: &self
                .command
                .without_args()
                .args(arguments.for_preprocessor()),
            arguments,
        };
        let depfile = (self.depfile.as_ref()).map(|(options, path)| (&**options, &**path));
        let mut inputs = match source.inputs(&text, depfile)? {
            Ok(inputs) => inputs,
            Err(reason) => return Ok(Product::new(self.compile(context, action)?, Err(reason))),
        };
        let observations = std::mem::take(&mut inputs.observations);
        let product = same_code::reuse(
            &source,
            (&inputs, observations),
            (action, Key::new("cc code")),
            |_| self.compile(context, action),
        )?;
        context.job.count_as_hit_if_reused(action);
        Ok(product)
    }

    fn compile(&self, context: &Context<'_>, action: &Action) -> gpumake_engine::Result<Output> {
        let depfile = self.depfile.iter().flat_map(|(options, _)| options);
        let execute = |object: PathBuf| {
            let command = self.command.clone().args(depfile).arg("-o").arg(object);
            let command = response_file::shorten(command, &context.scratch.join("+cc"))?;
            context.job.execute(&Action::new(action.stage, command))
        };
        // The preprocessor has written the depfile, which a compile that is refused would not.
        let depfile = self.depfile.as_ref().map(|(_, path)| &**path);
        if !self.arguments.is_compiled_in_place() {
            let object = self.files.first().map(Artifact::path);
            return noting_removals(&Vec::from_iter(depfile.into_iter().chain(object)), || {
                execute(object.unwrap_or(NULL_DEVICE.as_ref()).to_owned())
            });
        }
        let files = self.arguments.compiled_files().into_iter();
        let files = Vec::from_iter(files.map(|file| self.command.directory.join(file)));
        in_place(context, &files, &action.outputs, || {
            noting_removals(depfile.as_slice(), || execute(self.arguments.output()))
        })
    }
}

/// Has `execute` write the `staged` files over ones that stand for the outputs of an earlier
/// compile. Those that a failing compiler removes are then removed at their own paths too.
fn noting_removals(
    staged: &[&Path],
    execute: impl FnOnce() -> gpumake_engine::Result<Output>,
) -> gpumake_engine::Result<Output> {
    const EARLIER: &[u8] = b"not written by the compiler";
    (staged.iter()).try_for_each(|file| fs_err::write(file, EARLIER))?;
    let output = execute()?;
    for file in staged {
        match file.metadata() {
            Ok(left) if left.len() == EARLIER.len() as u64 && fs_err::read(file)? == EARLIER => {
                fs_err::remove_file(file)?;
            }
            Ok(_) => {}
            Err(_) => Staged::mark_removed(file)?,
        }
    }
    Ok(output)
}

/// Has `execute` write `files` at their own paths, and copies those that it wrote to `copies`.
pub(crate) fn in_place(
    context: &Context<'_>,
    files: &[PathBuf],
    copies: &[PathBuf],
    execute: impl FnOnce() -> gpumake_engine::Result<Output>,
) -> gpumake_engine::Result<Output> {
    // Two objects whose names differ only in their extensions have the same files beside them.
    let stems = files
        .iter()
        .map(|it| it.with_file_name(it.file_prefix().unwrap_or_default()));
    let stems = std::collections::BTreeSet::from_iter(stems);
    let _locks = Vec::from_iter(stems.iter().map(|stem| context.job.lock_output(stem)));
    let before = Vec::from_iter(files.iter().map(|file| Stamp::at(file).ok()));
    let output = execute()?;
    for ((file, before), copy) in files.iter().zip(before).zip(copies) {
        if output.status.success() && Stamp::at(file).is_ok_and(|now| Some(now) != before) {
            fs_err::copy(file, copy)?;
        }
    }
    Ok(output)
}

/// Finds out whether the time or date that a preprocessed source holds came from a macro, by
/// running `source` again into the file `text`.
pub(crate) fn check_clock<'a>(source: Command, text: PathBuf) -> Step<'a> {
    let action = Action::new(stages::PREPROCESS, source);
    Step::new("check the clock", &action).does(move |context, action| {
        let output = mark_clock(context, action.command.arg("-w"), &text)?;
        let observations = match output.status.success() {
            true => Literals::of_file(&text)?.observations(),
            false => Err("the code may use the time".to_owned()),
        };
        Ok(Product::new(Output::default(), observations))
    })
}
