//! Plans generated files.

use std::path::PathBuf;

use super::{BuildStepId, Planner, ToolCall, Work};
use crate::manifest::{Mistake, Text};
use crate::target::{Generate, Recipe, TargetId};

impl Planner<'_> {
    pub(super) fn generate(&mut self, id: TargetId, generate: &Generate) {
        let folder = generate.folder.clone();
        let (work, after) = match &generate.recipe {
            Recipe::Contents(text) => (Work::Write(text.clone()), Vec::new()),
            Recipe::Command {
                program,
                args,
                inputs,
            } => match self.generator(id, program) {
                Ok((program, after)) => {
                    let mut call = ToolCall::new(&program);
                    call.args(args);
                    let built = after.iter().map(|&step| self.output(step).to_owned());
                    call.inputs = inputs.iter().cloned().chain(built).collect();
                    call.inputs.push(program);
                    (Work::Generate { call, folder }, after)
                }
                Err(mistake) => (Work::Refused(mistake), Vec::new()),
            },
        };
        let step = self.add_with_outputs(work, generate.paths().collect(), after);
        let product = self.product(id);
        product.generated = Some(generate.folder.clone());
        product.ready.push(step);
        product.goals.push(step);
    }

    /// A command's program, by absolute path. If it is the project's own, it comes with the steps
    /// that make it and the libraries that it loads.
    fn generator(&self, id: TargetId, name: &Text) -> Result<(PathBuf, Vec<BuildStepId>), Mistake> {
        let Some(own) = self.inputs.targets[id].uses.first() else {
            let found = self.inputs.toolset.generators.get(name.as_str());
            return Ok((found.ok_or_else(|| not_found(name))?.clone(), Vec::new()));
        };
        let file = self.plan.product(own.target).file.ok_or_else(|| {
            name.mistake(format!(
                "`{name}` has no source for the build's architectures"
            ))
        })?;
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
