//! Runs the command of a `[[generate]]`, or restores its outputs. Either way its folder ends up
//! with only the listed outputs, so later steps see the same files after a cache hit.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Job, Moment, Product, Stage};
use walkdir::WalkDir;

use super::performer::{Done, Failure, Performer};
use crate::output_folder::remove;
use crate::plan::ToolCall;

const GENERATE: Stage = Stage::new("generate", 1000, 256);

impl Performer<'_> {
    /// `folder` is absolute.
    pub(super) fn generate(&self, call: &ToolCall, folder: &Path) -> Result<Done, Failure> {
        let (root, started) = (self.build.layout.root(), Moment::after_all_writes());
        let mut action = self.action(GENERATE, call.command.clone());
        action.inputs = call.inputs.iter().map(|input| root.join(input)).collect();
        remove(folder)?;
        self.make_folders()?;
        let job = self.job();
        let product = job.build(&action.key()?, || {
            let mut product = self.produce(&job, &action, folder)?;
            if self.observe(&action.inputs, started).is_none() {
                product.observations = Err("an input changed while the command ran".to_owned());
            }
            Ok::<_, gpumake_engine::Error>(product)
        });
        let verdict = job.finish().verdict;
        let inputs = self.observe(&action.inputs, started);
        Ok(Done::of(product?.output, &verdict, inputs))
    }

    fn produce(
        &self,
        job: &Job<'_>,
        action: &Action,
        folder: &Path,
    ) -> gpumake_engine::Result<Product> {
        action.outputs.iter().try_for_each(|path| remove(path))?;
        let command =
            (self.build.layout.for_build_machine()).with_own_libraries(action.command.clone());
        let mut output = job.execute(&Action {
            command,
            ..action.clone()
        })?;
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
