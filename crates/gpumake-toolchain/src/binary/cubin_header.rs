//! Reads a cubin's ELF header: its architecture.
//!
//! A cubin is a little-endian ELF file. Up to ABI version 7 the architecture's number is the low
//! byte of the ELF flags, and a further flag marks an `a` target. From version 8 the number is the
//! second byte, `a` is an attribute in `.nv.compat`, and `f` shows only in ptxas's recorded command.

use gpumake_engine::search;
use object::LittleEndian as LE;
use object::read::elf::FileHeader;

use super::Damage;
use super::attributes::Attributes;
use super::device_elf::{self, Elf};
use crate::arch::{Arch, Capability, Suffix};

const EM_CUDA: u16 = 190;
const ABI_7_SPECIFIC: u32 = 0x800;
const ABI_8_SPECIFIC: u32 = 0x8;
const COMPAT_SPECIFIC: u8 = 0x09;

impl<'a> Elf<'a> {
    pub(super) fn parse_cubin(bytes: &'a [u8]) -> Result<Self, Damage> {
        if !is_cubin(bytes) {
            return Err(Damage::new("an image is not a cubin"));
        }
        Self::parse(bytes)
    }

    pub(super) fn arch(&self) -> Result<Arch, Damage> {
        let flags = self.header.e_flags(LE);
        if self.header.e_ident.abi_version < 8 {
            return Ok(arch(flags & 0xff, flags & ABI_7_SPECIFIC != 0, false));
        }
        let number = flags >> 8 & 0xff;
        let compat = Attributes::parse(self.data(".nv.compat")?)?;
        let specific = compat.number(COMPAT_SPECIFIC)? == Some(1) || flags & ABI_8_SPECIFIC != 0;
        let command = self.data(".note.nv.tkinfo")?;
        let family = search::contains(command, format!("sm_{number}f"));
        Ok(arch(number, specific, family))
    }
}

pub(super) fn is_cubin(bytes: &[u8]) -> bool {
    device_elf::is_for(EM_CUDA, bytes)
}

/// The architecture that a header describes.
pub(super) fn arch(number: u32, specific: bool, family: bool) -> Arch {
    Arch {
        capability: Capability::from_number(number),
        suffix: match (specific, family) {
            (true, _) => Suffix::Specific,
            (_, true) => Suffix::Family,
            _ => Suffix::None,
        },
    }
}
