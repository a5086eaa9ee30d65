//! Bounds-checked access to untrusted bytes.

use std::ops::Range;

use object::ReadRef;

use super::Damage;

/// How much padding is looked at in one read. What is read stays in memory.
const PADDING_STEP: u64 = 256;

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

/// The `length` bytes at `offset` in `whole`, which must hold them.
pub(super) fn subrange(whole: &Range<u64>, offset: u64, length: u64) -> Result<Range<u64>, Damage> {
    let start = whole.start.saturating_add(offset);
    let end = start.checked_add(length).filter(|&end| end <= whole.end);
    end.map(|end| start..end).ok_or_else(|| {
        let available = whole.end.saturating_sub(start);
        Damage::new(format!(
            "{length} bytes are needed at offset {start}, but {available} are there"
        ))
    })
}

/// The first `length` bytes of `range`.
pub(super) fn read<'a>(
    data: impl ReadRef<'a>,
    range: &Range<u64>,
    length: u64,
) -> Result<Fields<'a>, Damage> {
    let start = subrange(range, 0, length)?.start;
    data.read_bytes_at(start, length)
        .map(Fields)
        .map_err(|()| Damage::new(format!("the bytes at offset {start} cannot be read")))
}

/// Reads the records that fill `range`, which a linker may have padded apart with zeros. `read_one`
/// gives the end and the contents of the record at the start of a range.
pub(super) fn read_padded<'a, T>(
    data: impl ReadRef<'a>,
    mut range: Range<u64>,
    read_one: impl Fn(Range<u64>) -> Result<(u64, T), Damage>,
) -> Result<Vec<T>, Damage> {
    let mut records = Vec::new();
    while skip_padding(data, &mut range)? {
        let (end, record) = read_one(range.clone())?;
        range.start = end;
        records.push(record);
    }
    Ok(records)
}

/// Moves the start of `range` past any zeros, and says whether more follows.
fn skip_padding<'a>(data: impl ReadRef<'a>, range: &mut Range<u64>) -> Result<bool, Damage> {
    while !range.is_empty() {
        let bytes = read(data, range, PADDING_STEP.min(range.end - range.start))?.0;
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        range.start += zeros as u64;
        if zeros < bytes.len() {
            return Ok(true);
        }
    }
    Ok(false)
}
