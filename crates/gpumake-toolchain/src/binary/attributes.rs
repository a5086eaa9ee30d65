//! The attribute records in a cubin's `.nv.info` sections.
//!
//! A record is a format byte, a tag byte and 16 bits. Those bits are the value, or, in the sized
//! format, the length of a value that follows. `cuobjdump --dump-elf` prints the same records.

use super::Damage;
use super::fields::Fields;

const FORMAT_BYTE: u8 = 2;
const FORMAT_SIZED: u8 = 4;

/// `__launch_bounds__`: three dimensions.
pub(super) const MAXIMUM_THREADS: u8 = 0x05;
/// PTX's `.reqntid`: three dimensions.
pub(super) const REQUIRED_THREADS: u8 = 0x10;
/// A function's symbol and its own stack frame.
pub(super) const FRAME_SIZE: u8 = 0x11;
/// A kernel's symbol and its stack, with that of what it calls.
pub(super) const STACK_SIZE: u8 = 0x12;
/// A parameter: index, ordinal, offset, and its size in the top 14 bits of a last word.
pub(super) const PARAMETER: u8 = 0x17;
/// A function's symbol and its registers.
pub(super) const REGISTERS: u8 = 0x2f;
/// The toolkit's version, as ten times the major plus the minor.
pub(super) const TOOLKIT: u8 = 0x37;
/// A parameter of a kernel with over 4 KiB of them: its size is the low 16 bits of the last word.
pub(super) const LARGE_PARAMETER: u8 = 0x45;
/// The named barriers that a kernel uses.
pub(super) const BARRIERS: u8 = 0x4c;
/// Notes on instructions: pairs of a kind and an offset in the function's code.
pub(super) const ANNOTATIONS: u8 = 0x55;

/// The records of one section, each a tag and its value.
#[derive(Debug, Default)]
pub(super) struct Attributes<'a>(Vec<(u8, Fields<'a>)>);

impl<'a> Attributes<'a> {
    pub(super) fn parse(mut bytes: &'a [u8]) -> Result<Self, Damage> {
        let mut records = Vec::new();
        while let [format, tag, ..] = *bytes {
            let record = Fields(bytes);
            let inline = record.bytes(2, 2)?;
            let (value, length) = match format {
                FORMAT_SIZED => {
                    let size = usize::from(record.u16(2)?);
                    (record.bytes(4, size)?, 4 + size)
                }
                FORMAT_BYTE => (&inline[..1], 4),
                _ => (inline, 4),
            };
            records.push((tag, Fields(value)));
            bytes = &bytes[length..];
        }
        Ok(Self(records))
    }

    /// The value of every record with this tag.
    pub(super) fn all(&self, tag: u8) -> impl Iterator<Item = Fields<'a>> {
        let records = self.0.iter().filter(move |(found, _)| *found == tag);
        records.map(|&(_, value)| value)
    }

    /// A value that is one number, of whatever width.
    pub(super) fn number(&self, tag: u8) -> Result<Option<u32>, Damage> {
        let read = |value: Fields| match *value.0 {
            [byte] => Ok(byte.into()),
            [_, _] => value.u16(0).map(u32::from),
            _ => value.u32(0),
        };
        self.all(tag).next().map(read).transpose()
    }

    /// A value that is a block's three dimensions.
    pub(super) fn dimensions(&self, tag: u8) -> Result<Option<[u32; 3]>, Damage> {
        let read = |value: Fields| Ok([value.u32(0)?, value.u32(4)?, value.u32(8)?]);
        self.all(tag).next().map(read).transpose()
    }
}
