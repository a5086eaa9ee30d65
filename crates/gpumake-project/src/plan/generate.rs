//! Plans generated files.

use std::path::Path;

use super::{Call, Planner, Step, StepId, Tool, Work};
use crate::target::{Generate, Recipe, TargetId};

impl Planner<'_> {
    pub(super) fn generate(&mut self, id: TargetId, generate: &Generate) {
        let (work, after) = match &generate.recipe {
            Recipe::Contents(text) => (Work::Write(text.clone()), Vec::new()),
            Recipe::Command {
                program,
                args,
                inputs,
            } => {
                let after = self.own_program(id);
                let built = after
                    .first()
                    .map(|&step| Path::new(".").join(self.output(step)));
                let mut call = Call::new(built.as_deref().unwrap_or(Path::new(&program.value)));
                call.args(args);
                call.inputs.extend(inputs.iter().cloned());
                call.inputs
                    .extend(after.iter().map(|&step| self.output(step).to_owned()));
                (Work::Tool(Tool::Generate, call), after)
            }
        };
        let outputs = generate
            .outputs
            .iter()
            .map(|output| generate.folder.join(&output.value))
            .collect();
        let step = StepId(self.plan.steps.len());
        self.plan.steps.push(Step {
            work,
            outputs,
            after,
        });
        let product = self.product(id);
        product.generated = Some(generate.folder.clone());
        product.ready.push(step);
        product.goals.push(step);
    }

    /// The steps of the project's program that a command runs, and of the libraries that it loads.
    fn own_program(&self, id: TargetId) -> Vec<StepId> {
        let programs = self.inputs.targets[id].uses.iter().map(|used| used.target);
        let with_libraries = |program| {
            self.plan
                .product(program)
                .file
                .into_iter()
                .chain(self.shared_libraries(program))
        };
        programs.flat_map(with_libraries).collect()
    }
}
