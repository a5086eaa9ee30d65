//! Keeps the command lines of `link` and `lib` within Windows's limit.

use std::io;
use std::path::Path;

use gpumake_engine::Command;

use crate::platform::joined;

/// Windows takes 32,767 characters, with the program's name and the quotes.
const ARGUMENT_BYTES: usize = 24_000;

/// `command`, or if that is long, the same with its arguments in the file at `path`. The file is
/// in UTF-16, since Microsoft's tools read any other in the user's code page.
pub fn shorten_for_msvc(command: Command, path: &Path) -> io::Result<Command> {
    if command.args.iter().map(|arg| arg.len() + 3).sum::<usize>() < ARGUMENT_BYTES {
        return Ok(command);
    }
    let mut text = String::from('\u{feff}');
    for arg in &command.args {
        text += &quoted(&crate::text::require("an argument", arg).map_err(io::Error::other)?);
        text += "\r\n";
    }
    let bytes = text.encode_utf16().flat_map(u16::to_le_bytes);
    fs_err::write(path, Vec::from_iter(bytes))?;
    Ok(command.without_args().arg(joined("@", path)))
}

/// Backslashes are special only before a quote, where each must be doubled.
fn quoted(arg: &str) -> String {
    let (mut text, mut backslashes) = (String::from('"'), 0);
    for character in arg.chars() {
        if character == '"' {
            text += &"\\".repeat(backslashes + 1);
        }
        backslashes = if character == '\\' {
            backslashes + 1
        } else {
            0
        };
        text.push(character);
    }
    text + &"\\".repeat(backslashes) + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_backslashes_before_a_quote_are_doubled() {
        assert_eq!(quoted(r"C:\a b\"), r#""C:\a b\\""#);
        assert_eq!(quoted(r#"a\"b"c"#), r#""a\\\"b\"c""#);
    }
}
