//! Finds the images in a file of any kind, reading little more than their headers.

use std::ffi::OsStr;
use std::io::Seek;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::read::archive::ArchiveFile;
use object::{ReadCache, archive};

use super::fields::{Unclaimed, read, subrange};
use super::host_sections::{self, Holds, Section};
use super::offload::{binaries, bundle};
use super::{Damage, Error, Image, amd, cubin_header, embedded, fatbin, ptx};

/// How much of a file's start decides its kind: enough for the comments before PTX's header.
const SNIFFED_BYTES: u64 = 4096;

/// Where to look in a host object, library or program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// In the sections that nvcc and clang fill.
    Registered,
    /// Also in data, for arrays that the program hands to the driver itself. Reads all data.
    Everywhere,
}

/// The images in a file. Of its fatbins, a host file gives the linked, or else the relocatable.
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
        } else if amd::is_code_object(start) {
            let bytes = read(&self.data, &range, length)?.0;
            vec![vec![Image::of_code_object(bytes, &self.path, range.start)?]]
        } else if bundle::is_bundle(start) {
            bundle::read_all(&self.data, &self.path, range)?
        } else if start.starts_with(binaries::MAGIC) {
            binaries::read_all(&self.data, &self.path, range)?
        } else if let Some(sections) =
            host_sections::read(self.data.range(range.start, length), start)?
        {
            self.modules_in(&range, sections)?
        } else if ptx::is_ptx(start) {
            let bytes = read(&self.data, &range, length)?.0;
            vec![vec![Image::of_ptx(bytes, &self.path, range.start)?]]
        } else {
            return Ok(None);
        }))
    }

    fn modules_in(&self, range: &Range<u64>, sections: Vec<Section>) -> Result<Modules, Damage> {
        let (data, path) = (&self.data, &self.path);
        let (mut fatbins, mut relocatable) = (Modules::new(), Vec::new());
        let (mut others, mut bundle_entries) = (Modules::new(), Vec::new());
        let mut unclaimed = Unclaimed(range.end - range.start);
        for section in sections {
            let extent = subrange(range, section.offset, section.size)?;
            unclaimed.claim(section.size)?;
            match section.holds {
                Holds::LinkedFatbins => fatbins.extend(fatbin::read_all(data, path, extent)?),
                Holds::RelocatableFatbins => relocatable.push(extent),
                Holds::Bundles => others.extend(bundle::read_all(data, path, extent)?),
                Holds::BundleEntry(id) => {
                    bundle_entries.extend(bundle::read_section(data, path, id, extent)?);
                }
                Holds::OffloadBinaries => others.extend(binaries::read_all(data, path, extent)?),
                Holds::Data if self.search == Search::Everywhere => {
                    others.extend(embedded::find(data, path, &extent)?);
                }
                Holds::Data | Holds::Other => {}
            }
        }
        // A link keeps nvcc's relocatable code beside the linked copy, and drops clang's.
        if fatbins.is_empty() {
            for extent in relocatable {
                fatbins.extend(fatbin::read_all(data, path, extent)?);
            }
            for image in fatbins.iter_mut().flatten() {
                image.relocatable = true;
            }
        }
        fatbins.extend(others);
        fatbins.push(bundle_entries);
        Ok(fatbins)
    }
}
