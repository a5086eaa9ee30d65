//! The list of AMD's architectures that a HIP compile is for.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::target_id::TargetId;

/// The architectures of a HIP compile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct AmdArchs(pub(super) BTreeSet<TargetId>);

impl AmdArchs {
    /// Each architecture, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &TargetId> {
        self.0.iter()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `gpu` has code here, with some setting of the features that it leaves open.
    pub fn run_on(&self, gpu: &TargetId) -> bool {
        let has_code = |gpu| self.iter().any(|arch| arch.runs_on(gpu));
        gpu.configurations().into_iter().any(has_code)
    }

    /// Those that a source's `own` list has too, or `None` if there are none.
    pub fn shared_with(&self, own: &Self) -> Option<Self> {
        let is_wanted = |arch: &&TargetId| own.iter().any(|it| it.overlaps(**arch));
        Some(Self::from_iter(self.iter().filter(is_wanted).cloned())).filter(|it| !it.is_empty())
    }
}

impl FromIterator<TargetId> for AmdArchs {
    fn from_iter<I: IntoIterator<Item = TargetId>>(archs: I) -> Self {
        Self(archs.into_iter().collect())
    }
}

impl fmt::Display for AmdArchs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Vec::from_iter(self.iter().map(TargetId::to_string)).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archs(text: &str) -> AmdArchs {
        text.split(',').map(|word| word.parse().unwrap()).collect()
    }

    #[test]
    fn a_source_keeps_the_builds_ids_that_its_own_do_not_contradict() {
        let build = archs("gfx1030,gfx90a:xnack+,gfx90a:xnack-");
        let shared = |own| build.shared_with(&archs(own)).map(|it| it.to_string());
        assert_eq!(shared("gfx90a").unwrap(), "gfx90a:xnack-, gfx90a:xnack+");
        assert_eq!(shared("gfx90a:xnack-,gfx942").unwrap(), "gfx90a:xnack-");
        assert_eq!(shared("gfx942"), None);
    }

    #[test]
    fn code_runs_on_its_own_processor() {
        let gpu = "gfx1100".parse().unwrap();
        assert!(archs("gfx90a,gfx1100").run_on(&gpu));
        assert!(archs("gfx11-generic").run_on(&gpu));
        assert!(!archs("gfx90a,gfx1101,gfx12-generic").run_on(&gpu));
    }
}
