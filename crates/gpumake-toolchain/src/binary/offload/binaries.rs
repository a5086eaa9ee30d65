//! Lists the offload binaries that clang's new offload driver puts in `.llvm.offloading`.
//!
//! Each has a header and entries. An entry is an image, and a table of strings that names its
//! architecture. Offsets count from the binary's start, and all numbers are little-endian.
//!
//! | record | fields, with their offsets | added in version 2 |
//! |---|---|---|
//! | header | magic 0, version 4, size 8, the entries' offset 16 | their count 24; it was always 1 |
//! | entry | the strings' offset 8, their count 16, the image's offset 24, its size 32 | |
//! | string | the key's offset 0, the value's offset 8; both texts end in a NUL | the value's size 16 |

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::ReadRef;

use super::entry::{self, SNIFFED_BYTES};
use crate::binary::fields::{Fields, Unclaimed, read, read_padded, subrange};
use crate::binary::{Architecture, Damage, Image};

pub(in crate::binary) const MAGIC: &[u8] = b"\x10\xff\x10\xad";

const HEADER_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 40;

/// No key or architecture is longer.
const TEXT_LIMIT: u64 = 64;

/// Reads the offload binaries that fill `range`. A partial link joins those of several sources, so
/// an architecture that comes again starts a new module.
pub(in crate::binary) fn read_all<'a>(
    data: impl ReadRef<'a>,
    file: &Arc<Path>,
    range: Range<u64>,
) -> Result<Vec<Vec<Image>>, Damage> {
    let binaries = read_padded(data, range, |range| {
        let header = read(data, &range, HEADER_BYTES)?;
        if !header.0.starts_with(MAGIC) {
            return Err(Damage::new("an offload binary lacks its magic number"));
        }
        let whole = subrange(&range, 0, header.u64(8)?)?;
        Ok((whole.end, images(data, file, header, &whole)?))
    })?;
    let mut modules = Vec::<Vec<Image>>::new();
    let mut archs = HashSet::new();
    for image in binaries.into_iter().flatten() {
        match modules.last_mut() {
            Some(module) if archs.insert(image.arch) => module.push(image),
            _ => {
                archs = HashSet::from([image.arch]);
                modules.push(vec![image]);
            }
        }
    }
    Ok(modules)
}

/// A binary's images, except those for a CPU or another vendor's device.
fn images<'a>(
    data: impl ReadRef<'a>,
    file: &Arc<Path>,
    header: Fields,
    whole: &Range<u64>,
) -> Result<Vec<Image>, Damage> {
    let (count, string_bytes) = match header.u32(4)? {
        1 => (1, 16),
        2 => (header.u64(24)?, 24),
        version => {
            return Err(Damage::new(format!(
                "an offload binary has version {version}, and gpumake reads 1 and 2"
            )));
        }
    };
    let length = whole.end - whole.start;
    let part = |offset, length| read(data, &subrange(whole, offset, length)?, length);
    let text = |offset: u64, limit: u64| {
        let bytes = part(offset, length.saturating_sub(offset).min(limit))?.0;
        Ok::<_, Damage>(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes))
    };
    let mut unclaimed = Unclaimed(length);
    unclaimed.claim(HEADER_BYTES)?;
    let mut images = Vec::new();
    let entries = part(header.u64(16)?, count.saturating_mul(ENTRY_BYTES))?;
    for entry in entries.0.chunks(ENTRY_BYTES as usize).map(Fields) {
        let strings_bytes = entry.u64(16)?.saturating_mul(string_bytes);
        let (offset, size) = (entry.u64(24)?, entry.u64(32)?);
        unclaimed.claim(strings_bytes.saturating_add(size))?;
        let strings = part(entry.u64(8)?, strings_bytes)?;
        let mut arch = None::<Architecture>;
        for string in strings.0.chunks(string_bytes as usize).map(Fields) {
            if text(string.u64(0)?, TEXT_LIMIT)? == b"arch" {
                let limit = string.u64(16).unwrap_or(TEXT_LIMIT).min(TEXT_LIMIT);
                let value = text(string.u64(8)?, limit)?;
                arch = String::from_utf8_lossy(value).parse().ok();
            }
        }
        if let Some(arch) = arch {
            let stored = subrange(whole, offset, size)?;
            let start = part(offset, size.min(SNIFFED_BYTES))?.0;
            images.push(entry::image(file, stored, arch, start)?);
        }
    }
    Ok(images)
}
