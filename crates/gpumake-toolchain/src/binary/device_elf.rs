//! The ELF structure that NVIDIA's cubins and AMD's code objects share.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable};

use super::Damage;
use super::fields::Fields;

pub(super) type Section = SectionHeader64<LE>;

/// The ELF header and sections of a file of machine code.
pub(super) struct Elf<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) header: &'a FileHeader64<LE>,
    pub(super) sections: SectionTable<'a, FileHeader64<LE>>,
}

impl<'a> Elf<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Damage> {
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
        is_relocatable(self.bytes)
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

/// Whether `start` begins a little-endian ELF file for `machine`.
pub(super) fn is_for(machine: u16, start: &[u8]) -> bool {
    start.starts_with(&elf::ELFMAG) && Fields(start).u16(18) == Ok(machine)
}

/// Whether the ELF file that begins with `start` has yet to be linked.
pub(super) fn is_relocatable(start: &[u8]) -> bool {
    Fields(start).u16(16) == Ok(elf::ET_REL)
}
