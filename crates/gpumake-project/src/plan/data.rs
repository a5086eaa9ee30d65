//! Plans the copies of data files beside a program.

use super::planner::Planner;
use super::step::Work;
use crate::target::{DataFile, TargetId};

impl Planner<'_> {
    /// Programs that list the same file share one copy.
    pub(super) fn data_files(&mut self, id: TargetId) {
        let target = &self.inputs.targets[id];
        let listed = target.settings.data.iter();
        let mut all = Vec::from_iter(listed.map(|file| (file.clone(), None)));
        for (used, folder) in &target.built_data {
            for (file, step) in &self.plan.product(used.target).loose_files {
                let (source, destination) = (file.source.clone(), folder.join(&file.destination));
                all.push((
                    DataFile {
                        source,
                        destination,
                    },
                    *step,
                ));
            }
        }
        for (
            DataFile {
                source,
                destination,
            },
            after,
        ) in all
        {
            let output = self.inputs.layout.programs().join(destination);
            let copy = (source.clone(), output.clone());
            let known = self.copies.get(&copy).copied();
            let step = known
                .unwrap_or_else(|| self.add(Work::Copy(source), output, Vec::from_iter(after)));
            self.copies.insert(copy, step);
            self.product(id).data.push(step);
        }
    }
}
