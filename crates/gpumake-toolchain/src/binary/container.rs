//! Finds the images in a file of any kind, reading little more than their headers.

use std::ffi::OsStr;
use std::io::Seek;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::elf::{self, FileHeader64};
use object::read::archive::ArchiveFile;
use object::read::coff::{CoffHeader, SectionTable};
use object::read::elf::{FileHeader, SectionHeader};
use object::read::pe::PeFile64;
use object::{Endianness, FileKind, LittleEndian, ReadCache, ReadRef, archive, pe};

use super::fatbin::{self, read, subrange};
use super::fields::Unclaimed;
use super::{Damage, Error, Image, cubin_header, embedded, ptx};

/// How much of a file's start decides its kind: enough for the comments before PTX's header.
const SNIFFED_BYTES: u64 = 4096;

/// Where to look in a host object, library or program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// In the sections that nvcc fills, as `cuobjdump` does.
    Registered,
    /// Also in data, for arrays that the program hands to the driver itself. Reads all data.
    Everywhere,
}

/// The images in a file. A host file gives its linked code, or else its relocatable code.
pub fn images(path: &Path) -> Result<Vec<Image>, Error> {
    images_with(path, Search::Registered)
}

/// [`images`], with a choice of where to look.
pub fn images_with(path: &Path, search: Search) -> Result<Vec<Image>, Error> {
    let input = InputFile::open(path, search)?;
    let modules = match input.archive_modules()? {
        Some(modules) => modules,
        None => input
            .modules(input.whole())?
            .ok_or_else(|| Error::Unrecognised(path.to_owned()))?,
    };
    let modules = modules.into_iter().filter(|images| !images.is_empty());
    let numbered = modules.enumerate().flat_map(|(module, images)| {
        images
            .into_iter()
            .map(move |image| Image { module, ..image })
    });
    Ok(numbered.collect())
}

/// Images, grouped by module.
type Modules = Vec<Vec<Image>>;

/// A section of a host file that has contents.
struct Section {
    holds: Holds,
    offset: u64,
    size: u64,
}

enum Holds {
    LinkedCode,
    RelocatableCode,
    Data,
    Other,
}

struct InputFile {
    path: Arc<Path>,
    data: ReadCache<fs_err::File>,
    length: u64,
    search: Search,
}

impl InputFile {
    fn open(path: &Path, search: Search) -> Result<Self, Error> {
        // Opening a pipe would wait for a writer.
        if !fs_err::metadata(path)?.is_file() {
            return Err(Error::Unrecognised(path.to_owned()));
        }
        let mut file = fs_err::File::open(path)?;
        Ok(Self {
            path: path.into(),
            length: file.seek(std::io::SeekFrom::End(0))?,
            data: ReadCache::new(file),
            search,
        })
    }

    fn whole(&self) -> Range<u64> {
        0..self.length
    }

    fn damaged(&self, damage: impl Into<Damage>) -> Error {
        damage.into().in_file(&self.path)
    }

    /// The modules of every member, if this is an archive.
    fn archive_modules(&self) -> Result<Option<Modules>, Error> {
        let magic = read(&self.data, &self.whole(), 8);
        if !magic.is_ok_and(|magic| magic.0 == archive::MAGIC || magic.0 == archive::THIN_MAGIC) {
            return Ok(None);
        }
        let archive = ArchiveFile::parse(&self.data).map_err(|error| self.damaged(error))?;
        let mut modules = Modules::new();
        for member in archive.members() {
            let member = member.map_err(|error| self.damaged(error))?;
            let name = String::from_utf8_lossy(member.name());
            let found = if member.is_thin() {
                let path = self.path.with_file_name("").join(OsStr::new(&*name));
                let outside = Self::open(&path, self.search)?;
                outside.modules(outside.whole())?
            } else {
                let (offset, size) = member.file_range();
                let range = subrange(&self.whole(), offset, size);
                self.modules(range.map_err(|damage| self.damaged(damage))?)?
            };
            let mut found = found.unwrap_or_default();
            for image in found.iter_mut().flatten() {
                image.member = Some(name.to_string());
            }
            modules.extend(found);
        }
        Ok(Some(modules))
    }

    /// The modules in `range`, if it is of a known kind.
    fn modules(&self, range: Range<u64>) -> Result<Option<Modules>, Error> {
        self.identify(range).map_err(|damage| self.damaged(damage))
    }

