//! Counts spilled bytes from a cubin alone.
//!
//! `ptxas -v` prints these sums, but from CUDA 13 that flag changes the cubin. They can be
//! recovered: ptxas marks every spill and refill instruction in an annotation, and each instruction
//! encodes its width.

use std::ops::AddAssign;

use super::Damage;
use super::attributes::{self, Attributes};
use super::fields::Fields;

const SPILL_OR_REFILL: u32 = 1;

/// Bytes moved, by an instruction's 3-bit size field.
const WIDTHS: [u64; 8] = [1, 1, 2, 2, 4, 8, 16, 16];

/// Bytes of registers moved to and from local memory, each instruction counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spills {
    /// Bytes stored.
    pub store_bytes: u64,
    /// Bytes loaded.
    pub load_bytes: u64,
}

impl Spills {
    /// Whether anything is spilled.
    pub fn any(self) -> bool {
        self != Self::default()
    }
}

impl AddAssign for Spills {
    fn add_assign(&mut self, other: Self) {
        self.store_bytes += other.store_bytes;
        self.load_bytes += other.load_bytes;
    }
}

/// The spills in a section of code: those before `boundary`, and those from there on.
pub(super) fn count(
    info: &Attributes,
    code: &[u8],
    arch_number: u32,
    boundary: u64,
) -> Result<(Spills, Spills), Damage> {
    let (mut before, mut after) = (Spills::default(), Spills::default());
    for annotations in info.all(attributes::ANNOTATIONS) {
        // The length of any other kind of annotation is unknown, so nothing after one can be read.
        let spills = annotations
            .pairs()
            .take_while(|&(kind, _)| kind == SPILL_OR_REFILL);
        for (_, offset) in spills {
            let moved = decode(Fields(code), offset as usize, arch_number)?;
            if u64::from(offset) < boundary {
                before += moved;
            } else {
                after += moved;
            }
        }
    }
    Ok((before, after))
}

/// What one instruction moves. Instructions are 64 bits long before sm_70, and 128 bits since.
fn decode(code: Fields, offset: usize, arch_number: u32) -> Result<Spills, Damage> {
    let low = code.u64(offset)?;
    let (is_store, is_load, size) = if arch_number < 70 {
        (low >> 51 == 0x1dea, low >> 51 == 0x1de8, low >> 48)
    } else {
        let high = code.u64(offset + 8)?;
        (low & 0x1ff == 0x187, low & 0x1ff == 0x183, high >> 9)
    };
    let width = WIDTHS[(size & 7) as usize];
    Ok(Spills {
        store_bytes: if is_store { width } else { 0 },
        load_bytes: if is_load { width } else { 0 },
    })
}
