//! Keys the programs of clang's stages, and has the step of those that read no source.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{
    Action, Cache, Command, Key, Observations, Observer, Output, Product, Threads,
};

use super::invocation::Invocation;
use crate::command_line::CommandLine;
use crate::formats::completeness;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Context, Step};
use crate::{identity, locate, stages};

/// The linker wrapper works on one architecture at a time, unless it is told otherwise.
const WRAPPER_THREADS: &str = "--wrapper-jobs=";

/// A stage's program, and those that it starts itself. The linker wrapper is part of a compile only from
/// release 21, where it starts clang with `--no-default-config`.
fn programs<'a>(invocation: &'a Invocation, cache: &'a Cache) -> impl Iterator<Item = Command> {
    let Action { stage, command, .. } = &invocation.action;
    let names: &[&str] = match *stage {
        stages::BUNDLE => &["llvm-objcopy"],
        stages::LINKER_WRAPPER => &["clang", "ld.lld", "clang-offload-bundler", "llvm-objcopy"],
        _ => &[],
    };
    let helpers = names.iter().filter_map(move |name| {
        let beside = command.program.canonicalize().ok()?.with_file_name(name);
        [&beside, Path::new(name)]
            .into_iter()
            .find_map(|it| locate::locate(cache, command, it))
    });
    let all = [command.program.clone()].into_iter().chain(helpers);
    all.map(|program| Command {
        program,
        ..command.without_args()
    })
}

/// The files that a stage's options name, such as device libraries, by absolute path.
fn named_files(invocation: &Invocation) -> impl Iterator<Item = PathBuf> {
    let Action {
        command, scratch, ..
    } = &invocation.action;
    let args = match &invocation.cc1 {
        Some(cc1) => Vec::from_iter(cc1.code_options()),
        None => Vec::from_iter(&command.args),
    };
    let args = args.into_iter().filter_map(|arg| arg.to_str());
    let names = args.flat_map(|arg| {
        [arg]
            .into_iter()
            .chain(arg.split_once('=').map(|(_, value)| value))
    });
    let paths = names.map(|name| command.directory.join(name));
    paths.filter(|path| !scratch.iter().any(|it| path.starts_with(it)) && path.is_file())
}

/// Notes the programs of a stage, and the files that its options name.
pub(super) fn observe(observer: &mut Observer<'_>, invocation: &Invocation, cache: &Cache) {
    programs(invocation, cache).for_each(|program| observer.ran(&program));
    named_files(invocation).for_each(|file| observer.read(&file));
}

/// All that decides a stage besides its arguments and inputs.
pub(super) fn key(kind: &str, invocation: &Invocation, cache: &Cache) -> io::Result<Key> {
    let mut key = identity::offload_facts(Key::new(kind), &invocation.action.command);
    let mut files = Vec::from_iter(named_files(invocation));
    for program in programs(invocation, cache) {
        files.extend(cache.loaded_by(&program)?.files().map(PathBuf::from));
    }
    for file in files {
        key = key.file(file.file_name().unwrap_or_default(), cache.digest(&file)?);
    }
    Ok(key)
}

/// Runs a tool on what earlier stages made. Its result is reused only if `is_repeatable` says that those
/// hold no assembly which reads other files.
pub(super) fn step<'a>(
    invocation: &'a Invocation,
    is_repeatable: impl Fn(&Context<'_>) -> bool + Send + 'a,
) -> Step<'a> {
    let step = Step::new(invocation.action.stage.name, &invocation.action);
    let step = step.reads(&invocation.inputs).writes([&invocation.output]);
    step.does(move |context, mut action| {
        action.context = key("clang's tool", invocation, context.cache())?;
        if [stages::PTXAS, stages::FATBINARY].contains(&action.stage) {
            action.is_whole = Some(completeness::is_whole);
        } else if action.stage == stages::LINKER_WRAPPER {
            action = on_threads(action);
        }
        // ptxas puts each source's size and time into its line table.
        let records_times = action.stage == stages::PTXAS
            && (action.command).has_any(&[
                "-g",
                "--device-debug",
                "-lineinfo",
                "--generate-line-info",
            ]);
        let run = || {
            let output = context.job.execute(&action)?;
            // The key has the tools as they were before the run.
            let mut observer = Observer::since(context.cache(), context.started);
            observe(&mut observer, invocation, context.cache());
            Ok(Product::new(
                output,
                observer.finish().map(|_| Observations::default()),
            ))
        };
        let output = match is_repeatable(context) && !records_times {
            true => context.job.run_with(&action, run)?.output,
            false => context.job.execute(&action)?,
        };
        check_status(&action, output)
    })
}

/// Has the linker wrapper give each architecture a thread, where cores are idle.
fn on_threads(mut action: Action) -> Action {
    let count = |start| {
        (action.command.text_args())
            .filter(|arg| arg.starts_with(start))
            .count()
    };
    let most = count("--should-extract=");
    if most > 1 && count(WRAPPER_THREADS) == 0 {
        action.command = action.command.arg(format!("{WRAPPER_THREADS}{most}"));
        action.threads = Some(Threads {
            option: WRAPPER_THREADS,
            fewest: 1,
            most,
        });
    }
    action
}

/// clang adds words of its own to any failure but the compiler proper's ordinary one.
pub(super) fn check_status(action: &Action, output: Output) -> Result<Output, Stop> {
    let is_ordinary = action.command.has("-cc1") && output.exit_code() == 1;
    match output.status.success() || is_ordinary || output.is_out_of_memory {
        true => Ok(output),
        false => Err(Reason::Refused.of(format!("{} failed", action.stage.name))),
    }
}
