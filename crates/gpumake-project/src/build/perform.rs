//! Does one step's work, and reports which files it depended on.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_compile as compile;
use gpumake_engine::with_causes;
use gpumake_engine::{ActionKey, Command, Moment, Observations, copy_atomically, write_atomically};
use gpumake_toolchain::Platform;
use gpumake_toolchain::commands::remove_echo;
use gpumake_toolchain::embed::inline_includes;

use super::context::Build;
use super::performer::{Done, Failure, Performer};
use super::progress::Ending;
use super::{coff, database, nvlink_note, tool};
use crate::plan::{BuildStep, Tool, Work};

pub(super) fn step(build: Build<'_>, step: &BuildStep, followed_by: Duration) -> Done {
    let performer = Performer {
        build,
        step,
        followed_by,
    };
    let done = performer.perform();
    // A compile that is a hit in the clock tick in which its source or header was written cannot trust
    // that file's stamp, and would be repeated by the next build. `write` waits too.
    if let Work::Generate { .. } | Work::Copy(_) = step.work {
        Moment::after_all_writes();
    }
    done.unwrap_or_else(|error| Done {
        ending: Ending::Failed,
        messages: format!("error: {}\n", with_causes(&*error)).into_bytes(),
        ..Done::quietly(None)
    })
}

/// The key that a step has now, for one whose key depends on a wrapper or on this machine's hardware.
pub(super) fn present_key(build: Build<'_>, step: &BuildStep) -> Option<ActionKey> {
    match &step.work {
        Work::Link(call) | Work::Tool(Tool::Assemble | Tool::HipDeviceLink, call) => {
            tool::present_key(build, call)
        }
        _ => compile::present_key(build.engine, &build.in_root(step.command()?)),
    }
}

impl Performer<'_> {
    fn perform(&self) -> Result<Done, Failure> {
        let root = self.build.layout.root();
        let output = root.join(self.step.output());
        self.make_folders()?;
        match &self.step.work {
            Work::Compile { compiler, source } => {
                if let Some(folder) = &compiler.intermediates {
                    fs_err::create_dir_all(root.join(folder))?;
                }
                let mut done = self.compile(compiler.command(source, self.step.output()))?;
                if self.step.platform == Platform::Msvc {
                    remove_echo(&mut done.messages, source);
                }
                Ok(done)
            }
            Work::Tool(Tool::DeviceLink, call) => self.compile(call.command.clone()),
            Work::Tool(Tool::PathlessDeviceLink, call) => {
                let done = self.compile(call.command.clone())?;
                if done.ending != Ending::Failed {
                    let mut object = fs_err::read(&output)?;
                    nvlink_note::blank_folders(&mut object);
                    write_atomically(&output, &object)?;
                }
                Ok(done)
            }
            Work::Tool(Tool::HipDeviceLink, call) => self.link_hip(call),
            Work::Tool(Tool::Archive, call) => self.archive(call),
            Work::Tool(Tool::Assemble, call) => self.assemble(call),
            Work::Generate {
                call,
                folder,
                is_cacheable,
            } => self.generate(call, &root.join(folder), *is_cacheable),
            Work::Link(call) if self.step.platform == Platform::Msvc => self.link_directly(call),
            Work::Link(call) => self.link(call),
            Work::Coff(data) => {
                let started = Moment::after_all_writes();
                write(&output, &coff::arrays(data, self.step.platform, root)?)?;
                let files = data.arrays.iter().map(|(_, file)| file);
                Ok(Done::quietly(self.observe(files, started)))
            }
            Work::ExportList(objects) => {
                let started = Moment::after_all_writes();
                write(&output, &coff::export_list(objects, root)?)?;
                Ok(Done::quietly(self.observe(objects, started)))
            }
            Work::Write(text) => write(&output, text.as_bytes()),
            Work::Database(_) => write(&output, &database::contents(self.build.plan, root)?),
            Work::Copy(from) => {
                let started = Moment::after_all_writes();
                copy_atomically(root.join(from), output)?;
                Ok(Done::quietly(self.observe([from], started)))
            }
            Work::Inline { source, folders } => {
                let started = Moment::after_all_writes();
                let folders: Vec<_> = folders.iter().map(|folder| root.join(folder)).collect();
                let inlined = inline_includes(&root.join(source), &folders, root)?;
                write(&output, &inlined.text)?;
                let paths = inlined.read.iter().chain(&inlined.absent);
                Ok(Done::quietly(self.observe(paths, started)))
            }
            Work::Unbuildable(_) => unreachable!("a build with a refused step does not start"),
        }
    }

    fn compile(&self, command: Command) -> Result<Done, Failure> {
        let command = self.build.in_root(command);
        let compiled = compile::compile(self.build.engine, &command, self.followed_by)?;
        let own = self.build.absolute(self.step.output());
        // A file in another folder may be written by other steps too.
        let is_beside = |it: &PathBuf| *it != own && it.parent() == own.parent();
        Ok(Done {
            side_files: compiled.outputs.into_iter().filter(is_beside).collect(),
            probed_key: compiled.probed_key,
            ..Done::of(compiled.output, &compiled.verdict, compiled.inputs)
        })
    }
}

/// Leaves a file that already has these contents untouched, so that nothing is built again.
fn write(path: &Path, contents: &[u8]) -> Result<Done, Failure> {
    if std::fs::read(path).ok().as_deref() != Some(contents) {
        write_atomically(path, contents)?;
        Moment::after_all_writes();
    }
    Ok(Done::quietly(Some(Observations::default())))
}
