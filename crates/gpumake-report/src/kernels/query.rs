//! The operations of `gpumake kernels`: list kernels, save a baseline, or check against one.

use std::path::{Path, PathBuf};

use gpumake_toolchain::binary;

use super::{Baseline, BaselineError, Comparison, Filter, Launch, Survey, Tolerance};

/// The kernels to report on, and the launch to compute their occupancy for.
#[derive(Clone, Debug)]
pub struct Query {
    /// Files, and folders to search.
    pub inputs: Vec<PathBuf>,
    /// Which of their kernels to keep.
    pub filter: Filter,
    /// Threads in a block, if the user has said.
    pub block_size: Option<u32>,
    /// Dynamic shared memory for each block, if the user has said.
    pub dynamic_shared_bytes: Option<u64>,
}

impl Query {
    /// The kernels, of those files that can be read.
    pub fn list(&self) -> Result<Survey, binary::Error> {
        self.survey(self.launch_over(Launch::default()))
    }

    /// Writes the kernels to the baseline at `path`.
    pub fn save(&self, path: &Path) -> Result<Survey, BaselineError> {
        let launch = self.launch_over(Launch::default());
        let survey = self.complete_survey(launch)?;
        Baseline::new(&survey.rows, launch).save(path)?;
        Ok(survey)
    }

    /// Compares the kernels with the baseline at `path`, at its launch.
    pub fn check(
        &self,
        path: &Path,
        tolerances: &[Tolerance],
    ) -> Result<(Survey, Comparison), BaselineError> {
        let mut before = Baseline::load(path)?;
        if self.launch_over(before.launch) != before.launch {
            return Err(BaselineError::OtherLaunch(path.to_owned()));
        }
        (before.kernels).retain(|record| self.filter.keeps_record(record));
        let survey = self.complete_survey(before.launch)?;
        let after = Baseline::new(&survey.rows, before.launch);
        Ok((survey, Comparison::new(before, after, tolerances)?))
    }

    /// `base`, with the values that the user has given in place of its own.
    fn launch_over(&self, base: Launch) -> Launch {
        Launch {
            block_size: self.block_size.or(base.block_size),
            dynamic_shared_bytes: (self.dynamic_shared_bytes).unwrap_or(base.dynamic_shared_bytes),
        }
    }

    fn survey(&self, launch: Launch) -> Result<Survey, binary::Error> {
        let mut survey = Survey::of(&self.inputs, launch)?;
        survey.rows.retain(|row| self.filter.keeps(row));
        Ok(survey)
    }

    /// Fails on an unreadable file or an empty result, since a check of only some kernels could
    /// pass wrongly.
    fn complete_survey(&self, launch: Launch) -> Result<Survey, BaselineError> {
        let mut survey = self.survey(launch)?;
        if let Some(error) = survey.unreadable.drain(..).next() {
            return Err(error.into());
        }
        if survey.rows.is_empty() {
            return Err(BaselineError::NoKernels(self.inputs.clone()));
        }
        Ok(survey)
    }
}
