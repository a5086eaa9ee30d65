//! Has a pass compiled kernel by kernel, in [incremental mode](crate::nvcc::incremental).
//!
//! A file's first build is a whole one, whose kernels are then stored. Only if that has worked, and the
//! optimiser has been slow enough, does the next build go kernel by kernel.

use std::sync::Arc;

use gpumake_engine::{Key, Output, Reach, Result};

use super::history::History;
use super::pass::{Pass, Run};
use crate::nvcc::device_c::DeviceC;
use crate::nvcc::incremental::{self, Compiler, Kernels, Obstacle, Skeleton};
use crate::nvcc::messages;
use crate::nvcc::module_id::ModuleId;
use crate::plan::Artifact;
use crate::stages;

/// The skeleton, if it could be made.
pub(super) struct EarlySkeleton(Option<Arc<Skeleton>>);

pub(super) struct ByKernel<'a> {
    pass: &'a Pass<'a>,
    early: Artifact<EarlySkeleton>,
}

impl<'a> ByKernel<'a> {
    /// `None` unless the call asks for it, and its flags allow it.
    pub(super) fn new(pass: &'a Pass<'a>) -> Option<Self> {
        let early = Artifact::at(pass.own_file("skeleton"));
        let is_possible = incremental::objection(&pass.action.command).is_none();
        (pass.cutoff.is_incremental && is_possible).then_some(Self { pass, early })
    }

    /// Whether the file's last build has left its kernels.
    pub(super) fn is_ready(&self) -> bool {
        self.pass.cache().get(&self.key("is ready"), Reach::Local) == Some(true)
    }

    /// Compiles the skeleton beside the front end, with the module id that is expected.
    pub(super) fn start(&self, id: &ModuleId) {
        let skeleton = Skeleton::compile(self.compiler(), id).ok().map(Arc::new);
        (self.pass.context.values).set(&self.early, EarlySkeleton(skeleton));
    }

    /// Writes the PTX for the module id `id`, and says whether it could.
    pub(super) fn compile(&self, front_end: &Run, id: &ModuleId) -> Result<bool> {
        let ptx = self.pass.files.ptx.path();
        if !front_end.output.status.success() {
            return Ok(false);
        }
        self.explained(self.with_kernels(front_end, id, |kernels| kernels.compile(ptx)))
    }

    /// Whether the work was done. If not, users are told why.
    fn explained(&self, result: Result<(), Obstacle>) -> Result<bool> {
        match result {
            Err(Obstacle::Error(error)) => Err(error),
            result => Ok(result.inspect_err(|it| remark_whole(self.pass, it)).is_ok()),
        }
    }

    /// Stores the kernels of the PTX that the pass has made whole, with the messages of `output`.
    /// `whole` is the run that made it, if that has left the device code as C.
    pub(super) fn store(&self, whole: Option<&Run>, output: &Output, id: &ModuleId) -> Result<()> {
        let (pass, history) = (self.pass, History(self.pass));
        let stored = if !messages::precede_optimiser(output) {
            Err(Obstacle::Messages)
        } else if history
            .latest()
            .is_some_and(|it| history.is_worth_splitting(&it))
        {
            self.store_kernels(whole, output, id)
        } else {
            pass.cache().set(&self.key("is ready"), &false);
            return Ok(());
        };
        pass.cache()
            .set(&self.key("is ready"), &self.explained(stored)?);
        Ok(())
    }

    fn store_kernels(
        &self,
        whole: Option<&Run>,
        output: &Output,
        id: &ModuleId,
    ) -> Result<(), Obstacle> {
        let pass = self.pass;
        // Only the front end alone shows whether all the messages are its own.
        let front_end = &match whole.filter(|_| messages::count(output) == 0) {
            Some(run) => run.clone(),
            None => pass.run_front_end(Some(id))?,
        };
        if !messages::are_among(output, &front_end.output) {
            return Err(Obstacle::Messages);
        }
        let work = pass.context.job.work_of(stages::CICC, &pass.action.variant);
        self.with_kernels(front_end, id, |kernels| {
            kernels.store_whole(pass.files.ptx.path(), work)
        })
    }

    fn with_kernels(
        &self,
        front_end: &Run,
        id: &ModuleId,
        work: impl FnOnce(Kernels<'_>) -> Result<(), Obstacle>,
    ) -> Result<(), Obstacle> {
        let early = self.pass.context.values.get(&self.early);
        let skeleton = match early
            .and_then(|it| it.0.clone())
            .filter(|it| it.module_id == *id)
        {
            Some(skeleton) => skeleton,
            None => Arc::new(Skeleton::compile(self.compiler(), id)?),
        };
        work(Kernels {
            compiler: self.compiler(),
            skeleton: &skeleton,
            device_c: DeviceC {
                path: self.pass.device_c(),
                module_id: &front_end.module_id,
            },
            front_end: &front_end.output,
            stub: front_end.stub.as_deref().unwrap_or_default(),
            flags_key: self.pass.flags_key("kernel"),
            history_key: self.key("last build"),
        })
    }

    fn compiler(&self) -> Compiler<'a> {
        Compiler {
            context: self.pass.context,
            action: &self.pass.action,
            source: self.pass.files.source.path(),
            records_lines: self.pass.cutoff.tools.records_lines,
        }
    }

    fn key(&self, purpose: &str) -> Key {
        History(self.pass)
            .recent_key()
            .setting("incremental", purpose)
    }
}

pub(super) fn remark_whole(pass: &Pass<'_>, obstacle: &Obstacle) {
    let reason = format!("the file cannot be compiled kernel by kernel: {obstacle}");
    pass.context.job.remark(&pass.action, reason);
}
