//! The resource limits of one multiprocessor (SM) of each architecture.
//!
//! The figures are those of the toolkit's `cuda_occupancy.h` and `cuda/__device/arch_traits.h`.

use gpumake_toolchain::arch::Arch;

const KIB: u64 = 1024;

/// The resources that the blocks on one multiprocessor share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Multiprocessor {
    /// Resident threads.
    pub threads: u32,
    /// Resident blocks.
    pub blocks: u32,
    /// Bytes of shared memory.
    pub shared_bytes: u64,
    /// Bytes of shared memory that one block may ask for.
    pub block_shared_bytes: u64,
    /// Bytes of shared memory that the driver adds to each block.
    pub reserved_shared_bytes: u64,
    /// Shared memory is allocated in multiples of this.
    pub shared_unit: u64,
    /// Registers that one block may use.
    pub block_registers: u32,
    /// The sub-partitions of the register file. All of a warp's registers come from one.
    pub partitions: u32,
    /// Named barriers, where they can run out.
    pub barriers: Option<u32>,
}

impl Multiprocessor {
    /// The multiprocessor of an architecture, if it is a known one.
    pub fn of(arch: Arch) -> Option<Self> {
        let number = arch.capability.number();
        let (threads, blocks, shared_kib, barriers) = match number {
            50 | 53 | 60 | 62 => (2048, 32, 64, None),
            52 | 61 | 70 | 72 => (2048, 32, 96, None),
            75 => (1024, 16, 64, None),
            80 => (2048, 32, 164, None),
            86 | 88 => (1536, 16, 100, None),
            87 => (1536, 16, 164, None),
            89 => (1536, 24, 100, None),
            90 | 100 => (2048, 32, 228, Some(64)),
            103 => (2048, 32, 228, Some(32)),
            107 => (1024, 16, 228, Some(16)),
            101 | 110 => (1536, 24, 228, Some(24)),
            120 | 121 => (1536, 24, 100, Some(24)),
            _ => return None,
        };
        let shared_bytes = shared_kib * KIB;
        let (reserved_shared_bytes, shared_unit) = if number < 80 { (0, 256) } else { (KIB, 128) };
        Some(Self {
            threads,
            blocks,
            shared_bytes,
            block_shared_bytes: match number {
                ..70 => 48 * KIB,
                _ => shared_bytes - reserved_shared_bytes,
            },
            reserved_shared_bytes,
            shared_unit,
            block_registers: match number {
                53 | 62 => 32 * 1024,
                _ => 64 * 1024,
            },
            partitions: if number == 60 { 2 } else { 4 },
            barriers,
        })
    }
}
