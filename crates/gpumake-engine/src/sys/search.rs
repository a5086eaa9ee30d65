//! Searches bytes for a substring.

/// Where `part` first occurs in `text`.
pub fn find(text: &[u8], part: impl AsRef<[u8]>) -> Option<usize> {
    super::platform::substring::find(text, part.as_ref())
}

/// Whether `part` occurs in `text`.
pub fn contains(text: &[u8], part: impl AsRef<[u8]>) -> bool {
    find(text, part).is_some()
}

/// The offsets of the non-overlapping occurrences of `part`, which must not be empty.
pub fn find_all(text: &[u8], part: impl AsRef<[u8]>) -> impl Iterator<Item = usize> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let found = from + find(&text[from..], &part)?;
        from = found + part.as_ref().len();
        Some(found)
    })
}

/// `text` with each `old`, which must not be empty, replaced by `new`.
pub fn replace(text: &[u8], old: &str, new: &str) -> Vec<u8> {
    replace_bytes(text, old.as_bytes(), new.as_bytes())
}

/// [`replace`], for parts that need not be UTF-8.
pub fn replace_bytes(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut changed, mut from) = (Vec::with_capacity(text.len()), 0);
    for found in find_all(text, old) {
        changed.extend_from_slice(&text[from..found]);
        changed.extend_from_slice(new);
        from = found + old.len();
    }
    changed.extend_from_slice(&text[from..]);
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_occurrence_once() {
        assert_eq!(Vec::from_iter(find_all(b"aaa\0baa", "aa")), [0, 5]);
        assert_eq!(find(b"", "a"), None);
        assert_eq!(find(b"ab", "abc"), None);
        assert_eq!(replace(b"aaa\xffaab", "aa", "x"), b"xa\xffxb");
    }
}
