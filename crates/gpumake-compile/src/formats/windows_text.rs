//! Text as Windows's tools write it: arguments with the C runtime's quoting, and files in UTF-16.

use std::borrow::Cow;

const UTF_8_MARK: &[u8] = "\u{feff}".as_bytes();

/// Splits as Microsoft's C runtime does: at white space outside double quotes. A backslash is an
/// escape only on the way to a quote. No argument spans lines.
pub(crate) fn split(text: &str) -> Vec<String> {
    text.split(['\r', '\n']).flat_map(split_line).collect()
}

fn split_line(line: &str) -> Vec<String> {
    let (mut args, mut arg, mut is_quoted) = (Vec::new(), None::<String>, false);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        if matches!(character, ' ' | '\t') && !is_quoted {
            args.extend(arg.take());
            continue;
        }
        let arg = arg.get_or_insert_default();
        match character {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&'\\')).count();
                if characters.peek() == Some(&'"') {
                    *arg += &"\\".repeat(count / 2);
                    arg.extend(characters.next_if(|_| count % 2 == 1));
                } else {
                    *arg += &"\\".repeat(count);
                }
            }
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => arg.push('"'),
            '"' => is_quoted = !is_quoted,
            _ => arg.push(character),
        }
    }
    args.extend(arg);
    args
}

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
    fn a_backslash_escapes_only_before_a_quote() {
        for (text, args) in [
            (r#"/I"a b\\" c:\d\\e"#, &[r"/Ia b\", r"c:\d\\e"][..]),
            (r#"/DS=\"x\" a\\\"b"#, &[r#"/DS="x""#, r#"a\"b"#]),
            (r#""a""b" "" 'c d'"#, &["a\"b", "", "'c", "d'"]),
            ("\"open\r\n\tnext", &["open", "next"]),
        ] {
            assert_eq!(split(text), args, "{text}");
        }
    }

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
