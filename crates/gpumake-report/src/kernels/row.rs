//! One kernel on one architecture, with all that is reported about it.

use std::path::{Path, PathBuf};

use gpumake_engine::Digest;
use gpumake_toolchain::arch::TargetId;
use gpumake_toolchain::binary::amd;
use gpumake_toolchain::binary::{self, Architecture, Cubin, Error, Format, Image, Kernel};
use serde::{Deserialize, Serialize};

use super::foreign::is_device_runtime_kernel;
use super::{Block, ComputeUnit, Multiprocessor, Occupancy};

/// The block size of a kernel that has no launch bound, unless one is given.
const DEFAULT_BLOCK_SIZE: u32 = 256;

/// The launch that occupancy is worked out for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// Threads in a block. Without it, each kernel's launch bound, or its best size on AMD's GPUs.
    pub block_size: Option<u32>,
    /// Dynamic shared memory for each block.
    pub dynamic_shared_bytes: u64,
}

impl Launch {
    /// The size nearest to the one asked for that `kernel` can be launched with.
    fn block_size_of(self, kernel: &Kernel) -> u32 {
        match (self.block_size, kernel.launch_bound()) {
            (Some(asked), Some(bound)) if kernel.required_threads.is_none() => asked.min(bound),
            (asked, bound) => bound.or(asked).unwrap_or(DEFAULT_BLOCK_SIZE),
        }
    }
}

/// A kernel's resource use. [`Kernel`] and [`amd::Kernel`] document the figures.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the rest are the fields of `Kernel`")]
pub struct Row {
    /// The demangled name, free of module ids.
    pub name: String,
    pub symbol: String,
    pub arch: Architecture,
    /// The file that it was read from, and the member if that is an archive.
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    pub file: PathBuf,
    /// On AMD's GPUs, the vector registers.
    pub registers: u32,
    pub spill_store_bytes: u64,
    /// On AMD's GPUs, the scratch memory.
    pub stack_bytes: u64,
    /// On AMD's GPUs, the LDS.
    pub shared_bytes: u64,
    pub code_bytes: u64,
    #[serde(skip)]
    pub code_hash: Option<Digest>,
    #[serde(flatten)]
    pub vendor: VendorFigures,
    pub launch_bound: Option<u32>,
    /// The block size that occupancy is for.
    pub block_size: u32,
    /// The dynamic shared memory that occupancy is for.
    pub dynamic_shared_bytes: u64,
    /// Absent for an architecture whose limits are not known.
    pub occupancy: Option<Occupancy>,
    /// Whether a device link may still change these figures.
    pub relocatable: bool,
}

/// The figures that only one vendor's kernels have.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[allow(missing_docs, reason = "each is a vendor")]
pub enum VendorFigures {
    Nvidia(NvidiaFigures),
    Amd(AmdFigures),
}

/// The figures that only a cubin's kernels have.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the rest are the fields of `Kernel`")]
pub struct NvidiaFigures {
    pub spill_load_bytes: u64,
    pub callee_spill_store_bytes: u64,
    pub callee_spill_load_bytes: u64,
    pub reserved_shared_bytes: u64,
    pub constant_bytes: u64,
    /// The `__constant__` variables that it shares with its module's other kernels.
    pub module_constant_bytes: u64,
    pub barriers: u32,
}

/// The figures that only a code object's kernels have.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "these are the fields of `amd::Kernel`")]
pub struct AmdFigures {
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub vgpr_spills: u32,
    pub sgpr_spills: u32,
    pub dynamic_stack: bool,
    pub argument_bytes: u64,
    pub wavefront_size: u32,
}

impl NvidiaFigures {
    /// Bytes loaded by spills, the kernel's own and those of what it calls.
    pub fn all_spill_load_bytes(&self) -> u64 {
        self.spill_load_bytes + self.callee_spill_load_bytes
    }
}

impl Row {
    /// The kernels of an image that is shown as being in `file`. Only machine code has any.
    pub(super) fn all_in(image: &Image, file: &Path, launch: Launch) -> Result<Vec<Self>, Error> {
        let rows = match (image.format, image.arch) {
            (Format::Cubin, _) => {
                let cubin = image.cubin()?;
                let own = (cubin.kernels.iter()).filter(|it| !is_device_runtime_kernel(&it.symbol));
                Vec::from_iter(own.map(|kernel| Self::of_nvidia(kernel, &cubin, launch)))
            }
            (Format::CodeObject, Architecture::Amd(target)) => {
                let kernels = image.code_object()?.kernels;
                Vec::from_iter(kernels.iter().map(|it| Self::of_amd(it, target, launch)))
            }
            _ => Vec::new(),
        };
        let placed = |row| Self {
            arch: image.arch,
            file: file.to_owned(),
            relocatable: image.relocatable,
            ..row
        };
        Ok(rows.into_iter().map(placed).collect())
    }

