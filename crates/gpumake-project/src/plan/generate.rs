//! Plans generated files.

use std::path::PathBuf;

use gpumake_engine::Command;

use super::planner::Planner;
use super::step::{BuildStepId, ToolCall, Work};
use crate::manifest::{Mistake, Text};
use crate::target::{Generate, Generator, TargetId};

impl Planner<'_> {
    pub(super) fn generate(&mut self, id: TargetId, generate: &Generate) {
        let folder = generate.folder.clone();
        let (work, after) = match &generate.generator {
            Generator::Contents(text) => (Work::Write(text.clone()), Vec::new()),
            Generator::Command {
                program,
                args,
                inputs,
            } => match self.generator_program(id, program) {
                Ok((program, after)) => {
                    let command = Command::new(&program, self.inputs.layout.root()).args(args);
                    let inputs = [&inputs[..], &self.outputs(&after), &[program]].concat();
                    let call = ToolCall::new(command, inputs);
                    (Work::Generate { call, folder }, after)
                }
                Err(mistake) => (Work::Unbuildable(mistake), Vec::new()),
            },
        };
        let outputs = Vec::from_iter(generate.paths());
        let step = self.add(work, outputs[0].clone(), after);
        self.plan.steps[step.0].outputs = outputs;
        let product = self.product(id);
        product.generated = Some(generate.folder.clone());
        product.ready.push(step);
        product.goals.push(step);
    }

    /// A command's program, by absolute path. If it is the project's own, it comes with the steps
    /// that make it and the libraries that it loads.
    fn generator_program(
        &self,
        id: TargetId,
        name: &Text,
    ) -> Result<(PathBuf, Vec<BuildStepId>), Mistake> {
        let Some(own) = self.inputs.targets[id].uses.first() else {
            let found = self.inputs.toolset.generators.get(name.as_str());
            return Ok((found.ok_or_else(|| not_found(name))?.clone(), Vec::new()));
        };
        let Some(file) = self.plan.product(own.target).file else {
            let message = format!("`{name}` has no source for the build's architectures");
            return Err(name.mistake(message));
        };
        let after = std::iter::once(file).chain(self.shared_libraries(own.target));
        let program = self.inputs.layout.root().join(self.output(file));
        Ok((program, after.collect()))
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
