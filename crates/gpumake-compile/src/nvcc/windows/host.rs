//! The steps that run Microsoft's compiler for nvcc.exe, and the one that writes the depfile.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, search};

use super::dry_run::slashed;
use crate::cc::DepfileScope;
use crate::cc::steps::Object;
use crate::cl::{self, Compile, Flavour, Listing};
use crate::command_line::CommandLine;
use crate::formats::depfile;
use crate::formats::options_file::OptionsFiles;
use crate::identity;
use crate::nvcc::arguments::Arguments;
use crate::nvcc::artifacts::{Depfile, FatbinWrapper, HostCode, Stub};
use crate::nvcc::invocation::{Invocation, Paths, Tool};
use crate::nvcc::preprocessed::Preprocessed;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Artifact, Step};

/// All of a call's runs of `cl.exe`.
pub(in crate::nvcc) struct MsvcHost {
    /// Each run's real command and what it means, by the artifact that it makes.
    runs: HashMap<PathBuf, (Command, cl::Arguments)>,
    /// What the host code includes.
    stub: Option<Artifact<Stub>>,
    wrapper: Option<Artifact<FatbinWrapper>>,
}

impl MsvcHost {
    pub(in crate::nvcc) fn of(
        all: &[Invocation],
        arguments: &Arguments,
        paths: &Paths,
    ) -> Result<Self, Stop> {
        if arguments.depfile_scope == Some(DepfileScope::UserHeaders) {
            return Err(Reason::UnknownOption.of("-MMD on Windows"));
        }
        let (mut runs, mut stub, mut wrapper) = (HashMap::new(), None, None);
        for Invocation { action, tool } in all {
            let command = action.command.clone().without_options(["-o"]);
            match tool {
                Tool::Preprocessor(source) => {
                    runs.insert(source.path().to_owned(), read_run(command, false)?);
                }
                Tool::HostCompiler(_, object) if object.path() == paths.staged_output => {
                    let output = format!("-Fo{}", paths.output.display());
                    let command = command.without_args().arg(output).args(&command.args);
                    let run = read_run(command, true)?;
                    if run.1.output() != paths.output {
                        return Err(Reason::SpecialOutput.of(run.1.output().display()));
                    }
                    runs.insert(object.path().to_owned(), run);
                }
                Tool::HostCompiler(..) | Tool::Nvlink(..) => {
                    return Err(Reason::UnknownPlan.of(&action.command));
                }
                Tool::Cudafe(files) => stub.clone_from(&files.stub),
                Tool::Fatbinary(files) => wrapper.clone_from(&files.wrapper),
                Tool::Depfile(_) | Tool::Cicc(_) | Tool::Ptxas(..) => {}
            }
        }
        Ok(Self {
            runs,
            stub,
            wrapper,
        })
    }

    pub(in crate::nvcc) fn arguments(&self) -> impl Iterator<Item = &cl::Arguments> {
        self.runs.values().map(|(_, arguments)| arguments)
    }

