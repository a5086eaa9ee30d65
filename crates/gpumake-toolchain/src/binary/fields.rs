//! Bounds-checked access to untrusted bytes.

use super::Damage;

/// The bytes of a file that its sections have not yet accounted for. Sections that add up to more
/// than the file must overlap, and reading each could take many times the file's size in memory.
pub(super) struct Unclaimed(pub(super) u64);

impl Unclaimed {
    pub(super) fn claim(&mut self, bytes: u64) -> Result<(), Damage> {
        let left = self.0.checked_sub(bytes);
        self.0 = left.ok_or_else(|| Damage::new("its parts are together larger than the whole"))?;
        Ok(())
    }
}

/// The bytes of one record.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Fields<'a> {
    pub(super) fn bytes(self, offset: usize, length: usize) -> Result<&'a [u8], Damage> {
        let rest = self.0.get(offset..);
        rest.and_then(|rest| rest.get(..length))
            .ok_or_else(|| Damage::new("a record ends before its fields do"))
    }

    pub(super) fn u16(self, offset: usize) -> Result<u16, Damage> {
        self.array(offset).map(u16::from_le_bytes)
    }

    pub(super) fn u32(self, offset: usize) -> Result<u32, Damage> {
        self.array(offset).map(u32::from_le_bytes)
    }

    pub(super) fn u64(self, offset: usize) -> Result<u64, Damage> {
        self.array(offset).map(u64::from_le_bytes)
    }

    /// The record as pairs of 32-bit words.
    pub(super) fn pairs(self) -> impl Iterator<Item = (u32, u32)> + 'a {
        let (words, _) = self.0.as_chunks::<4>();
        let (pairs, _) = words.as_chunks::<2>();
        pairs
            .iter()
            .map(|&[first, second]| (u32::from_le_bytes(first), u32::from_le_bytes(second)))
    }

    fn array<const N: usize>(self, offset: usize) -> Result<[u8; N], Damage> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(offset, N)?);
        Ok(array)
    }
}
