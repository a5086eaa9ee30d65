//! Occupancy on AMD's GPUs: how many of a kernel's wavefronts fit on one SIMD at once.
//!
//! The limits are those that clang 22 applies for `-Rpass-analysis=kernel-resource-usage`.

use gpumake_toolchain::arch::Processor;
use gpumake_toolchain::binary::amd::Kernel;

use super::occupancy::percent;
use super::{Limit, Occupancy};

const KIB: u64 = 1024;

/// The SIMDs that the wavefronts of one block share: a compute unit, or on RDNA usually a pair.
#[derive(Clone, Copy, Debug)]
pub struct ComputeUnit<'a> {
    kernel: &'a Kernel,
    simds: u32,
    /// Resident wavefronts on each SIMD.
    waves: u32,
    /// Vector registers in each lane of a SIMD.
    vgprs: u32,
    /// A wavefront's vector registers are allocated in multiples of this.
    vgpr_unit: u32,
    /// The registers in each of [`Kernel::vgpr_blocks`].
    vgpr_block: u32,
    /// From RDNA on, each wavefront has its own full set.
    can_lack_sgprs: bool,
    lds_bytes: u64,
    block_lds_bytes: u64,
    barriers: u32,
}

impl<'a> ComputeUnit<'a> {
    /// A processor's unit in the mode that `kernel` asks for, if its limits are known.
    pub fn of(processor: Processor, kernel: &'a Kernel) -> Option<Self> {
        let gcn = Self {
            kernel,
            simds: 4,
            waves: 10,
            vgprs: 256,
            vgpr_unit: 4,
            vgpr_block: 4,
            can_lack_sgprs: true,
            lds_bytes: 64 * KIB,
            block_lds_bytes: 64 * KIB,
            barriers: 16,
        };
        let cdna = |lds_bytes| Self {
            waves: 8,
            vgprs: 512,
            vgpr_unit: 8,
            vgpr_block: 8,
            lds_bytes,
            block_lds_bytes: lds_bytes,
            ..gcn
        };
        // A wavefront of 32 threads has the room for twice the registers.
        let scale = match kernel.wavefront_size {
            64 => 1,
            32 => 2,
            _ => return None,
        };
        let units = if kernel.wgp_mode { 2 } else { 1 };
        let rdna = |waves, vgprs: u32, vgpr_unit: u32| Self {
            simds: 2 * units,
            waves,
            vgprs: vgprs * scale,
            vgpr_unit: vgpr_unit * scale,
            vgpr_block: 4 * scale,
            can_lack_sgprs: false,
            lds_bytes: gcn.lds_bytes * u64::from(units),
            barriers: gcn.barriers * units,
            ..gcn
        };
        Some(match processor.name().strip_prefix("gfx")? {
            "801" | "802" | "803" | "805" | "810" => gcn,
            "900" | "902" | "904" | "906" | "908" | "909" | "90c" | "9-generic" => gcn,
            "90a" | "940" | "941" | "942" | "9-4-generic" => cdna(64 * KIB),
            "950" => cdna(160 * KIB),
            "1010" | "1011" | "1012" | "1013" | "10-1-generic" => rdna(20, 512, 4),
            "1030" | "1031" | "1032" | "1033" | "1034" | "1035" | "1036" | "10-3-generic" => {
                rdna(16, 512, 8)
            }
            "1102" | "1103" | "1150" | "1152" | "1153" | "11-generic" => rdna(16, 512, 8),
            "1100" | "1101" | "1151" | "1200" | "1201" | "12-generic" => rdna(16, 768, 12),
            _ => return None,
        })
    }

    /// The block size that the compiler's figure is for: the kernel's bound, unless blocks of one
    /// wavefront fill the unit better.
    pub fn best_block_size(&self) -> u32 {
        let waves = |threads| self.occupancy(threads, 0).waves_per_simd;
        let bound = self.kernel.maximum_threads;
        let one_wave = self.kernel.wavefront_size.min(bound);
        if waves(one_wave) > waves(bound) {
            one_wave
        } else {
            bound
        }
    }

    /// The occupancy of blocks of `threads`, each with `dynamic_lds_bytes` beside its static LDS.
    pub fn occupancy(&self, threads: u32, dynamic_lds_bytes: u64) -> Occupancy {
        let block_waves = threads.div_ceil(self.kernel.wavefront_size).max(1);
        let lds_bytes = self.kernel.lds_bytes.saturating_add(dynamic_lds_bytes);
        let by_lds = match lds_bytes <= self.block_lds_bytes {
            true => self.lds_bytes.checked_div(lds_bytes).map(|it| it as u32),
            false => Some(0),
        };
        // Each limit is the wavefronts that it allows on the whole unit.
        let of_blocks = |blocks: u32| blocks.saturating_mul(block_waves);
        let limits = [
            (
                Limit::Registers,
                self.by_vgprs(self.kernel.vector_registers),
            ),
            (Limit::Sgprs, self.by_sgprs()),
            (Limit::SharedMemory, by_lds.map(of_blocks)),
            // A block of one wavefront needs no barrier.
            (
                Limit::Barriers,
                (block_waves > 1).then(|| of_blocks(self.barriers)),
            ),
            (
                Limit::Warps,
                Some(of_blocks(self.waves * self.simds / block_waves)),
            ),
        ];
        let needed = limits.iter().filter_map(|limit| limit.1).min().unwrap_or(0);
        let reserved = self.by_vgprs(self.kernel.vgpr_blocks * self.vgpr_block);
        let waves = reserved.map_or(needed, |reserved| reserved.min(needed));
        let per_simd = |waves: u32| waves.div_ceil(self.simds);
        let reached = limits
            .iter()
            .filter(|limit| limit.1.map(per_simd) == Some(per_simd(waves)));
        let mut limited_by = Vec::from_iter(reached.map(|limit| limit.0));
        // The compiler pads the registers up to any other limit, so padding is named only alone.
        if limited_by.is_empty() {
            limited_by.push(Limit::Registers);
        }
        let blocks = waves / block_waves;
        let waves_per_simd = if blocks == 0 { 0 } else { per_simd(waves) };
        Occupancy {
            blocks,
            warps: blocks * block_waves,
            percent: percent(waves_per_simd, self.waves),
            waves_per_simd: Some(waves_per_simd),
            limited_by,
        }
    }

    fn by_vgprs(&self, registers: u32) -> Option<u32> {
        let units = registers.div_ceil(self.vgpr_unit);
        Some((self.vgprs / self.vgpr_unit).checked_div(units)? * self.simds)
    }

    fn by_sgprs(&self) -> Option<u32> {
        let waves = match self.kernel.sgprs {
            ..=80 => return None,
            81..=88 => 9,
            89..=100 => 8,
            _ => 7,
        };
        self.can_lack_sgprs.then_some(waves * self.simds)
    }
}
