//! Runs a compiler's command line through the cache: the launcher, and the heart of every build.
//!
//! A call is first read, without starting anything, into a key. If a stored result has that key
//! and all its observations still hold, the outputs are restored. Otherwise `nvcc` or `cc`
//! builds them. Whatever is not understood runs unchanged, with a `Reason` to say why.

mod bypass;
mod cc;
mod depfile;
mod headers;
mod identity;
mod nvcc;
mod options_file;
mod stages;

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use gpumake_engine::{
    Action, Command, Engine, Job, Key, Observations, Output, Product, Scratch, Stamp, Verdict,
    journal,
};

use bypass::{Reason, Stop};
pub use identity::{Family, VARIABLES};
pub use nvcc::CUTOFF_VARIABLE;

/// Why a call gave no exit status of the compiler's.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// A file could not be read or written, or a program did not start.
    #[error(transparent)]
    Engine(#[from] gpumake_engine::Error),
    /// There is no such compiler, unless it is gpumake itself.
    #[error("cannot find the compiler `{}`\nhint: give its path, or put its folder on PATH", .0.display())]
    NoCompiler(PathBuf),
    /// `nvcc` is not on `PATH`, and no toolkit was found.
    #[error(transparent)]
    NoToolkit(Box<crate::toolkit::ToolkitError>),
    /// An options file is past a limit.
    #[error("the options file `{}` {problem}", path.display())]
    OptionsFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

impl CompileError {
    /// Whether the user must change the call or a variable.
    pub fn is_usage(&self) -> bool {
        use gpumake_engine::Error::Variable;
        matches!(
            self,
            Self::OptionsFile { .. } | Self::Engine(Variable { .. })
        )
    }
}

impl From<std::io::Error> for CompileError {
    fn from(error: std::io::Error) -> Self {
        Self::Engine(error.into())
    }
}

/// The result of a call.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The compiler's status and messages.
    pub output: Output,
    /// Whether it was reused, built, failed or passed through.
    pub verdict: Verdict,
    /// All that the result depends on in the file system, tools included. `None` if the same
    /// command on the same files may give another result.
    pub inputs: Option<Observations>,
    /// What ran, as the journal has it.
    pub steps: Vec<journal::Step>,
}

/// What a launcher is left to do.
#[derive(Debug)]
pub enum Launch {
    /// Print the messages and exit.
    Done(Box<Compiled>),
    /// Become this command, which cannot be cached and may want the terminal.
    Replace(Command),
}

/// A call that was understood.
trait Call {
    fn source(&self) -> &Path;

    /// What it writes, the main output first.
    fn outputs(&self) -> Vec<PathBuf>;

