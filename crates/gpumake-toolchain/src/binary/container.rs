//! Finds the images in a file of any kind, reading little more than their headers.

use std::ffi::OsStr;
use std::io::Seek;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::elf::{self, FileHeader64};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, ReadCache, archive};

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
            self.host_modules(&range)?
        } else if ptx::is_ptx(start) {
            let bytes = read(&self.data, &range, length)?.0;
            vec![vec![Image::of_ptx(bytes, &self.path, range.start)?]]
        } else {
            return Ok(None);
        }))
    }

    fn host_modules(&self, range: &Range<u64>) -> Result<Modules, Damage> {
        let data = self.data.range(range.start, range.end - range.start);
        let header = FileHeader64::<Endianness>::parse(data)?;
        let endian = header.endian()?;
        let sections = header.sections(endian, data)?;
        let (mut linked, mut relocatable, mut in_data) = (vec![], vec![], vec![]);
        let mut unclaimed = Unclaimed(range.end - range.start);
        for section in sections.iter() {
            if section.sh_type(endian) != elf::SHT_PROGBITS {
                continue;
            }
            let extent = subrange(range, section.sh_offset(endian), section.sh_size(endian))?;
            unclaimed.claim(section.sh_size(endian))?;
            let flags = section.sh_flags(endian) as u32;
            let is_data = flags & (elf::SHF_ALLOC | elf::SHF_EXECINSTR) == elf::SHF_ALLOC;
            match sections.section_name(endian, section)? {
                b".nv_fatbin" => linked.extend(fatbin::read_all(&self.data, &self.path, extent)?),
                b"__nv_relfatbin" => relocatable.push(extent),
                _ if is_data && self.search == Search::Everywhere => {
                    in_data.extend(embedded::find(&self.data, &self.path, &extent)?);
                }
                _ => {}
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
