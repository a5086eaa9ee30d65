//! Text files as Windows's tools write them, in UTF-8 or UTF-16.

use std::borrow::Cow;

const UTF_8_MARK: &[u8] = "\u{feff}".as_bytes();

/// A file's text in UTF-8, if its first bytes show that it is Unicode. Any other file is in a code
/// page that only its reader knows.
pub(crate) fn unicode(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let unit = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => u16::from_be_bytes,
        _ => return bytes.strip_prefix(UTF_8_MARK).map(Cow::from),
    };
    let units = Vec::from_iter(bytes.chunks_exact(2).map(|two| unit([two[0], two[1]])));
    let text = String::from_utf16_lossy(units.strip_prefix(&[0xfeff]).unwrap_or(&units));
    Some(text.into_bytes().into())
}

/// A source file's text, with at least its ASCII characters as single bytes.
pub(crate) fn narrowed(bytes: &[u8]) -> Cow<'_, [u8]> {
    unicode(bytes).unwrap_or(bytes.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unicode_is_known_by_its_mark_or_its_zeros() {
        for bytes in [
            &b"\xff\xfe#\0\xe9\0"[..],
            b"\xfe\xff\0#\0\xe9",
            b"#\0\xe9\0",
            b"\xef\xbb\xbf#\xc3\xa9",
        ] {
            assert_eq!(unicode(bytes).as_deref(), Some("#é".as_bytes()));
        }
        assert_eq!(unicode(b"#\xe9"), None);
    }
}
