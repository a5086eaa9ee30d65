//! The sections of a host's ELF, COFF or PE file, and the GPU code that their names promise.

use object::elf::{self, FileHeader64};
use object::read::coff::{CoffHeader, SectionTable};
use object::read::elf::{FileHeader, SectionHeader};
use object::read::pe::PeFile64;
use object::{Endianness, FileKind, LittleEndian, ReadRef, pe};

use super::Damage;
use super::offload::bundle;

/// The type of `.llvm.offloading`.
const SHT_LLVM_OFFLOADING: u32 = 0x6fff_4c0b;

/// A linker for Windows cuts a section's name to this many characters.
const COFF_NAME_LENGTH: usize = 8;

const NAMES: [(&[u8], Holds); 4] = [
    (b".nv_fatbin", Holds::LinkedFatbins),
    (b"__nv_relfatbin", Holds::RelocatableFatbins),
    (b".hip_fatbin", Holds::Bundles),
    (b".llvm.offloading", Holds::OffloadBinaries),
];

/// A section of a host file that has contents.
pub(super) struct Section<'a> {
    pub(super) holds: Holds<'a>,
    pub(super) offset: u64,
    pub(super) size: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Holds<'a> {
    LinkedFatbins,
    RelocatableFatbins,
    Bundles,
    /// The entry of a bundle that has this id.
    BundleEntry(&'a [u8]),
    OffloadBinaries,
    Data,
    Other,
}

impl<'a> Holds<'a> {
    /// Goes by a section's name, of which only the first `length` characters count.
    fn of(name: &'a [u8], length: usize, is_data: bool) -> Self {
        let is_named = |known: &[u8]| known.iter().take(length).eq(name.iter().take(length));
        let known = NAMES.into_iter().find(|(known, _)| is_named(known));
        let entry = name.strip_prefix(bundle::MAGIC).map(Self::BundleEntry);
        let otherwise = if is_data { Self::Data } else { Self::Other };
        known.map(|(_, holds)| holds).or(entry).unwrap_or(otherwise)
    }
}

/// The sections of the file that begins with `start`, if it is an object, library or program.
pub(super) fn read<'a>(
    data: impl ReadRef<'a>,
    start: &[u8],
) -> Result<Option<Vec<Section<'a>>>, Damage> {
    if start.starts_with(&elf::ELFMAG) && start.get(4) != Some(&elf::ELFCLASS32) {
        return elf_sections(data).map(Some);
    }
    Ok(Some(match FileKind::parse(start) {
        Ok(FileKind::Coff) => object_sections::<pe::ImageFileHeader>(data)?,
        Ok(FileKind::CoffBig) => object_sections::<pe::AnonObjectHeaderBigobj>(data)?,
        Ok(FileKind::Pe64) => {
            let table = PeFile64::parse(data)?.section_table().iter();
            Vec::from_iter(table.map(|it| coff_section(it, it.raw_name(), it.pe_file_range())))
        }
        _ => return Ok(None),
    }))
}

fn elf_sections<'a>(data: impl ReadRef<'a>) -> Result<Vec<Section<'a>>, Damage> {
    let header = FileHeader64::<Endianness>::parse(data)?;
    let endian = header.endian()?;
    let table = header.sections(endian, data)?;
    let filled = (table.iter())
        .filter(|it| matches!(it.sh_type(endian), elf::SHT_PROGBITS | SHT_LLVM_OFFLOADING));
    let sections = filled.map(|section| {
        let flags = section.sh_flags(endian) as u32;
        let is_data = flags & (elf::SHF_ALLOC | elf::SHF_EXECINSTR) == elf::SHF_ALLOC;
        Ok(Section {
            holds: Holds::of(table.section_name(endian, section)?, usize::MAX, is_data),
            offset: section.sh_offset(endian),
            size: section.sh_size(endian),
        })
    });
    sections.collect()
}

fn object_sections<'a, Header: CoffHeader>(
    data: impl ReadRef<'a>,
) -> Result<Vec<Section<'a>>, Damage> {
    let mut offset = 0;
    let header = Header::parse(data, &mut offset)?;
    let table: SectionTable<'_> = header.sections(data, offset)?;
    let strings = header.symbols(data)?.strings();
    let filled = table
        .iter()
        .filter_map(|it| Some((it, it.coff_file_range()?)));
    filled
        .map(|(section, extent)| Ok(coff_section(section, section.name(strings)?, extent)))
        .collect()
}

fn coff_section<'a>(
    header: &pe::ImageSectionHeader,
    name: &'a [u8],
    (offset, size): (u32, u32),
) -> Section<'a> {
    let flags = header.characteristics.get(LittleEndian);
    let kind = flags & (pe::IMAGE_SCN_CNT_INITIALIZED_DATA | pe::IMAGE_SCN_MEM_DISCARDABLE);
    let is_data = kind == pe::IMAGE_SCN_CNT_INITIALIZED_DATA;
    Section {
        holds: Holds::of(name, COFF_NAME_LENGTH, is_data),
        offset: offset.into(),
        size: size.into(),
    }
}
