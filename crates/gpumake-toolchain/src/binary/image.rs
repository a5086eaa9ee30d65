//! One piece of GPU code in a file: what it is for, and where its bytes are.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::cubin_header::Elf;
use super::{Compression, Cubin, Damage, Error, Ptx};
use crate::arch::Arch;

/// What kind of code an image holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Machine code.
    Cubin,
    /// Assembly that the driver compiles as it loads it.
    Ptx,
    /// Input for link-time optimisation.
    LtoIr,
    /// Any other entry of a fatbin.
    Other,
}

/// One piece of GPU code, known from its header.
#[derive(Clone, Debug)]
pub struct Image {
    /// The kind of code.
    pub format: Format,
    /// The architecture that it was compiled for.
    pub arch: Arch,
    /// The format's major and minor version: for PTX, its ISA version.
    pub version: (u16, u16),
    /// The index of its module in the file. The driver chooses one image from each module.
    pub module: usize,
    /// The member of an archive that holds it.
    pub member: Option<String>,
    /// Whether it still needs a device link.
    pub relocatable: bool,
    /// How it is stored.
    pub compression: Compression,
    /// Its size once expanded.
    pub bytes: u64,
    /// Its size in the file. Images that are compressed together each get a proportional share.
    pub stored_bytes: u64,
    pub(super) location: Location,
}

/// Where an image's bytes are.
#[derive(Clone, Debug)]
pub(super) struct Location {
    pub(super) file: Arc<Path>,
    /// A range that is known to lie within the file.
    pub(super) stored: Range<u64>,
    /// The size of `stored` once expanded.
    pub(super) expanded_bytes: u64,
    /// Where the image starts in the expanded bytes.
    pub(super) offset: u64,
}

impl Image {
    /// The cubin at the start of `bytes`, which are at `offset` in `file`.
    pub(super) fn of_cubin(bytes: &[u8], file: &Arc<Path>, offset: u64) -> Result<Self, Damage> {
        let elf = Elf::parse(bytes)?;
        let version = (1, elf.header.e_ident.abi_version.into());
        let stored = offset..offset + elf.length()?;
        Ok(Self {
            relocatable: elf.is_relocatable(),
            ..Self::uncompressed(file, stored, Format::Cubin, elf.arch()?, version)
        })
    }

    /// The PTX that fills `bytes`, which are at `offset` in `file`.
    pub(super) fn of_ptx(bytes: &[u8], file: &Arc<Path>, offset: u64) -> Result<Self, Damage> {
        let Ptx { version, arch, .. } = Ptx::parse(&String::from_utf8_lossy(bytes))?;
        let stored = offset..offset + bytes.len() as u64;
        Ok(Self::uncompressed(file, stored, Format::Ptx, arch, version))
    }

    pub(super) fn uncompressed(
        file: &Arc<Path>,
        stored: Range<u64>,
        format: Format,
        arch: Arch,
        version: (u16, u16),
    ) -> Self {
        let bytes = stored.end - stored.start;
        Self {
            format,
            arch,
            version,
            module: 0,
            member: None,
            relocatable: false,
            compression: Compression::None,
            bytes,
            stored_bytes: bytes,
            location: Location {
                file: Arc::clone(file),
                stored,
                expanded_bytes: bytes,
                offset: 0,
            },
        }
    }

    /// nvcc's name for the image's target: `sm_90`, `compute_90` or `lto_90`.
    pub fn arch_name(&self) -> String {
        let prefix = match self.format {
            Format::Cubin | Format::Other => "sm",
            Format::Ptx => "compute",
            Format::LtoIr => "lto",
        };
        format!("{prefix}_{}", self.arch)
    }

    /// Reads and expands the image.
    pub fn contents(&self) -> Result<Vec<u8>, Error> {
        let Location { file, stored, .. } = &self.location;
        let mut reader = fs_err::File::open(&**file)?;
        reader.seek(SeekFrom::Start(stored.start))?;
        let mut bytes = Vec::new();
        reader
            .take(stored.end - stored.start)
            .read_to_end(&mut bytes)?;
        self.unpack(bytes).map_err(|damage| damage.in_file(file))
    }

    /// Reads an image of [`Format::Cubin`].
    pub fn cubin(&self) -> Result<Cubin, Error> {
        Cubin::parse(&self.contents()?).map_err(|damage| damage.in_file(&self.location.file))
    }

    /// Reads an image of [`Format::Ptx`].
    pub fn ptx(&self) -> Result<Ptx, Error> {
        Ptx::parse(&String::from_utf8_lossy(&self.contents()?))
            .map_err(|damage| damage.in_file(&self.location.file))
    }

    fn unpack(&self, stored: Vec<u8>) -> Result<Vec<u8>, Damage> {
        let mut bytes = self
            .compression
            .expand(stored, self.location.expanded_bytes)?;
        let end = self.location.offset.saturating_add(self.bytes);
        if end > self.location.expanded_bytes {
            return Err(Damage::new("an image lies outside its bundle"));
        }
        bytes.truncate(end as usize);
        bytes.drain(..self.location.offset as usize);
        Ok(bytes)
    }
}