    fn identify(&self, range: Range<u64>) -> Result<Option<Modules>, Damage> {
        let length = range.end - range.start;
        let start = read(&self.data, &range, length.min(SNIFFED_BYTES))?.0;
        Ok(Some(if start.starts_with(fatbin::MAGIC) {
            fatbin::read_all(&self.data, &self.path, range)?
        } else if cubin_header::is_cubin(start) {
            let bytes = read(&self.data, &range, length)?.0;
            vec![vec![Image::of_cubin(bytes, &self.path, range.start)?]]
        } else if start.starts_with(&elf::ELFMAG) && start.get(4) != Some(&elf::ELFCLASS32) {
            self.modules_in(&range, self.elf_sections(&range)?)?
        } else if let Some(sections) = self.coff_sections(&range, start)? {
            self.modules_in(&range, sections)?
        } else if ptx::is_ptx(start) {
            let bytes = read(&self.data, &range, length)?.0;
            vec![vec![Image::of_ptx(bytes, &self.path, range.start)?]]
        } else {
            return Ok(None);
        }))
    }

    fn elf_sections(&self, range: &Range<u64>) -> Result<Vec<Section>, Damage> {
        let data = self.data.range(range.start, range.end - range.start);
        let header = FileHeader64::<Endianness>::parse(data)?;
        let endian = header.endian()?;
        let table = header.sections(endian, data)?;
        let filled = (table.iter()).filter(|section| section.sh_type(endian) == elf::SHT_PROGBITS);
        let sections = filled.map(|section| {
            let flags = section.sh_flags(endian) as u32;
            Ok(Section {
                holds: match table.section_name(endian, section)? {
                    b".nv_fatbin" => Holds::LinkedCode,
                    b"__nv_relfatbin" => Holds::RelocatableCode,
                    _ if flags & (elf::SHF_ALLOC | elf::SHF_EXECINSTR) == elf::SHF_ALLOC => {
                        Holds::Data
                    }
                    _ => Holds::Other,
                },
                offset: section.sh_offset(endian),
                size: section.sh_size(endian),
            })
        });
        sections.collect()
    }

    /// The sections of an object, a program or a DLL for Windows, if that is what has this `start`.
    fn coff_sections(
        &self,
        range: &Range<u64>,
        start: &[u8],
    ) -> Result<Option<Vec<Section>>, Damage> {
        let data = self.data.range(range.start, range.end - range.start);
        Ok(Some(match FileKind::parse(start) {
            Ok(FileKind::Coff) => object_sections::<pe::ImageFileHeader>(data)?,
            Ok(FileKind::CoffBig) => object_sections::<pe::AnonObjectHeaderBigobj>(data)?,
            Ok(FileKind::Pe64) => {
                let table = PeFile64::parse(data)?.section_table();
                let section = |it: &pe::ImageSectionHeader| {
                    coff_section(it, it.raw_name(), it.pe_file_range())
                };
                table.iter().map(section).collect()
            }
            _ => return Ok(None),
        }))
    }

    fn modules_in(&self, range: &Range<u64>, sections: Vec<Section>) -> Result<Modules, Damage> {
        let (mut linked, mut relocatable, mut in_data) = (vec![], vec![], vec![]);
        let mut unclaimed = Unclaimed(range.end - range.start);
        for section in sections {
            let extent = subrange(range, section.offset, section.size)?;
            unclaimed.claim(section.size)?;
            match section.holds {
                Holds::LinkedCode => {
                    linked.extend(fatbin::read_all(&self.data, &self.path, extent)?)
                }
                Holds::RelocatableCode => relocatable.push(extent),
                Holds::Data if self.search == Search::Everywhere => {
                    in_data.extend(embedded::find(&self.data, &self.path, &extent)?);
                }
                Holds::Data | Holds::Other => {}
            }
        }
        if linked.is_empty() {
            for extent in relocatable {
                linked.extend(fatbin::read_all(&self.data, &self.path, extent)?);
            }
            for image in linked.iter_mut().flatten() {
                image.relocatable = true;
            }
        }
        linked.extend(in_data);
        Ok(linked)
    }
}

fn object_sections<'d, Header: CoffHeader>(data: impl ReadRef<'d>) -> Result<Vec<Section>, Damage> {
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

/// A linker cuts a section's name to eight characters.
fn coff_section(
    header: &pe::ImageSectionHeader,
    name: &[u8],
    (offset, size): (u32, u32),
) -> Section {
    let flags = header.characteristics.get(LittleEndian);
    let kind = flags & (pe::IMAGE_SCN_CNT_INITIALIZED_DATA | pe::IMAGE_SCN_MEM_DISCARDABLE);
    Section {
        holds: match name.get(..8) {
            Some(b".nv_fatb") => Holds::LinkedCode,
            Some(b"__nv_rel") => Holds::RelocatableCode,
            _ if kind == pe::IMAGE_SCN_CNT_INITIALIZED_DATA => Holds::Data,
            _ => Holds::Other,
        },
        offset: offset.into(),
        size: size.into(),
    }
}