    fn of_nvidia(kernel: &Kernel, cubin: &Cubin, launch: Launch) -> Self {
        let block = Block {
            threads: launch.block_size_of(kernel),
            registers: kernel.registers,
            shared_bytes: (kernel.shared_bytes).saturating_add(launch.dynamic_shared_bytes),
            barriers: kernel.barriers,
        };
        Self {
            name: binary::demangle(&kernel.symbol),
            symbol: kernel.symbol.clone(),
            arch: Architecture::Nvidia(cubin.arch),
            file: PathBuf::new(),
            registers: kernel.registers,
            spill_store_bytes: kernel.spills.store_bytes,
            stack_bytes: kernel.stack_bytes,
            shared_bytes: kernel.shared_bytes,
            code_bytes: kernel.code_bytes,
            code_hash: kernel.code_hash,
            vendor: VendorFigures::Nvidia(NvidiaFigures {
                spill_load_bytes: kernel.spills.load_bytes,
                callee_spill_store_bytes: kernel.callee_spills.store_bytes,
                callee_spill_load_bytes: kernel.callee_spills.load_bytes,
                reserved_shared_bytes: kernel.reserved_shared_bytes,
                constant_bytes: kernel.constant_bytes,
                module_constant_bytes: cubin.constant_bytes,
                barriers: kernel.barriers,
            }),
            launch_bound: kernel.launch_bound(),
            block_size: block.threads,
            dynamic_shared_bytes: launch.dynamic_shared_bytes,
            occupancy: Multiprocessor::of(cubin.arch).map(|limits| limits.occupancy(block)),
            relocatable: false,
        }
    }

    fn of_amd(kernel: &amd::Kernel, target: TargetId, launch: Launch) -> Self {
        let unit = ComputeUnit::of(target.processor, kernel);
        let bound = kernel.maximum_threads;
        let block_size = (kernel.required_threads)
            .or(launch.block_size.map(|asked| asked.min(bound)))
            .unwrap_or_else(|| unit.map_or(bound, |unit| unit.best_block_size()));
        Self {
            name: binary::demangle(&kernel.symbol),
            symbol: kernel.symbol.clone(),
            arch: Architecture::Amd(target),
            file: PathBuf::new(),
            registers: kernel.vector_registers,
            spill_store_bytes: kernel.spill_store_bytes(),
            stack_bytes: kernel.scratch_bytes,
            shared_bytes: kernel.lds_bytes,
            code_bytes: kernel.code_bytes,
            code_hash: Some(kernel.code_hash),
            vendor: VendorFigures::Amd(AmdFigures {
                vgprs: kernel.vgprs,
                agprs: kernel.agprs,
                sgprs: kernel.sgprs,
                vgpr_spills: kernel.vgpr_spills,
                sgpr_spills: kernel.sgpr_spills,
                dynamic_stack: kernel.dynamic_stack,
                argument_bytes: kernel.argument_bytes,
                wavefront_size: kernel.wavefront_size,
            }),
            launch_bound: Some(bound),
            block_size,
            dynamic_shared_bytes: launch.dynamic_shared_bytes,
            occupancy: unit.map(|unit| unit.occupancy(block_size, launch.dynamic_shared_bytes)),
            relocatable: false,
        }
    }

    /// Its further figures, if it is for an NVIDIA GPU.
    pub fn nvidia(&self) -> Option<&NvidiaFigures> {
        match &self.vendor {
            VendorFigures::Nvidia(figures) => Some(figures),
            VendorFigures::Amd(_) => None,
        }
    }

    /// Its further figures, if it is for an AMD GPU.
    pub fn amd(&self) -> Option<&AmdFigures> {
        match &self.vendor {
            VendorFigures::Amd(figures) => Some(figures),
            VendorFigures::Nvidia(_) => None,
        }
    }

    /// Bytes stored by spills: its own, and those of what it calls where these are known.
    pub fn all_spill_store_bytes(&self) -> u64 {
        self.spill_store_bytes + self.nvidia().map_or(0, |it| it.callee_spill_store_bytes)
    }

    /// Whether it, or anything that it calls, is known to spill.
    pub fn spills(&self) -> bool {
        let loads = self.nvidia().map_or(0, NvidiaFigures::all_spill_load_bytes);
        self.all_spill_store_bytes() + loads > 0
    }
}
