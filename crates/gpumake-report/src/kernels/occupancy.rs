//! Theoretical occupancy: how many of a kernel's blocks fit on one multiprocessor at once.

use std::fmt;

use serde::Serialize;

use super::Multiprocessor;

const WARP_THREADS: u32 = 32;
const BLOCK_THREADS: u32 = 1024;
const REGISTERS: u64 = 64 * 1024;
/// A warp's registers are allocated in multiples of this.
const REGISTER_UNIT: u64 = 256;
/// The per-block register limit is checked with the warps rounded up to a multiple of this, even on
/// a GPU with fewer sub-partitions.
const CHECKED_PARTITIONS: u64 = 4;

/// What one block of a launch needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its threads.
    pub threads: u32,
    /// Registers for each thread.
    pub registers: u32,
    /// Static and dynamic shared memory together.
    pub shared_bytes: u64,
    /// Named barriers.
    pub barriers: u32,
}

/// A resource that keeps one more block from fitting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The register file.
    Registers,
    /// The file of scalar registers, on AMD's GPUs.
    Sgprs,
    /// Shared memory, or LDS.
    SharedMemory,
    /// Named barriers.
    Barriers,
    /// The number of resident blocks.
    Blocks,
    /// The number of resident warps.
    Warps,
}

/// How well a launch fills a multiprocessor.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Occupancy {
    /// Resident blocks; none if the launch would fail.
    pub blocks: u32,
    /// Resident warps.
    pub warps: u32,
    /// Those warps as a percentage of the most that can be resident, to one decimal place.
    /// On AMD's GPUs, `waves_per_simd` as such a percentage.
    pub percent: f64,
    /// The compiler's figure for AMD's GPUs, which is not rounded down to whole blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waves_per_simd: Option<u32>,
    /// Every resource that allows no further block.
    pub limited_by: Vec<Limit>,
}

impl Multiprocessor {
    /// The occupancy of `block`, as the driver works it out for a kernel that has opted in to
    /// all the shared memory that it asks for.
    pub fn occupancy(&self, block: Block) -> Occupancy {
        let block_warps = block.threads.div_ceil(WARP_THREADS).max(1);
        let most_warps = self.threads / WARP_THREADS;
        let by_warps = match block.threads {
            ..=BLOCK_THREADS => most_warps / block_warps,
            _ => 0,
        };
        let by_barriers = self
            .barriers
            .and_then(|all| all.checked_div(block.barriers));
        let limits = [
            (Limit::Registers, self.by_registers(block, block_warps)),
            (Limit::SharedMemory, self.by_shared_memory(block)),
            (Limit::Barriers, by_barriers),
            (Limit::Blocks, Some(self.blocks)),
            (Limit::Warps, Some(by_warps)),
        ];
        let blocks = limits.iter().filter_map(|limit| limit.1).min().unwrap_or(0);
        let warps = blocks * block_warps;
        let reached = limits.iter().filter(|limit| limit.1 == Some(blocks));
        Occupancy {
            blocks,
            warps,
            percent: percent(warps, most_warps),
            waves_per_simd: None,
            limited_by: reached.map(|limit| limit.0).collect(),
        }
    }

    fn by_registers(&self, block: Block, block_warps: u32) -> Option<u32> {
        let (block_warps, partitions) = (u64::from(block_warps), u64::from(self.partitions));
        let warp_registers =
            (u64::from(block.registers) * u64::from(WARP_THREADS)).next_multiple_of(REGISTER_UNIT);
        let checked_warps = block_warps.next_multiple_of(CHECKED_PARTITIONS);
        if warp_registers.saturating_mul(checked_warps) > self.block_registers.into() {
            return Some(0);
        }
        let partition_warps = (REGISTERS / partitions).checked_div(warp_registers)?;
        Some((partition_warps * partitions / block_warps) as u32)
    }

    fn by_shared_memory(&self, block: Block) -> Option<u32> {
        if block.shared_bytes > self.block_shared_bytes {
            return Some(0);
        }
        let given =
            (block.shared_bytes + self.reserved_shared_bytes).next_multiple_of(self.shared_unit);
        Some(self.shared_bytes.checked_div(given)? as u32)
    }
}

/// To one decimal place.
pub(super) fn percent(part: u32, whole: u32) -> f64 {
    (f64::from(part) * 1000.0 / f64::from(whole)).round() / 10.0
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Registers => "registers",
            Self::Sgprs => "SGPRs",
            Self::SharedMemory => "shared memory",
            Self::Barriers => "barriers",
            Self::Blocks => "blocks",
            Self::Warps => "warps",
        })
    }
}
