//! Runs the command of a `[[generate]]`, or restores its outputs. Either way its folder ends up
//! with only the listed outputs, so later steps see the same files after a cache hit.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Job, Moment, Observations, Product, Stage};
use walkdir::WalkDir;

use super::performer::{Done, Failure, Performer};
use crate::output_folder::remove;
use crate::plan::ToolCall;

const GENERATE: Stage = Stage::new("generate", 1000, 256);
const UNKNOWN_PROGRAM: &str = "a shim does not show which program it chooses";

impl Performer<'_> {
    /// `folder` is absolute.
    pub(super) fn generate(
        &self,
        call: &ToolCall,
        folder: &Path,
        is_cacheable: bool,
    ) -> Result<Done, Failure> {
        let (root, started) = (self.build.layout.root(), Moment::after_all_writes());
        let mut action = self.action(GENERATE, call.command.clone());
        action.inputs = call.inputs.iter().map(|input| root.join(input)).collect();
        let command =
            (self.build.layout.for_build_machine()).with_own_libraries(action.command.clone());
        let loaded = self.loaded_by(&action.inputs, &command);
        action
            .inputs
            .extend(loaded.iter().flat_map(|it| it.files().map(Path::to_owned)));
        remove(folder)?;
        self.make_folders()?;
        let job = self.job();
        let product = job.build(&action.key()?, || {
            let mut product = self.produce(
                &job,
                &Action {
                    command: command.clone(),
                    ..action.clone()
                },
                folder,
            )?;
            if self.observe(&action.inputs, started).is_none() {
                product.observations = Err("an input changed while the command ran".to_owned());
            } else if !is_cacheable {
                product.observations = Err(UNKNOWN_PROGRAM.to_owned());
            }
            Ok::<_, gpumake_engine::Error>(product)
        });
        let verdict = job.finish().verdict;
        let mut observer = self.observer(&action.inputs, started);
        loaded.iter().for_each(|it| observer.include(it));
        Ok(Done::of(
            product?.output,
            &verdict,
            observer.finish().ok().filter(|_| is_cacheable),
        ))
    }

    /// The shared libraries of the programs among `inputs`, in the environment of `command`.
    fn loaded_by(&self, inputs: &[PathBuf], command: &Command) -> Vec<Observations> {
        let commands = inputs.iter().map(|program| Command {
            program: program.clone(),
            ..command.without_args()
        });
        Vec::from_iter(commands.flat_map(|it| self.build.engine.cache().loaded_by_any_file(&it)))
    }

    fn produce(
        &self,
        job: &Job<'_>,
        action: &Action,
        folder: &Path,
    ) -> gpumake_engine::Result<Product> {
        action.outputs.iter().try_for_each(|path| remove(path))?;
        let mut output = job.execute(action)?;
        if output.status.success() {
            for file in unlisted_files(folder, &action.outputs)? {
                remove(&file)?;
                let name = file.strip_prefix(folder).unwrap_or(&file).display();
                let warning = format!("warning: removed `{name}`, which `outputs` does not list\n");
                output.stderr.extend(warning.as_bytes());
            }
            self.check_written()?;
        }
        Ok(output.into())
    }

    fn check_written(&self) -> io::Result<()> {
        let mut outputs = self.step.outputs.iter();
        match outputs.find(|output| !self.build.absolute(output).is_file()) {
            Some(missing) => Err(io::Error::other(format!(
                "the command did not write `{}`\n\
                 hint: it must write each of its `outputs` into `${{out}}`",
                missing.display()
            ))),
            None => Ok(()),
        }
    }
}

/// The files below `folder` that are not among `outputs`.
fn unlisted_files(folder: &Path, outputs: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let listed: std::collections::HashSet<&Path> = outputs.iter().map(PathBuf::as_path).collect();
    let mut unlisted = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_dir() && !listed.contains(entry.path()) {
            unlisted.push(entry.into_path());
        }
    }
    Ok(unlisted)
}
