//! Finds the records of a cubin that belong to a kernel: its own sections, and its entries in the
//! module's tables. From `sm_100` on, a cubin has most sections twice, the second time as `.nv.merc`.

use std::collections::{BTreeMap, HashSet};
use std::mem::offset_of;
use std::ops::Range;

use object::elf::{self, Rel64, SectionHeader64, Sym64};
use object::read::elf::SectionHeader;
use object::{LittleEndian as LE, pod};

use super::cubin::{Cubin, Section};

const INFO: u32 = elf::SHT_LOPROC;
const MERC_CODE: u32 = elf::SHT_LOPROC + 0x16;
const MERC_RELOCATIONS: u32 = elf::SHT_LOPROC + 0x82;
const MERC_INFO: u32 = elf::SHT_LOPROC + 0x83;
const MERC_SYMBOLS: u32 = elf::SHT_LOPROC + 0x85;

/// The first byte of an attribute whose value follows it. Any other is four bytes long.
const SIZED_ATTRIBUTE: u8 = 4;

/// The records of one kernel in one section, in order.
pub(super) type Records<'a> = BTreeMap<Place<'a>, Vec<Range<usize>>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place<'a> {
    kernel: &'a str,
    section: &'a str,
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    /// A field of the section's header.
    Header,
    Attributes,
    Symbols,
    Relocations,
    /// DWARF's call frame information.
    Frames,
    /// The index of a section, and then bytes.
    MercCode,
    Bytes,
}

impl Place<'_> {
    /// Whether a record can change its size. In a table of the module, offsets point past it.
    pub(super) fn allows_resizing(&self) -> bool {
        owner(self.section) == self.kernel
    }

    pub(super) fn is_code(&self) -> bool {
        self.section.starts_with(".text.") && self.format != Format::Header
    }

    /// The bytes that say what a record is about, as opposed to its values.
    pub(super) fn subject<'b>(&self, record: &'b [u8]) -> Option<&'b [u8]> {
        record.get(match self.format {
            Format::Attributes => 0..2,
            Format::Symbols => 0..offset_of!(Sym64<LE>, st_value),
            Format::Relocations => offset_of!(Rel64<LE>, r_info)..size_of::<Rel64<LE>>(),
            Format::Header | Format::Frames | Format::MercCode | Format::Bytes => 0..0,
        })
    }
}

/// A kernel's section is named as `.text.NAME` is, and a kernel's name has no dot.
pub(super) fn owner(section: &str) -> &str {
    section.rsplit_once('.').map_or(section, |(_, last)| last)
}

