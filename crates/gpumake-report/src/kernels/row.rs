//! One kernel on one architecture, with all that is reported about it.

use std::path::PathBuf;

use gpumake_engine::Digest;
use gpumake_toolchain::arch::Arch;
use gpumake_toolchain::binary::{self, Cubin, Kernel};
use serde::{Deserialize, Serialize};

use super::{Block, Multiprocessor, Occupancy};

/// The block size of a kernel that has no launch bound, unless one is given.
const DEFAULT_BLOCK_SIZE: u32 = 256;

/// The launch that occupancy is worked out for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// Threads in a block. Without it, each kernel's launch bound.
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

/// A kernel's resource use. [`Kernel`] documents the fields that the two share.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the rest are the fields of `Kernel`")]
pub struct Row {
    /// The demangled name, free of module ids.
    pub name: String,
    pub symbol: String,
    #[serde(with = "super::sm_name")]
    pub arch: Arch,
    /// The file that it was read from, and the member if that is an archive.
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    pub file: PathBuf,
    pub registers: u32,
    pub spill_store_bytes: u64,
    pub spill_load_bytes: u64,
    pub callee_spill_store_bytes: u64,
    pub callee_spill_load_bytes: u64,
    pub stack_bytes: u64,
    pub shared_bytes: u64,
    pub reserved_shared_bytes: u64,
    pub constant_bytes: u64,
    /// The `__constant__` variables that it shares with its module's other kernels.
    pub module_constant_bytes: u64,
    pub code_bytes: u64,
    #[serde(skip)]
    pub code_hash: Option<Digest>,
    pub barriers: u32,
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

impl Row {
    pub(super) fn new(kernel: &Kernel, cubin: &Cubin, launch: Launch) -> Self {
        let block = Block {
            threads: launch.block_size_of(kernel),
            registers: kernel.registers,
            shared_bytes: (kernel.shared_bytes).saturating_add(launch.dynamic_shared_bytes),
            barriers: kernel.barriers,
        };
        Self {
            name: binary::demangle(&kernel.symbol),
            symbol: kernel.symbol.clone(),
            arch: cubin.arch,
            file: PathBuf::new(),
            registers: kernel.registers,
            spill_store_bytes: kernel.spills.store_bytes,
            spill_load_bytes: kernel.spills.load_bytes,
            callee_spill_store_bytes: kernel.callee_spills.store_bytes,
            callee_spill_load_bytes: kernel.callee_spills.load_bytes,
            stack_bytes: kernel.stack_bytes,
            shared_bytes: kernel.shared_bytes,
            reserved_shared_bytes: kernel.reserved_shared_bytes,
            constant_bytes: kernel.constant_bytes,
            module_constant_bytes: cubin.constant_bytes,
            code_bytes: kernel.code_bytes,
            code_hash: kernel.code_hash,
            barriers: kernel.barriers,
            launch_bound: kernel.launch_bound(),
            block_size: block.threads,
            dynamic_shared_bytes: launch.dynamic_shared_bytes,
            occupancy: Multiprocessor::of(cubin.arch).map(|limits| limits.occupancy(block)),
            relocatable: false,
        }
    }

    /// Bytes stored by spills, its own and those of what it calls.
    pub fn all_spill_store_bytes(&self) -> u64 {
        self.spill_store_bytes + self.callee_spill_store_bytes
    }

    /// Bytes loaded by spills, its own and those of what it calls.
    pub fn all_spill_load_bytes(&self) -> u64 {
        self.spill_load_bytes + self.callee_spill_load_bytes
    }

    /// Whether it, or anything that it calls, spills.
    pub fn spills(&self) -> bool {
        self.all_spill_store_bytes() + self.all_spill_load_bytes() > 0
    }
}
