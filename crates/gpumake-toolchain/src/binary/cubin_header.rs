//! Reads a cubin's ELF header: its architecture and its length.
//!
//! A cubin is a little-endian ELF file. Up to ABI version 7 the architecture's number is the low
//! byte of the ELF flags, and a further flag marks an `a` target. From version 8 the number is the
//! second byte, `a` is an attribute in `.nv.compat`, and `f` shows only in ptxas's recorded command.

use gpumake_engine::search;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable};

use super::Damage;
use super::attributes::Attributes;
use super::fields::Fields;
use crate::arch::{Arch, Capability, Suffix};

const EM_CUDA: u16 = 190;
const ABI_7_SPECIFIC: u32 = 0x800;
const ABI_8_SPECIFIC: u32 = 0x8;
const COMPAT_SPECIFIC: u8 = 0x09;

pub(super) type Section = SectionHeader64<LE>;

/// A cubin's ELF header and sections.
pub(super) struct Elf<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) header: &'a FileHeader64<LE>,
    pub(super) sections: SectionTable<'a, FileHeader64<LE>>,
}

impl<'a> Elf<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Damage> {
        if !is_cubin(bytes) {
            return Err(Damage::new("an image is not a cubin"));
        }
        let header = FileHeader64::<LE>::parse(bytes)?;
        header.program_headers(LE, bytes)?;
        Ok(Self {
            bytes,
            header,
            sections: header.sections(LE, bytes)?,
        })
    }

    /// A section's bytes; none if it is absent.
    pub(super) fn data(&self, name: &str) -> Result<&'a [u8], Damage> {
        match self.sections.section_by_name(LE, name.as_bytes()) {
            Some((_, section)) => Ok(section.data(LE, self.bytes)?),
            None => Ok(&[]),
        }
    }

    pub(super) fn is_relocatable(&self) -> bool {
        self.header.e_type(LE) == elf::ET_REL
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

    /// The file's length: the tables of sections and segments come last.
    pub(super) fn length(&self) -> Result<u64, Damage> {
        let segments = self.header.program_headers(LE, self.bytes)?;
        let table_end = |offset: u64, size: usize| if size == 0 { 0 } else { offset + size as u64 };
        let sections_size = self.sections.len() * size_of::<Section>();
        Ok(table_end(self.header.e_shoff(LE), sections_size)
            .max(table_end(self.header.e_phoff(LE), size_of_val(segments))))
    }
}

pub(super) fn is_cubin(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG) && Fields(bytes).u16(18) == Ok(EM_CUDA)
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
