//! Finds out what a wrapper runs, by running it.
//!
//! A wrapper such as `mpicxx` may read any variable or file, add flags, export variables, choose
//! the compiler and go on working afterwards. So it runs on every call, [traced](trace), and only
//! its call of the real compiler goes through the cache.

use gpumake_engine::{Command, Engine, Output, trace};
use gpumake_toolchain::CompilerKind;
pub use gpumake_toolchain::program::is_plain;

use crate::pass_through::{Reason, Stop};

/// What came of a wrapper's run.
#[derive(Debug)]
pub struct Wrapped<T> {
    /// The wrapper's status and messages.
    pub output: Output,
    /// What became of each compiler call that was answered in the compiler's place.
    pub calls: Vec<T>,
    /// Whether the run amounted to exactly one such call, whose status it ended with.
    pub is_transparent: bool,
}

/// Whether a command's program stands in for a compiler, rather than being one.
pub fn is_wrapper(engine: &Engine, command: &Command) -> bool {
    CompilerKind::of(&command.program).is_none() || !is_plain(engine, &command.program)
}

/// Runs the wrapper `command`, and has `answer` do the work of each compiler that it starts. A
/// compiler for which that gives nothing runs by itself. It fails if the wrapper cannot be traced.
pub fn run<T: Send>(
    engine: &Engine,
    command: &Command,
    mut answer: impl FnMut(&Command) -> Option<(Output, T)> + Send,
) -> std::io::Result<Wrapped<T>> {
    let (mut calls, mut status) = (Vec::new(), None);
    let traced = trace::run(command, |started| {
        let (output, call) = (!is_wrapper(engine, started)).then(|| answer(started))??;
        calls.push(call);
        status = Some(output.status);
        Some(output)
    })?;
    Ok(Wrapped {
        is_transparent: calls.len() == 1
            && status == Some(traced.output.status)
            && !traced.worked_afterwards,
        output: traced.output,
        calls,
    })
}

/// The compiler call that the wrapper `command` amounts to now, if it does nothing else that could
/// show. That compiler does not run.
pub fn ask(engine: &Engine, command: &Command) -> Option<Command> {
    real_call(engine, command).ok()
}

pub(crate) fn real_call(engine: &Engine, command: &Command) -> Result<Command, Stop> {
    let name = command.program.display();
    let asked = run(engine, command, |real| {
        Some((Output::default(), real.clone()))
    });
    let mut asked = asked.map_err(|error| untraceable(command, &error))?;
    match asked.calls.pop() {
        Some(real) if asked.is_transparent && asked.output == Output::default() => Ok(real),
        Some(_) => Err(Reason::Wrapper.of(format!("{name} does more than run a compiler"))),
        None => Err(ran_no_compiler(command)),
    }
}

pub(crate) fn untraceable(command: &Command, error: &std::io::Error) -> Stop {
    Reason::Wrapper.of(format!(
        "cannot trace {}: {error}",
        command.program.display()
    ))
}

pub(crate) fn ran_no_compiler(command: &Command) -> Stop {
    let reason =
        CompilerKind::of(&command.program).map_or(Reason::UnknownCompiler, |_| Reason::Wrapper);
    let name = command.program.display();
    reason.of(format!(
        "{name} runs no nvcc, gcc, clang or clang-cl, or changes its streams, limits or mounts"
    ))
}
