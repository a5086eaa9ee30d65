//! Plans generated files.

use std::path::{Path, PathBuf};

use gpumake_engine::Command;
use indexmap::IndexSet;

use super::planner::Planner;
use super::step::{BuildStepId, ToolCall, Work};
use crate::manifest::{Mistake, Text};
use crate::target::{DataFile, Generate, Generator, TargetId};
use crate::tools::GeneratorProgram;

impl Planner<'_> {
    pub(super) fn generate(&mut self, id: TargetId, generate: &Generate) {
        let folder = generate.folder.clone();
        let (work, after) = match &generate.generator {
            Generator::Contents(text) => (Work::Write(text.clone()), Vec::new()),
            Generator::Command {
                program,
                args,
                directory,
                inputs,
            } => match self
                .generator_program(id, program, directory)
                .and_then(|it| Ok((it, self.used_by_generator(id)?)))
            {
                Ok((
                    GeneratorProgram {
                        path: program,
                        behind,
                    },
                    after,
                )) => {
                    let root = self.inputs.layout.root();
                    let directory = root.components().chain(directory.components());
                    let command = Command::new(&program, PathBuf::from_iter(directory)).args(args);
                    let made = (after.iter()).flat_map(|&step| &self.plan.step(step).outputs);
                    let inputs = inputs
                        .iter()
                        .chain(made)
                        .chain(behind.iter().flatten())
                        .chain([&program])
                        .cloned()
                        .collect();
                    let call = ToolCall::new(command, inputs);
                    let is_cacheable = behind.is_some();
                    (
                        Work::Generate {
                            call,
                            folder,
                            is_cacheable,
                        },
                        after,
                    )
                }
                Err(mistake) => (Work::Unbuildable(mistake), Vec::new()),
            },
        };
        let outputs = Vec::from_iter(generate.paths());
        let step = self.add(work, outputs[0].clone(), after);
        self.plan.steps[step.0].outputs = outputs;
        let product = self.product(id);
        product.generated = Some(generate.folder.clone());
        product.loose_files = Vec::from_iter(generate.outputs.iter().map(|output| {
            let (source, destination) = (generate.folder.join(&output.value), output.value.clone());
            (
                DataFile {
                    source,
                    destination,
                },
                Some(step),
            )
        }));
        product.ready.push(step);
        product.goals.push(step);
    }

    /// A command's program, by absolute path.
    fn generator_program(
        &self,
        id: TargetId,
        name: &Text,
        directory: &Path,
    ) -> Result<GeneratorProgram, Mistake> {
        let targets = self.inputs.targets;
        let Some(own) = targets.program_called(name, targets[id].uses.iter().map(|it| it.target))
        else {
            let found = self
                .inputs
                .toolset
                .generators
                .get(&(name.value.clone(), directory.to_owned()));
            return found.cloned().ok_or_else(|| not_found(name));
        };
        let native = self
            .native_programs
            .get(targets[own].name.as_str())
            .cloned();
        let native = native.transpose()?.map(|steps| steps[0]);
        let file = native.or(self.plan.product(own).file).ok_or_else(|| {
            name.mistake(format!(
                "`{name}` has no source for the build's architectures"
            ))
        })?;
        Ok(GeneratorProgram::binary(
            self.inputs.layout.root().join(self.output(file)),
        ))
    }

    /// The steps that make what a command reads: other generated files, and programs with the
    /// libraries that they load and their data files.
    fn used_by_generator(&self, id: TargetId) -> Result<Vec<BuildStepId>, Mistake> {
        let mut steps = IndexSet::new();
        for used in &self.inputs.targets[id].uses {
            let name = self.inputs.targets[used.target].name.as_str();
            if let Some(native) = self.native_programs.get(name) {
                steps.extend(native.clone()?);
                continue;
            }
            let product = self.plan.product(used.target);
            steps.extend(
                product
                    .file
                    .iter()
                    .chain(&product.ready)
                    .chain(&product.data),
            );
            steps.extend(
                product
                    .file
                    .map(|_| self.shared_libraries(used.target))
                    .unwrap_or_default(),
            );
        }
        Ok(steps.into_iter().collect())
    }
}

fn not_found(program: &Text) -> Mistake {
    if program.contains('/') {
        return program
            .mistake(format!("`{program}` is not executable"))
            .hint("make it so with chmod +x, or put its interpreter before it");
    }
    Mistake::of_machine(format!("cannot find the program `{program}`"))
        .at(program.offset)
        .hint("install it, or give its path, which starts with `./` beside the manifest")
}
