//! Lists the entries of a fatbin from their headers.
//!
//! A fatbin is a 16-byte header (magic, version, header size, size of the rest) and then entries,
//! each a header and a payload. An entry's header starts with these little-endian fields:
//!
//! | offset | bytes | field |
//! |---|---|---|
//! | 0 | 2 | kind |
//! | 4 | 4 | the header's size |
//! | 8 | 8 | the payload's size, padded |
//! | 16 | 4 | the compressed size, not padded |
//! | 24 | 2 + 2 | the code's minor and major version |
//! | 28 | 4 | the architecture's number |
//! | 40 | 8 | flags |
//! | 56 | 8 | the expanded size |
//!
//! `nvcc --concat` compresses several images as one bundle. Its header goes on with a count, a
//! size, and the header of each image, whose field at 4 is the image's offset in the bundle.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::ReadRef;

use super::cubin_header::arch;
use super::fields::{Fields, read, read_padded, subrange};
use super::image::Location;
use super::{Architecture, Compression, Damage, Format, Image};

/// The magic number and the format's only version.
pub(super) const MAGIC: &[u8] = b"\x50\xed\x55\xba\x01\x00";

const FILE_HEADER_BYTES: u64 = 16;
const ENTRY_HEADER_BYTES: usize = 64;

const KIND_PTX: u16 = 0x1;
const KIND_CUBIN: u16 = 0x2;
const KIND_LTO_IR: u16 = 0x8;
const KIND_BUNDLE: u16 = 0x100;

const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_SPECIFIC: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

/// Reads the fatbins that fill `range`, which a linker may have padded apart with zeros.
pub(super) fn read_all<'a>(
    data: impl ReadRef<'a>,
    file: &Arc<Path>,
    range: Range<u64>,
) -> Result<Vec<Vec<Image>>, Damage> {
    read_padded(data, range, |rest| read_one(data, file, rest))
}

/// Reads the fatbin at the start of `range`. Returns the offset of its end, and its images.
pub(super) fn read_one<'a>(
    data: impl ReadRef<'a>,
    file: &Arc<Path>,
    range: Range<u64>,
) -> Result<(u64, Vec<Image>), Damage> {
    let header = read(data, &range, FILE_HEADER_BYTES)?;
    if !header.0.starts_with(MAGIC) || u64::from(header.u16(6)?) != FILE_HEADER_BYTES {
        return Err(Damage::new("a fatbin does not start with its magic number"));
    }
    let mut rest = subrange(&range, FILE_HEADER_BYTES, header.u64(8)?)?;
    let mut images = Vec::new();
    while !rest.is_empty() {
        let header_bytes = u64::from(read(data, &rest, 8)?.u32(4)?);
        let header = read(data, &rest, header_bytes)?;
        let payload = subrange(&rest, header_bytes, header.u64(8)?)?;
        rest.start = payload.end;
        let image = entry(header, file, payload)?;
        if header.u16(0)? == KIND_BUNDLE {
            images.extend(bundled(header, &image)?);
        } else {
            images.push(image);
        }
    }
    Ok((rest.end, images))
}

fn entry(header: Fields, file: &Arc<Path>, payload: Range<u64>) -> Result<Image, Damage> {
    let flags = header.u64(40)?;
    let format = match header.u16(0)? {
        KIND_PTX => Format::Ptx,
        KIND_CUBIN => Format::Cubin,
        KIND_LTO_IR => Format::LtoIr,
        _ => Format::Other,
    };
    let (specific, family) = (flags & FLAG_SPECIFIC != 0, flags & FLAG_FAMILY != 0);
    let arch = Architecture::Nvidia(arch(header.u32(28)?, specific, family));
    let version = (header.u16(26)?, header.u16(24)?);
    let mut image = Image::uncompressed(file, payload.clone(), format, arch, version);
    image.compression = match flags & (FLAG_LZ4 | FLAG_ZSTD) {
        0 => return Ok(image),
        FLAG_LZ4 => Compression::Lz4,
        _ => Compression::Zstd,
    };
    image.location.stored = subrange(&payload, 0, header.u32(16)?.into())?;
    image.bytes = header.u64(56)?;
    image.location.expanded_bytes = image.bytes;
    Ok(image)
}

/// The images in a bundle. Their headers vary in length, so each is found by the offset that it
/// must state: the end of the image before it.
fn bundled(header: Fields, bundle: &Image) -> Result<Vec<Image>, Damage> {
    let count = header.u32(ENTRY_HEADER_BYTES)?;
    let mut images = Vec::new();
    let (mut position, mut offset) = (ENTRY_HEADER_BYTES + 8, 0);
    while images.len() < count as usize {
        let member = Fields(header.bytes(position, ENTRY_HEADER_BYTES)?);
        if member.u16(2)? != header.u16(2)? || u64::from(member.u32(4)?) != offset {
            position += 8;
            continue;
        }
        let bytes = subrange(&(0..bundle.bytes), offset, member.u64(8)?)?.end - offset;
        let location = Location {
            offset,
            ..bundle.location.clone()
        };
        let image = entry(member, &bundle.location.file, 0..bytes)?;
        let (compression, stored_bytes) = (bundle.compression, bundle.stored_bytes);
        images.push(image.compressed_together(compression, location, stored_bytes, bundle.bytes));
        position += ENTRY_HEADER_BYTES;
        offset += bytes;
    }
    Ok(images)
}
