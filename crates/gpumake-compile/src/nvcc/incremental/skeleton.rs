//! The module that a source gives when all its kernels are empty.
//!
//! It has the variables that the host can reach, and each kernel's tag and header. The header shows
//! the attributes that the device code as C does not, such as `__maxnreg__`.

use gpumake_engine::Output;

use super::attributes::HiddenAttributes;
use super::bodies::{self, Bodies, Tag};
use super::obstacle::{Obstacle, Result};
use super::parts::Compiler;
use super::ptx::{Kind, Module};
use super::source::Source;
use crate::nvcc::module_id::ModuleId;
use crate::stages;

pub(crate) struct Skeleton {
    pub(crate) module_id: ModuleId,
    pub(super) source: Source,
    pub(super) bodies: Bodies,
    pub(super) attributes: HiddenAttributes,
    pub(super) module: Module,
    pub(super) kernels: Vec<EmptyKernel>,
    pub(super) records_lines: bool,
    pub(super) output: Output,
}

pub(super) struct EmptyKernel {
    pub(super) name: String,
    pub(super) header: String,
    pub(super) tag: Tag,
}

impl Skeleton {
    pub(crate) fn compile(compiler: Compiler<'_>, id: &ModuleId) -> Result<Self> {
        let source = Source::read(compiler.source, &compiler.action.command.directory)?;
        let (bodies, attributes) = (Bodies::find(&source), HiddenAttributes::of(&source)?);
        let mut action = compiler.action(stages::SKELETON, "skeleton", id)?;
        action.portable = None;
        bodies.write(&source, (&[], &[]), &action.inputs[0])?;
        let output = compiler.context.job.execute(&action)?;
        if !output.status.success() {
            return Err(Obstacle::Bodies);
        }
        let module = Module::read(&action.outputs[0])?;
        let mut kernels = Vec::new();
        for kernel in module.symbols.iter().filter(|it| it.kind == Kind::Kernel) {
            kernels.push(EmptyKernel {
                name: kernel.name.clone(),
                header: kernel.header().to_owned(),
                tag: bodies::tag_in(&kernel.text).ok_or(Obstacle::Bodies)?,
            });
        }
        if kernels.len() < 2 {
            return Err(Obstacle::FewKernels);
        }
        Ok(Self {
            module_id: id.clone(),
            source,
            bodies,
            attributes,
            module,
            kernels,
            records_lines: compiler.records_lines,
            output,
        })
    }
}