    /// All that decides the result and can be known without running it.
    fn key(&self, job: &Job<'_>) -> Result<Key, Stop>;

    /// Whether the key holds what a probe of this machine gave, which no file shows.
    fn is_native(&self) -> bool;

    fn build(&self, job: &Job<'_>) -> Result<Product, Stop>;
}

/// Gives what running `command` gives, reusing all that it can. It may be called from many threads.
pub fn compile(engine: &Engine, command: &Command) -> Result<Compiled, CompileError> {
    let command = identity::with_located_program(command)?;
    run(engine, &command, understand(engine, &command))
}

/// As [`compile`], for a process that stands in for the compiler.
pub fn launch(engine: &Engine, command: &Command) -> Result<Launch, CompileError> {
    let command = identity::with_located_program(command)?;
    match understand(engine, &command) {
        Err(Stop::Bypass(bypass)) if bypass.reason.wants_the_process() => {
            bypassed_job(engine, &command).finish_as(bypass.into());
            Ok(Launch::Replace(command))
        }
        call => Ok(Launch::Done(Box::new(run(engine, &command, call)?))),
    }
}

fn understand(engine: &Engine, command: &Command) -> Result<Box<dyn Call>, Stop> {
    if engine.config().disabled {
        return Err(Reason::Disabled.of("GPUMAKE_DISABLE"));
    }
    let call: Box<dyn Call> = match Family::of(&command.program) {
        Some(Family::Nvcc) => Box::new(nvcc::NvccCall::read(command)?),
        Some(Family::Cc) => Box::new(cc::CcCall::read(command)?),
        None => return Err(Reason::UnknownCompiler.of(command.program.display())),
    };
    identity::check_variables(command)?;
    check_files(call.as_ref(), &command.directory)?;
    Ok(call)
}

/// Makes sure that the source can be read twice, and that each output can be replaced by a rename.
fn check_files(call: &dyn Call, directory: &Path) -> Result<(), Stop> {
    let source = directory.join(call.source()).metadata().ok();
    let source = (source.filter(Metadata::is_file))
        .ok_or_else(|| Reason::SpecialInput.of(call.source().display()))?;
    for output in call.outputs() {
        // A device, a pipe or a link must be written through, not replaced; and the compiler has
        // its own words for a missing folder.
        let path = directory.join(&output);
        let found = path.symlink_metadata().ok();
        let special = found.as_ref().is_some_and(|found| !found.is_file());
        if special || output == Path::new("-") || !path.parent().is_some_and(Path::is_dir) {
            return Err(Reason::SpecialOutput.of(output.display()));
        }
        if found.is_some_and(|found| Stamp::of(&found) == Stamp::of(&source)) {
            return Err(Reason::Refused.of(format!("{} is the source", output.display())));
        }
    }
    Ok(())
}

fn run(
    engine: &Engine,
    command: &Command,
    call: Result<Box<dyn Call>, Stop>,
) -> Result<Compiled, CompileError> {
    let job = match &call {
        Ok(call) => engine.job(call.source(), &command.directory, &call.outputs()),
        Err(_) => bypassed_job(engine, command),
    };
    let (output, inputs, entry) = match call.and_then(|call| build(&job, call.as_ref())) {
        Ok((output, inputs)) => (output, inputs, job.finish()),
        Err(Stop::Bypass(bypass)) => {
            log::info!("passing through: {bypass:?}");
            let output = job.execute(&Action::new(stages::WHOLE_CALL, command.clone()))?;
            (output, None, job.finish_as(bypass.into()))
        }
        Err(Stop::Error(error)) => {
            job.finish_as(Verdict::Failed);
            return Err(error);
        }
    };
    Ok(Compiled {
        output,
        verdict: entry.verdict,
        inputs,
        steps: entry.stages,
    })
}

fn build(job: &Job<'_>, call: &dyn Call) -> Result<(Output, Option<Observations>), Stop> {
    let product = job.build(&call.key(job)?, || call.build(job))?.product;
    let lasting = product.output.status.success() && !call.is_native();
    Ok((
        product.output,
        product.observations.ok().filter(|_| lasting),
    ))
}

/// A job for a call whose files are not known for sure. The guess only names it in reports.
fn bypassed_job<'a>(engine: &'a Engine, command: &Command) -> Job<'a> {
    let args = || command.args.iter().map(Path::new);
    let source = args().find(|arg| cc::Language::of_file(arg).is_some() || nvcc::is_cuda(arg));
    let output = args().skip_while(|arg| *arg != Path::new("-o")).nth(1);
    let outputs = Vec::from_iter(output.map(Path::to_owned));
    let subject = source.or(output).unwrap_or(&command.program);
    engine.job(subject, &command.directory, &outputs)
}

/// A command's arguments as text, which every grammar here needs.
fn words(command: &Command) -> Result<Vec<String>, Stop> {
    let text = |arg: &std::ffi::OsString| match arg.to_str() {
        Some(text) => Ok(text.to_owned()),
        None => Err(Reason::NotText.of(arg.display())),
    };
    command.args.iter().map(text).collect()
}

/// A folder for intermediate files, where `command` would put its own. A compiler has its ways to
/// do without one.
fn scratch(command: &Command) -> Result<Scratch, Stop> {
    let named = command.variable("TMPDIR").filter(|name| !name.is_empty());
    let parent = command
        .directory
        .join(named.unwrap_or_else(|| "/tmp".into()));
    Scratch::within(&parent).map_err(|error| Reason::NoScratch.of(error))
}
