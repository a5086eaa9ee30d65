//! Plans a tuned kernel: its headers, and the nvcc command with which the tuner compiles it.

use super::{Planner, Work};
use crate::manifest::Mistake;
use crate::target::TargetId;
use crate::tuning::Tune;

impl Planner<'_> {
    pub(super) fn tune(&mut self, id: TargetId, tune: &Tune) -> Result<(), Mistake> {
        let folder = self.inputs.layout.generated(&tune.tunable.name);
        for (name, text) in &tune.headers {
            let step = self.add(Work::Write(text.clone()), folder.join(name), Vec::new());
            let product = self.product(id);
            product.ready.push(step);
            product.goals.push(step);
        }
        self.product(id).generated = Some(folder.clone());
        if tune.is_cuda() {
            let header = folder.join(tune.tunable.candidate_header());
            let text = tune.tunable.candidate_macros();
            let step = self.add(Work::Write(text), header, Vec::new());
            self.product(id).goals.push(step);
            let mut around = self.surroundings(id);
            // Candidates compile at the same time, and would keep their files in one place.
            around.flags.switches.keep_intermediates = None;
            let compiler = self.cuda_compiler(&around, &around.flags, Vec::new(), &folder)?;
            self.product(id).tuning_compiler = Some(compiler);
        }
        Ok(())
    }
}
