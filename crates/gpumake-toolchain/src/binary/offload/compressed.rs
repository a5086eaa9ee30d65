//! Streams the contents of a compressed bundle, so that listing it takes little memory.
//!
//! The header is `CCOB`, a 16-bit version, a 16-bit method, two sizes and an 8-byte hash. The sizes
//! are that of the whole, with the header, and that of the expanded bundle. Version 1 has only the
//! second. They have 32 bits up to version 2, and 64 bits in version 3.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use object::ReadRef;

use crate::binary::compression::{Expander, check_size};
use crate::binary::fields::{read, subrange};
use crate::binary::{Compression, Damage};

pub(super) const MAGIC: &[u8] = b"CCOB";

/// What a compressed bundle's header says.
pub(super) struct Compressed {
    pub(super) compression: Compression,
    /// The compressed bytes. Without `is_end_stated`, other data may follow them in this range.
    pub(super) stored: Range<u64>,
    is_end_stated: bool,
    pub(super) expanded_bytes: u64,
}

impl Compressed {
    /// Reads the header at the start of `range`.
    pub(super) fn parse<'a>(data: impl ReadRef<'a>, range: &Range<u64>) -> Result<Self, Damage> {
        let start = read(data, range, 20)?;
        let (header_bytes, total_bytes, expanded_bytes) = match start.u16(4)? {
            1 => (20, None, start.u32(8)?.into()),
            2 => (24, Some(start.u32(8)?.into()), start.u32(12)?.into()),
            3 => (32, Some(start.u64(8)?), read(data, range, 24)?.u64(16)?),
            version => {
                return Err(Damage::new(format!(
                    "a compressed bundle has version {version}, and gpumake reads 1 to 3"
                )));
            }
        };
        let compression = match start.u16(6)? {
            0 => Compression::Zlib,
            1 => Compression::Zstd,
            _ => return Err(Damage::new("a bundle is compressed by an unknown method")),
        };
        check_size(expanded_bytes)?;
        let whole = subrange(range, 0, total_bytes.unwrap_or(range.end - range.start))?;
        Ok(Self {
            compression,
            stored: subrange(&whole, 0, header_bytes)?.end..whole.end,
            is_end_stated: total_bytes.is_some(),
            expanded_bytes,
        })
    }

    /// Lets `reader` take parts of the expanded bundle, then checks the rest, and settles where
    /// the compressed bytes end.
    pub(super) fn stream<T>(
        &mut self,
        file: &Path,
        reader: impl FnOnce(&mut Expander) -> Result<T, Damage>,
    ) -> Result<T, Damage> {
        let open = || -> io::Result<_> {
            let mut input = fs_err::File::open(file)?;
            input.seek(SeekFrom::Start(self.stored.start))?;
            Ok(BufReader::new(input).take(self.stored.end - self.stored.start))
        };
        let mut input = open().map_err(|error| Damage::new(error.to_string()))?;
        let mut expander = self.compression.expander(&mut input, self.expanded_bytes)?;
        let result = reader(&mut expander)?;
        expander.finish()?;
        if !self.is_end_stated {
            self.stored.end -= input.limit();
        }
        Ok(result)
    }
}