    /// The step of an invocation, unless that is of a device tool. `sources` are those of all passes.
    pub(in crate::nvcc) fn step<'a>(
        &'a self,
        Invocation { action, tool }: &'a Invocation,
        arguments: &'a Arguments,
        sources: &'a [Artifact<Preprocessed>],
    ) -> Option<Step<'a>> {
        match tool {
            Tool::Preprocessor(source) => Some(self.preprocess(action, source)),
            Tool::HostCompiler(code, object) => Some(self.compile(action, code.as_ref(), object)),
            Tool::Depfile(file) => Some(Self::depfile(action, arguments, sources, file)),
            _ => None,
        }
    }

    /// Preprocesses for one pass. It always runs, since its result is what later steps are keyed by.
    fn preprocess<'a>(&'a self, action: &Action, source: &'a Artifact<Preprocessed>) -> Step<'a> {
        let (command, arguments) = &self.runs[source.path()];
        let step = Step::new("preprocess", &action.with_command(command.clone()));
        step.writes([source]).does(move |context, action| {
            let mut output = context.job.execute(&action)?;
            let text = std::mem::take(&mut output.stdout);
            output.stderr = without_echo(&output.stderr, context.job.subject()).to_vec();
            if !output.status.success() {
                return Ok(output.into());
            }
            fs_err::write(source.path(), &text)?;
            let listing = Listing::read(&text);
            let mut result = listing.result(context, (command, arguments), source.path())?;
            result.product.output = output;
            (context.values).set(source, Preprocessed::read(source.path())?);
            context.values.set(&listing_of(source), listing);
            Ok(result)
        })
    }

    /// Compiles the host code with the fatbin's text, as nvcc does.
    fn compile<'a>(
        &'a self,
        action: &Action,
        code: Option<&Artifact<HostCode>>,
        object: &'a Artifact<Object>,
    ) -> Step<'a> {
        let (command, arguments) = &self.runs[object.path()];
        let step = Step::new("host", &action.with_command(command.clone()));
        let step = step.reads(code).reads(&self.stub).reads(&self.wrapper);
        step.writes([object]).does(move |context, action| {
            let mut result = Compile { command, arguments }.run(context, &action)?;
            // nvcc reads these messages, and prints them as text of its own.
            let printed = &mut result.product.output.stdout;
            *printed = search::replace(&search::replace(printed, "\r\n", "\n"), "\n", "\r\n");
            result.follows_own_messages = true;
            Ok(result)
        })
    }

    /// Lists the files whose first lines appear in `sources`, as nvcc.exe does.
    fn depfile<'a>(
        action: &Action,
        arguments: &'a Arguments,
        sources: &'a [Artifact<Preprocessed>],
        file: &'a Artifact<Depfile>,
    ) -> Step<'a> {
        let step = Step::new("depfile", action).reads(sources).writes([file]);
        step.does(move |context, _| {
            let listings = sources.iter().map(listing_of);
            let listings = Vec::from_iter(listings.filter_map(|it| context.values.get(&it)));
            let headers = listings.iter().flat_map(|listing| &listing.entered);
            let names = std::iter::once(arguments.source()).chain(headers.map(PathBuf::as_path));
            let (names, mut seen) = (Vec::from_iter(names.map(slashed)), HashSet::new());
            let names = names.iter().map(|name| name.as_os_str().as_encoded_bytes());
            // nvcc compares the source as it was typed with names that are still escaped, so a
            // source with a backslash is listed twice.
            let is_repeated = arguments.source().to_string_lossy().contains('\\');
            let is_new = |(at, name): &(usize, _)| (is_repeated && *at == 0) || seen.insert(*name);
            let names = Vec::from_iter(names.enumerate().filter(is_new).map(|(_, name)| name));
            let text =
                depfile::nvcc_text(&arguments.depfile_target(), &names, arguments.phony_targets);
            Ok(fs_err::write(
                file.path(),
                search::replace(&text, "\n", "\r\n"),
            )?)
        })
    }
}

fn listing_of(source: &Artifact<Preprocessed>) -> Artifact<Listing> {
    Artifact::at(source.path().with_extension("listing"))
}

/// A run with its arguments, if the key of nvcc's call holds all that they stand for.
fn read_run(command: Command, compiles: bool) -> Result<(Command, cl::Arguments), Stop> {
    let mut files = OptionsFiles::new(&command.directory);
    let arguments = match compiles {
        true => cl::Arguments::of_compile(&command, Flavour::Microsoft, &mut files)?,
        false => cl::Arguments::of_preprocessing(&command, Flavour::Microsoft, &mut files)?,
    };
    if let Some(file) = files.paths().next() {
        return Err(Reason::SideFiles.of(format!("-Xcompiler @{}", file.display())));
    }
    let mut variables = arguments.folder_variables.iter();
    match variables.find(|name| !identity::is_cl_variable(name)) {
        Some(name) => Err(Reason::Variable.of(name)),
        None => Ok((command, arguments)),
    }
}

/// The preprocessor's messages without the name of its source, which nvcc has already printed.
fn without_echo<'a>(messages: &'a [u8], source: &Path) -> &'a [u8] {
    let name = source.file_name().unwrap_or_default().as_encoded_bytes();
    let rest = messages.strip_prefix(name);
    (rest.and_then(|rest| rest.strip_prefix(b"\r\n"))).unwrap_or(messages)
}
