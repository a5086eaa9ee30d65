//! Expands compressed images without trusting their stated size.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use serde::Serialize;

use super::Damage;

/// The most that one compressed image, or one bundle of them, may expand to.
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
    /// One Zstandard frame: the default from CUDA 13, and clang's `--offload-compress`.
    Zstd,
    /// One zlib stream: `--offload-compress` in a clang that was built without Zstandard.
    Zlib,
}

impl Compression {
    /// Starts to expand `stored`, which must give exactly `size` bytes.
    pub(super) fn expander<'a>(
        self,
        mut stored: impl BufRead + 'a,
        size: u64,
    ) -> Result<Expander<'a>, Damage> {
        check_size(size)?;
        let stream: Box<dyn Read> = match self {
            Self::None => Box::new(stored),
            Self::Lz4 => {
                let expanded = expand_lz4(&mut stored, size).ok_or_else(wrong_size)?;
                Box::new(io::Cursor::new(expanded))
            }
            Self::Zstd => {
                let decoder = zstd::Decoder::with_buffer(stored).map_err(|_| wrong_size())?;
                Box::new(decoder.single_frame())
            }
            Self::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stored)),
        };
        Ok(Expander {
            stream,
            position: 0,
            size,
        })
    }
}

/// Expanded bytes as a stream, so that memory follows the data and not the stated size.
pub(super) struct Expander<'a> {
    stream: Box<dyn Read + 'a>,
    position: u64,
    size: u64,
}

impl Expander<'_> {
    /// The bytes in `part`, which must come after every part that was taken before.
    pub(super) fn part(&mut self, part: Range<u64>) -> Result<Vec<u8>, Damage> {
        if part.start < self.position || part.end > self.size {
            return Err(Damage::new("an image lies outside its bundle"));
        }
        let mut bytes = Vec::new();
        self.copy_until(part.start, &mut io::sink())?;
        self.copy_until(part.end, &mut bytes)?;
        Ok(bytes)
    }

    /// Checks that the stream ends at its stated size.
    pub(super) fn finish(mut self) -> Result<(), Damage> {
        self.copy_until(self.size, &mut io::sink())?;
        match self.stream.read(&mut [0]) {
            Ok(0) => Ok(()),
            _ => Err(wrong_size()),
        }
    }

    fn copy_until(&mut self, end: u64, output: &mut impl io::Write) -> Result<(), Damage> {
        let length = end - self.position;
        self.position = end;
        match io::copy(&mut self.stream.by_ref().take(length), output) {
            Ok(copied) if copied == length => Ok(()),
            _ => Err(wrong_size()),
        }
    }
}

pub(super) fn check_size(size: u64) -> Result<(), Damage> {
    if size > SIZE_LIMIT {
        return Err(Damage::new("an image claims to be larger than 2 GiB"));
    }
    Ok(())
}

fn wrong_size() -> Damage {
    Damage::new("a compressed image does not expand to its stated size")
}

fn expand_lz4(stored: &mut impl Read, size: u64) -> Option<Vec<u8>> {
    let mut block = Vec::new();
    stored.read_to_end(&mut block).ok()?;
    if size > block.len() as u64 * LZ4_MAXIMUM_RATIO {
        return None;
    }
    lz4_flex::block::decompress(&block, usize::try_from(size).ok()?).ok()
}
