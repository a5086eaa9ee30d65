//! Searches bytes for a substring, with the C library's `memmem`.
//!
//! A compile searches tens of megabytes. The `memchr` crate would do in an optimised build, but
//! Cargo compiles the dependencies of a user's build script without optimisation, where that crate
//! is some ten times slower than this, or more. The C library is always optimised.

#![allow(unsafe_code, reason = "the standard library has no memmem")]

/// On a text as short as a line, `memmem` spends most of its time on making a table of the part.
const SHORT_TEXT: usize = 256;

/// Where `part` first occurs in `text`.
pub(crate) fn find(text: &[u8], part: &[u8]) -> Option<usize> {
    match part {
        [_, .., last] if text.len() < SHORT_TEXT => find_by_last_byte(text, part, *last),
        _ => memmem(text, part),
    }
}

fn find_by_last_byte(text: &[u8], part: &[u8], last: u8) -> Option<usize> {
    let mut end = part.len() - 1;
    loop {
        end += memmem(text.get(end..)?, &[last])? + 1;
        if text[..end].ends_with(part) {
            return Some(end - part.len());
        }
    }
}

fn memmem(text: &[u8], part: &[u8]) -> Option<usize> {
    let (start, wanted) = (text.as_ptr().cast(), part.as_ptr().cast());
    // SAFETY: each pointer comes with the length of its own slice, and memmem only reads.
    let found = unsafe { libc::memmem(start, text.len(), wanted, part.len()) };
    (!found.is_null()).then(|| found.addr() - start.addr())
}
