//! One piece of GPU code in a file: what it is for, and where its bytes are.

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::amd::{self, CodeObject, Header};
use super::device_elf::{self, Elf};
use super::{Architecture, Compression, Cubin, Damage, Error, Ptx};
use crate::arch::TargetId;

/// What kind of code an image holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// NVIDIA's machine code.
    Cubin,
    /// AMD's machine code.
    CodeObject,
    /// Assembly that the driver compiles as it loads it.
    Ptx,
    /// Portable code that HIP compiles as it loads it.
    Spirv,
    /// LLVM bitcode from clang, which a device link compiles.
    Bitcode,
    /// Input for link-time optimisation.
    LtoIr,
    /// Any other entry of a fatbin or bundle.
    Other,
}

impl Format {
    /// Whether it is machine code, whose kernels have final figures.
    pub fn is_machine_code(self) -> bool {
        matches!(self, Self::Cubin | Self::CodeObject)
    }
}

/// One piece of GPU code, known from its header.
#[derive(Clone, Debug)]
pub struct Image {
    /// The kind of code.
    pub format: Format,
    /// The architecture that it was compiled for.
    pub arch: Architecture,
    /// The format's major and minor version: for PTX, its ISA version. Zero if it is not read.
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
        let elf = Elf::parse_cubin(bytes)?;
        let arch = Architecture::Nvidia(elf.arch()?);
        let version = (1, elf.header.e_ident.abi_version.into());
        let stored = offset..offset + elf.length()?;
        Ok(Self {
            relocatable: elf.is_relocatable(),
            ..Self::uncompressed(file, stored, Format::Cubin, arch, version)
        })
    }

    /// The code object at the start of `bytes`, which are at `offset` in `file`.
    pub(super) fn of_code_object(
        bytes: &[u8],
        file: &Arc<Path>,
        offset: u64,
    ) -> Result<Self, Damage> {
        let (header, elf) = (Header::parse(bytes)?, Elf::parse(bytes)?);
        let target = match header.target() {
            Some(target) => target,
            None => amd::recorded_target(&elf)?
                .ok_or_else(|| Damage::new("a code object names no known processor"))?,
        };
        Self::of_code_object_header(bytes, target, file, offset..offset + elf.length()?)
    }

    /// The code object for `target` that begins with `start` and fills `stored`.
    pub(super) fn of_code_object_header(
        start: &[u8],
        target: TargetId,
        file: &Arc<Path>,
        stored: Range<u64>,
    ) -> Result<Self, Damage> {
        let (header, arch) = (Header::parse(start)?, Architecture::Amd(target));
        let format = if header.is_readable() {
            Format::CodeObject
        } else {
            Format::Other
        };
        Ok(Self {
            relocatable: device_elf::is_relocatable(start),
            ..Self::uncompressed(file, stored, format, arch, (header.version, 0))
        })
    }

    /// The PTX that fills `bytes`, which are at `offset` in `file`.
    pub(super) fn of_ptx(bytes: &[u8], file: &Arc<Path>, offset: u64) -> Result<Self, Damage> {
        let Ptx { version, arch, .. } = Ptx::parse(&String::from_utf8_lossy(bytes))?;
        let stored = offset..offset + bytes.len() as u64;
        let arch = Architecture::Nvidia(arch);
        Ok(Self::uncompressed(file, stored, Format::Ptx, arch, version))
    }

    pub(super) fn uncompressed(
        file: &Arc<Path>,
        stored: Range<u64>,
        format: Format,
        arch: Architecture,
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

    /// This image as one of several, of `all_bytes` in all, that are compressed to `stored_bytes`.
    pub(super) fn compressed_together(
        self,
        compression: Compression,
        location: Location,
        stored_bytes: u64,
        all_bytes: u64,
    ) -> Self {
        let share = u128::from(stored_bytes) * u128::from(self.bytes);
        Self {
            compression,
            stored_bytes: (share / u128::from(all_bytes.max(1))) as u64,
            location,
            ..self
        }
    }

    /// The compiler's name for the image's target: `sm_90`, `compute_90`, `lto_90` or `gfx90a`.
    pub fn arch_name(&self) -> String {
        match self.format {
            Format::Ptx => format!("compute_{}", self.arch),
            Format::LtoIr => format!("lto_{}", self.arch),
            _ => self.arch.name(),
        }
    }

    /// Reads and expands the image.
    pub fn contents(&self) -> Result<Vec<u8>, Error> {
        let Location { file, stored, .. } = &self.location;
        let mut reader = fs_err::File::open(&**file)?;
        reader.seek(SeekFrom::Start(stored.start))?;
        self.unpack(reader.take(stored.end - stored.start))
            .map_err(|damage| damage.in_file(file))
    }

    /// Reads an image of [`Format::CodeObject`].
    pub fn code_object(&self) -> Result<CodeObject, Error> {
        CodeObject::parse(&self.contents()?).map_err(|damage| damage.in_file(&self.location.file))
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

    /// Expands no more of a bundle than leads up to this image.
    fn unpack(&self, stored: impl Read) -> Result<Vec<u8>, Damage> {
        let (offset, size) = (self.location.offset, self.location.expanded_bytes);
        let end = offset.saturating_add(self.bytes);
        let mut expander = self.compression.expander(BufReader::new(stored), size)?;
        let bytes = expander.part(offset..end)?;
        if end == size {
            expander.finish()?;
        }
        Ok(bytes)
    }
}
