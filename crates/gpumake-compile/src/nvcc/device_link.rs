//! The step that runs nvlink, and the objects and libraries that it reads.

use std::io::Read;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Observer, Product};

use super::device_tools::DeviceTools;
use super::invocation::{Invocation, Tool};
use super::tool_options::REGISTRATION;
use crate::cc::names_a_file;
use crate::command_line::CommandLine;
use crate::plan::{Artifact, Context, Step};

/// nvcc has every link write the same registration file, so all but the last are given one that
/// nothing reads.
pub(super) fn separate_registrations(invocations: &mut [Invocation]) {
    let links = invocations.iter_mut().filter_map(|it| match &mut it.tool {
        Tool::Nvlink(_, Some(file)) => Some((&mut it.action, file)),
        _ => None,
    });
    for (action, file) in links.rev().skip(1) {
        let unused = file.path().with_added_extension(&action.variant);
        let [old, new] =
            [file.path(), &unused].map(|it| format!("{REGISTRATION}={}", it.display()));
        action.command = action.command.clone().replacing(old, new);
        *file = Artifact::at(unused);
    }
}

pub(super) fn step<'a>(action: &Action, tools: &'a DeviceTools) -> Step<'a> {
    Step::new("nvlink", action).does(|context, action| {
        let mut action = tools.keyed(context, action)?;
        action.context = (action.context).setting("working folder", &action.command.directory);
        Ok(context.job.run_with(&action, || link(context, &action))?)
    })
}

/// The inputs are known beforehand, so they are observed on both sides of the run.
fn link(context: &Context<'_>, action: &Action) -> gpumake_engine::Result<Product> {
    let mut observer = Observer::start(context.cache());
    observe(&mut observer, &action.command, context);
    let output = context.job.execute(action)?;
    let observations = observer.finish().and_then(|mut before| {
        let held = before.renew(context.cache()).map(|_| before);
        held.ok_or_else(|| "an input changed during the device link".to_owned())
    });
    Ok(Product::new(output, observations))
}

/// Notes every file that `nvlink` may read, and every place where it may look for one. It takes
/// device code from static libraries alone.
fn observe(observer: &mut Observer<'_>, nvlink: &Command, context: &Context<'_>) {
    if let Some(option) = nvlink.text_args().find(|arg| is_other_spelling(arg)) {
        observer.mark_uncacheable(format!("nvlink finds libraries by {option}"));
    }
    let after = |start| {
        nvlink
            .text_args()
            .filter_map(move |arg| arg.strip_prefix(start))
    };
    let folders = after("-L").map(|folder| nvlink.directory.join(folder));
    let folders: Vec<_> = folders
        .chain(
            context
                .search_path
                .installation
                .library_folders
                .iter()
                .cloned(),
        )
        .collect();

    let named = nvlink
        .text_args()
        .filter(|arg| !arg.starts_with('-') && names_a_file(arg, &nvlink.directory));
    let mut files: Vec<PathBuf> = named.map(|arg| nvlink.directory.join(arg)).collect();
    for library in after("-l") {
        let name = library
            .strip_prefix(':')
            .map_or_else(|| format!("lib{library}.a"), String::from);
        for folder in &folders {
            observer.probe(folder, &Path::new(&name).with_extension("so"));
            if observer.probe(folder, Path::new(&name)) {
                files.push(folder.join(&name));
            }
        }
    }
    for file in files
        .iter()
        .filter(|file| !file.starts_with(context.scratch))
    {
        observer.read(file);
        if is_thin_archive(file) {
            observer.mark_uncacheable(format!("{} is a thin archive", file.display()));
        }
    }
}

/// Whether `arg` names libraries or their folders, but not as nvcc does: `-lNAME` and `-LFOLDER`.
fn is_other_spelling(arg: &str) -> bool {
    let value = arg.strip_prefix("-l").or(arg.strip_prefix("-L"));
    arg.starts_with("--library")
        || value
            .is_some_and(|value| value.is_empty() || value.starts_with('=') || value.contains(','))
}

/// Whether the file is an archive that only names its members.
fn is_thin_archive(path: &Path) -> bool {
    let mut magic = [0; 8];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic == *b"!<thin>\n"
}
