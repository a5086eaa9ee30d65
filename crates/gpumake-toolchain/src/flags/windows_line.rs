//! Splits a command line of Windows into arguments.

/// Splits as Microsoft's C runtime does: at white space outside double quotes. A backslash is an
/// escape only on the way to a quote. No argument spans lines.
pub fn split(text: &str) -> Vec<String> {
    text.split(['\r', '\n'])
        .flat_map(|line| split_line(line).0)
        .collect()
}

/// As [`split`], for one line. `None` if it ends within quotes.
pub(super) fn split_balanced(line: &str) -> Option<Vec<String>> {
    let (args, is_quoted) = split_line(line);
    (!is_quoted).then_some(args)
}

/// The arguments, and whether the line ends within quotes.
fn split_line(line: &str) -> (Vec<String>, bool) {
    let (mut args, mut arg, mut is_quoted) = (Vec::new(), None::<String>, false);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        if matches!(character, ' ' | '\t' | '\r' | '\n') && !is_quoted {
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
    (args, is_quoted)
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
}
