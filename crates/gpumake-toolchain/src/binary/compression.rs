//! Expands a fatbin's compressed entries without trusting their stated size.

use std::io::Read;

use serde::Serialize;

use super::Damage;

/// The largest image that is expanded.
const SIZE_LIMIT: u64 = 2 << 30;

/// One byte of an LZ4 block stands for at most this many.
const LZ4_MAXIMUM_RATIO: u64 = 255;

/// How an image is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    /// Uncompressed.
    None,
    /// One LZ4 block: the default up to CUDA 12, and `--compress-mode=speed` since.
    Lz4,
    /// One Zstandard frame: the default from CUDA 13.
    Zstd,
}

impl Compression {
    /// Expands `stored`, which must give exactly `size` bytes.
    pub(super) fn expand(self, stored: Vec<u8>, size: u64) -> Result<Vec<u8>, Damage> {
        if size > SIZE_LIMIT {
            return Err(Damage::new("an image claims to be larger than 2 GiB"));
        }
        let expanded = match self {
            Self::None => Some(stored),
            Self::Lz4 => expand_lz4(&stored, size),
            Self::Zstd => expand_zstd(&stored, size),
        };
        expanded
            .filter(|bytes| bytes.len() as u64 == size)
            .ok_or_else(|| Damage::new("a compressed image does not expand to its stated size"))
    }
}

fn expand_lz4(stored: &[u8], size: u64) -> Option<Vec<u8>> {
    if size > stored.len() as u64 * LZ4_MAXIMUM_RATIO {
        return None;
    }
    lz4_flex::block::decompress(stored, usize::try_from(size).ok()?).ok()
}

/// Streams, so that memory follows the data and not the stated size.
fn expand_zstd(stored: &[u8], size: u64) -> Option<Vec<u8>> {
    let decoder = zstd::Decoder::with_buffer(stored).ok()?.single_frame();
    let mut expanded = Vec::new();
    decoder.take(size + 1).read_to_end(&mut expanded).ok()?;
    Some(expanded)
}
