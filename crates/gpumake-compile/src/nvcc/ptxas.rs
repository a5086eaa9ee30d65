//! The step that runs ptxas, on several threads if the PTX is large, and in incremental mode only on
//! the kernels that changed.
//!
//! `-split-compile` gives each kernel the machine code that it has without it. Symbols may come in
//! another order, which is the same for any number of threads above one. So whether it is used
//! depends on the PTX alone, and only the number of threads on the cores that are idle.

use std::io;
use std::path::Path;

use gpumake_engine::{Action, Job, Output, Result, Threads, search};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};

use super::artifacts::Ptx;
use super::device_tools::DeviceTools;
use super::ptx_lines;
use super::release::Release;
use super::splice::Splicer;
use crate::command_line::CommandLine;
use crate::formats::text;
use crate::plan::{Artifact, Step};

const THREADS: Threads = Threads {
    option: "-split-compile",
    fewest: 2,
    most: 8,
};

/// Below this size, ptxas takes a second or two.
const LARGE_PTX: u64 = 1 << 20;

/// The releases on which the benchmark's suite `ptxas` has shown that threads change nothing.
/// CUDA 12.6 has no such option.
const SURVEYED_RELEASES: [Release; 4] = [(12, 8), (13, 0), (13, 4), (13, 5)];

/// The options with which threads are known to change nothing.
const SURVEYED_OPTIONS: [&str; 10] = [
    "-o",
    "-m64",
    "-O3",
    "-v",
    "--verbose",
    "-w",
    "--disable-warnings",
    "--warning-as-error",
    "-warn-spills",
    "--generate-line-info",
];

/// The section in which ptxas records its command line.
const TOOL_NOTE: &str = ".note.nv.tkinfo";

pub(super) fn step<'a>(
    action: &Action,
    ptx: &'a Artifact<Ptx>,
    tools: &'a DeviceTools,
    release: Option<Release>,
    is_incremental: bool,
) -> Step<'a> {
    let is_surveyed = release.is_some_and(|it| SURVEYED_RELEASES.contains(&it));
    let step = Step::new("ptxas", action).reads([ptx]);
    step.does(move |context, action| {
        let (job, mut action) = (context.job, tools.keyed(context, action)?);
        if tools.records_lines {
            action.context = action.context.setting(
                "sources' times",
                source_stamps(ptx.path(), &action.command.directory)?,
            );
        }
        let is_surveyed = is_surveyed && has_only_surveyed_options(&action);
        let is_large = ptx.path().metadata()?.len() >= LARGE_PTX;
        if is_surveyed && is_large && has_several_kernels(ptx.path())? {
            action.command = action
                .command
                .with(THREADS.option, THREADS.most.to_string());
            action.threads = Some(THREADS);
        }
        // Line tables hold the PTX itself, so an edit to one kernel changes those of all.
        if !(is_incremental && is_surveyed) || tools.records_lines || action.outputs.is_empty() {
            return Ok(job.run_with(&action, || Ok(run(job, &action)?.into()))?);
        }
        action.context = action.context.setting("incremental", "may be spliced");
        let splicer = Splicer {
            job,
            action: &action,
            scratch: context.scratch,
            run_ptxas: run,
        };
        let product = job.run_with(&action, || Ok(splicer.assemble()?.into()))?;
        splicer.remember(&product.output)?;
        Ok(product)
    })
}

fn run(job: &Job<'_>, action: &Action) -> Result<Output> {
    let output = job.execute(action)?;
    if action.threads.is_some() && output.status.success() {
        (action.outputs.iter()).try_for_each(|cubin| record_most_threads(cubin))?;
    }
    Ok(output)
}

fn has_only_surveyed_options(action: &Action) -> bool {
    let mut options = (action.command.text_args()).filter(|arg| arg.starts_with('-'));
    options.all(|it| it.starts_with("-arch=") || SURVEYED_OPTIONS.contains(&it))
}

pub(super) fn has_several_kernels(ptx: &Path) -> io::Result<bool> {
    let mut kernels = 0;
    text::for_each_line(ptx, |line| {
        kernels += usize::from(search::contains(line, ".entry "));
        Ok(())
    })?;
    Ok(kernels > 1)
}

/// Makes the command line that a cubin records the same whatever the load was.
fn record_most_threads(cubin: &Path) -> io::Result<()> {
    let mut bytes = fs_err::read(cubin)?;
    let file = ElfFile64::<Endianness>::parse(&*bytes).map_err(io::Error::other)?;
    let Some((start, size)) = (file.section_by_name(TOOL_NOTE)).and_then(|it| it.file_range())
    else {
        return Ok(());
    };
    const { assert!(THREADS.most <= 9, "the number is one digit") };
    let note = &mut bytes[start as usize..(start + size) as usize];
    if let Some(option) = search::find(note, THREADS.option) {
        note[option + THREADS.option.len() + 1] = b'0' + THREADS.most as u8;
    }
    fs_err::write(cubin, bytes)
}

/// The size and time of each source that the PTX names, which ptxas puts into its line table.
fn source_stamps(ptx: &Path, directory: &Path) -> io::Result<String> {
    let mut stamps = Vec::new();
    text::for_each_line(ptx, |line| {
        if let Some((_, name)) = ptx_lines::file_of(line) {
            let source = directory.join(text::unescape_path(name)).metadata().ok();
            let stamp = source.map(|source| (source.len(), source.modified().ok()));
            stamps.push(format!("{stamp:?}"));
        }
        Ok(())
    })?;
    Ok(stamps.join(" "))
}
