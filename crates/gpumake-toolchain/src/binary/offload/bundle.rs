//! Lists the entries of `clang-offload-bundler`'s bundles. Each bundle is one module.
//!
//! A bundle is a magic string, a count, and for each entry its offset, its size and the length of
//! its id, followed by the id. The numbers are little-endian and have 64 bits. An id such as
//! `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+` is an offload kind, a triple and a target id.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::ReadRef;

use super::compressed::{self, Compressed};
use super::entry::{self, SNIFFED_BYTES};
use crate::binary::fields::{Fields, read, read_padded, subrange};
use crate::binary::image::Location;
use crate::binary::{Architecture, Damage, Image};

/// Starts a plain bundle, and the name of each section that holds an entry.
pub(in crate::binary) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

/// What a bundle of either form starts with.
pub(in crate::binary) const MAGICS: [&[u8]; 2] = [MAGIC, compressed::MAGIC];

/// Far above any real bundle. A compressed header could otherwise list millions of entries.
const ENTRY_LIMIT: u64 = 1024;
const ID_LIMIT: u64 = 256;

pub(in crate::binary) fn is_bundle(start: &[u8]) -> bool {
    MAGICS.iter().any(|magic| start.starts_with(magic))
}

/// Reads the bundles that fill `range`, which a linker may have padded apart with zeros.
pub(in crate::binary) fn read_all<'a>(
    data: impl ReadRef<'a>,
    file: &Arc<Path>,
    range: Range<u64>,
) -> Result<Vec<Vec<Image>>, Damage> {
    read_padded(data, range, |rest| read_one(data, file, rest))
}

/// Reads the bundle at the start of `range`. Returns the offset of its end, and its images.
pub(in crate::binary) fn read_one<'a>(
    data: impl ReadRef<'a>,
    file: &Arc<Path>,
    range: Range<u64>,
) -> Result<(u64, Vec<Image>), Damage> {
    if read(data, &range, 4)?.0 != compressed::MAGIC {
        return entries(file, &range, |part| {
            Ok(read(data, &part, part.end - part.start)?.0.to_vec())
        });
    }
    let mut bundle = Compressed::parse(data, &range)?;
    let expanded = 0..bundle.expanded_bytes;
    let (_, images) = bundle.stream(file, |expander| {
        entries(file, &expanded, |part| expander.part(part))
    })?;
    let images_bytes = images.iter().map(|image| image.bytes).sum();
    let compressed = |image: Image| {
        let location = Location {
            file: Arc::clone(file),
            stored: bundle.stored.clone(),
            expanded_bytes: bundle.expanded_bytes,
            offset: image.location.stored.start,
        };
        let stored_bytes = bundle.stored.end - range.start;
        image.compressed_together(bundle.compression, location, stored_bytes, images_bytes)
    };
    Ok((
        bundle.stored.end,
        images.into_iter().map(compressed).collect(),
    ))
}

/// The image in the section of an object whose name is [`MAGIC`] and `id`, if it is for a GPU.
pub(in crate::binary) fn read_section<'a>(
    data: impl ReadRef<'a>,
    file: &Arc<Path>,
    id: &[u8],
    section: Range<u64>,
) -> Result<Option<Image>, Damage> {
    let Some(arch) = architecture(id)? else {
        return Ok(None);
    };
    let start = read(
        data,
        &section,
        SNIFFED_BYTES.min(section.end - section.start),
    )?;
    entry::image(file, section, arch, start.0).map(Some)
}

/// The end and the images of the plain bundle at the start of `whole`. It asks `read` for parts in
/// ascending order, which is all that a stream can give.
fn entries(
    file: &Arc<Path>,
    whole: &Range<u64>,
    mut read: impl FnMut(Range<u64>) -> Result<Vec<u8>, Damage>,
) -> Result<(u64, Vec<Image>), Damage> {
    let mut end = whole.start;
    let mut next = |length| {
        let part = subrange(&(end..whole.end), 0, length)?;
        end = part.end;
        read(part)
    };
    if next(MAGIC.len() as u64)? != MAGIC {
        return Err(Damage::new("a bundle does not start with its magic string"));
    }
    let count = at_most(ENTRY_LIMIT, Fields(&next(8)?).u64(0)?, "entries")?;
    let mut listed = Vec::new();
    for _ in 0..count {
        let numbers = next(24)?;
        let numbers = Fields(&numbers);
        let id = next(at_most(ID_LIMIT, numbers.u64(16)?, "bytes in an id")?)?;
        // The host's entry is empty, and its offset means nothing.
        if numbers.u64(8)? > 0 {
            let stored = subrange(whole, numbers.u64(0)?, numbers.u64(8)?)?;
            listed.push((stored, architecture(&id)?));
        }
    }
    listed.sort_by_key(|(stored, _)| stored.start);
    let mut images = Vec::new();
    for (stored, arch) in listed {
        if stored.start < end {
            return Err(Damage::new("the entries of a bundle overlap"));
        }
        end = stored.end;
        if let Some(arch) = arch {
            let start = read(stored.start..end.min(stored.start + SNIFFED_BYTES))?;
            images.push(entry::image(file, stored, arch, &start)?);
        }
    }
    Ok((end, images))
}

fn at_most(limit: u64, stated: u64, what: &str) -> Result<u64, Damage> {
    if stated > limit {
        return Err(Damage::new(format!("a bundle claims {stated} {what}")));
    }
    Ok(stated)
}

/// What an entry is for, unless that is the host or another vendor's device.
fn architecture(id: &[u8]) -> Result<Option<Architecture>, Damage> {
    let id = String::from_utf8_lossy(id);
    // A triple has three fields or four, and a generic target has hyphens of its own.
    let mut rests = id.match_indices('-').skip(3).map(|(at, _)| &id[at + 1..]);
    match rests.find_map(|rest| rest.parse().ok()) {
        None if id.starts_with("hip") && id.contains("-amdgcn-") => Err(Damage::new(format!(
            "the bundle entry {id:?} names no target"
        ))),
        _ if id.starts_with("host-") => Ok(None),
        found => Ok(found),
    }
}
