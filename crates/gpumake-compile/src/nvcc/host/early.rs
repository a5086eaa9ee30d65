//! Starts the host compile while cicc still runs.
//!
//! A run of cicc's front end gives the stub long before the pass is over. As the pass
//! may write the stub again meanwhile, the host compiler reads a copy.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Product, search};
use gpumake_toolchain::program::file_name;

use super::compile::HostCompile;
use crate::nvcc::artifacts::Stub;
use crate::nvcc::cutoff::Run;
use crate::plan::{Artifact, Step};

/// The result of a host compile that started from such a stub.
struct EarlyCompile(Product);

pub(super) struct EarlyStart {
    front_end: Artifact<Run>,
    /// Where cicc writes the stub.
    pub(super) stub: Artifact<Stub>,
    /// The copy, which the host code includes.
    included: PathBuf,
    result: Artifact<EarlyCompile>,
}

impl EarlyStart {
    pub(super) fn new(included: &Path, front_end: Artifact<Run>) -> Self {
        let name = format!("+written+{}", file_name(included));
        Self {
            front_end,
            stub: Artifact::at(included.with_file_name(name)),
            included: included.to_owned(),
            result: Artifact::at(included.with_file_name("+host.early")),
        }
    }

    /// `early` compiles if the front end had the right module id. `last` takes that result if
    /// cicc's final stub is the same, and otherwise compiles.
    pub(super) fn steps<'a>(
        &'a self,
        early: Step<'a>,
        last: Step<'a>,
        compile: &'a HostCompile,
    ) -> Vec<Step<'a>> {
        let early = early.after([&self.front_end]).gives(&self.result);
        let early = early.does(|context, mut action| {
            if let Some(run) = context.values.get(&self.front_end)
                && compile.module_id(context).as_deref() == Some(&run.module_id)
                && let Some(text) = &run.stub
            {
                self.copy_stub(text, &mut action)?;
                let result = EarlyCompile(compile.run(context, action)?);
                context.values.set(&self.result, result);
            }
            Ok(())
        });
        let last = last.after([&self.stub]).after([&self.result]);
        let last = last.does(|context, mut action| {
            let is_unchanged = self.copy_stub(&fs_err::read(self.stub.path())?, &mut action)?;
            Ok(match context.values.get(&self.result) {
                Some(early) if is_unchanged => early.0.clone(),
                _ => compile.run(context, action)?,
            })
        });
        vec![early, last]
    }

    /// Makes the copy from the `text` that cicc wrote, as an input of the host `compile`. It says
    /// whether the copy had that text already.
    fn copy_stub(&self, text: &[u8], compile: &mut Action) -> io::Result<bool> {
        // A line marker in it names its own file.
        let text = search::replace(text, file_name(self.stub.path()), file_name(&self.included));
        let was_current = std::fs::read(&self.included).is_ok_and(|copy| copy == text);
        if !was_current {
            fs_err::write(&self.included, text)?;
        }
        compile.inputs.insert(0, self.included.clone());
        Ok(was_current)
    }
}