impl<'a> Cubin<'a> {
    pub(super) fn records_of(&self, kernels: &HashSet<&str>) -> Option<Records<'a>> {
        let mut records = Records::new();
        let mut add = |kernel: &'a str, section: &Section<'a>, format, range| {
            let place = Place {
                kernel,
                section: section.name,
                format,
            };
            if kernels.contains(kernel) {
                records.entry(place).or_default().push(range);
            }
        };
        for (index, section) in self.sections.iter().enumerate() {
            let (kernel, format) = (owner(section.name), format(section));
            if kernels.contains(kernel) {
                add(kernel, section, Format::Header, register_count(section));
                (self.split(section)?.into_iter()).for_each(|it| add(kernel, section, format, it));
            } else if let Some(owners) = self.owners_in_table(index) {
                (owners.into_iter()).for_each(|(kernel, it)| add(kernel, section, format, it));
            }
        }
        Some(records)
    }

    /// Each slot of the constant bank that holds the addresses of variables and external functions,
    /// with the name of what it points to.
    pub(super) fn address_slots(&self) -> Option<HashSet<(u32, &'a [u8])>> {
        let is_for_slots = |it: &&Section<'_>| {
            format(it) == Format::Relocations && it.name.ends_with(".nv.constant4")
        };
        let mut slots = HashSet::new();
        for section in self.sections.iter().filter(is_for_slots) {
            let names = self.linked(self.linked(section)?)?;
            let names = &self.bytes[names.range.clone()];
            for record in self.split(section)? {
                let symbol = self.symbol(section, self.word(record.start + 12)?)?;
                let name = names.get(symbol.st_name.get(LE) as usize..)?;
                slots.insert((self.word(record.start)?, name.split(|it| *it == 0).next()?));
            }
        }
        Some(slots)
    }

    /// The entries of one of the module's tables that are about some section, with its owner.
    fn owners_in_table(&self, index: usize) -> Option<Vec<(&'a str, Range<usize>)>> {
        let table = &self.sections[index];
        let frames = match format(table) {
            Format::Frames => self.relocations_of(index)?,
            _ => BTreeMap::new(),
        };
        let with_owner = |(position, record): (usize, Range<usize>)| {
            let symbol = match format(table) {
                Format::Symbols => self.symbols(table)?.get(position)?,
                Format::Attributes if record.len() == 12 => {
                    self.symbol(table, self.word(record.start + 4)?)?
                }
                Format::Relocations => self.symbol(table, self.word(record.start + 12)?)?,
                Format::Frames => frames.range(record.clone()).next()?.1,
                _ => return None,
            };
            let section = self.sections.get(usize::from(symbol.st_shndx.get(LE)))?;
            Some((owner(section.name), record))
        };
        let records = self.split(table)?.into_iter().enumerate();
        Some(records.filter_map(with_owner).collect())
    }

    /// By offset in the file, the symbols that a section's relocations name.
    fn relocations_of(&self, index: usize) -> Option<BTreeMap<usize, &'a Sym64<LE>>> {
        let applies = |it: &&Section<'_>| {
            format(it) == Format::Relocations && it.header.sh_info(LE) as usize == index
        };
        let mut symbols = BTreeMap::new();
        for table in self.sections.iter().filter(applies) {
            for record in self.split(table)? {
                let offset = self.sections[index].range.start + self.word(record.start)? as usize;
                symbols.insert(offset, self.symbol(table, self.word(record.start + 12)?)?);
            }
        }
        Some(symbols)
    }

    fn split(&self, section: &Section<'_>) -> Option<Vec<Range<usize>>> {
        let (mut records, mut rest) = (Vec::new(), section.range.clone());
        while !rest.is_empty() {
            let size = match format(section) {
                Format::Attributes if self.bytes[rest.start] == SIZED_ATTRIBUTE => {
                    4 + (self.word(rest.start)? >> 16) as usize
                }
                Format::Attributes => 4,
                Format::Symbols | Format::Relocations => section.header.sh_entsize(LE) as usize,
                Format::Frames => 12 + self.word(rest.start + 4)? as usize,
                Format::MercCode if records.is_empty() => 4,
                Format::Header | Format::MercCode | Format::Bytes => rest.len(),
            };
            (1..=rest.len()).contains(&size).then_some(())?;
            records.push(rest.start..rest.start + size);
            rest.start += size;
        }
        Some(records)
    }

    fn linked(&self, section: &Section<'_>) -> Option<&Section<'a>> {
        self.sections.get(section.header.sh_link(LE) as usize)
    }

    fn symbols(&self, table: &Section<'_>) -> Option<&'a [Sym64<LE>]> {
        pod::slice_from_all_bytes(&self.bytes[table.range.clone()]).ok()
    }

    /// The symbol that an entry of `section` has the index of.
    fn symbol(&self, section: &Section<'_>, index: u32) -> Option<&'a Sym64<LE>> {
        self.symbols(self.linked(section)?)?.get(index as usize)
    }

    fn word(&self, offset: usize) -> Option<u32> {
        Some(u32::from_le_bytes(
            *self.bytes.get(offset..)?.first_chunk()?,
        ))
    }
}

fn format(section: &Section<'_>) -> Format {
    match section.header.sh_type(LE) {
        INFO | MERC_INFO => Format::Attributes,
        elf::SHT_SYMTAB | MERC_SYMBOLS => Format::Symbols,
        elf::SHT_REL | elf::SHT_RELA | MERC_RELOCATIONS => Format::Relocations,
        MERC_CODE => Format::MercCode,
        _ if section.name.ends_with(".debug_frame") => Format::Frames,
        _ => Format::Bytes,
    }
}

/// Before `sm_90`, the highest byte of a code section's `sh_info`.
fn register_count(section: &Section<'_>) -> Range<usize> {
    let offset = section.header_offset + offset_of!(SectionHeader64<LE>, sh_info) + 3;
    offset..offset + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relocation_keeps_its_subject_when_it_moves_but_not_with_another_symbol() {
        let place = Place {
            kernel: "k",
            section: ".rela.text.k",
            format: Format::Relocations,
        };
        let subject = |offset: u64, symbol: u64, addend: u64| {
            let record = [offset, symbol << 32 | 8, addend].map(u64::to_le_bytes);
            place.subject(record.as_flattened()).unwrap().to_vec()
        };
        assert_eq!(subject(0x5c, 7, 0), subject(0xdc, 7, 0x130));
        assert_ne!(subject(0x5c, 7, 0), subject(0x5c, 27, 0));
    }
}
