//! Plans the copies of data files beside a program.

use super::planner::Planner;
use super::step::Work;
use crate::target::TargetId;

impl Planner<'_> {
    /// Programs that list the same file share one copy.
    pub(super) fn data_files(&mut self, id: TargetId) {
        for file in &self.inputs.targets[id].settings.data {
            let output = self.inputs.layout.programs().join(&file.destination);
            let copy = (file.source.clone(), output.clone());
            let known = self.copies.get(&copy).copied();
            let step = known
                .unwrap_or_else(|| self.add(Work::Copy(file.source.clone()), output, Vec::new()));
            self.copies.insert(copy, step);
            self.product(id).data.push(step);
        }
    }
}
