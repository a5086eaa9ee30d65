//! The syntax of the response files of gcc, clang and ar, which keep a command line within the system's limit.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use gpumake_engine::Command;

/// Arguments longer than this go into a file, well before the system would refuse them.
const ARGUMENT_BYTES: usize = if cfg!(windows) { 24_000 } else { 100_000 };

/// `command`, or if that is long, the same with its arguments in the file at `path`.
pub fn shorten(command: Command, path: &Path) -> io::Result<Command> {
    if command.args.iter().map(|arg| arg.len() + 1).sum::<usize>() < ARGUMENT_BYTES {
        return Ok(command);
    }
    let mut text = Vec::new();
    for arg in &command.args {
        for &byte in arg.as_encoded_bytes() {
            if byte.is_ascii_whitespace() || b"\"'\\".contains(&byte) {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.push(b'\n');
    }
    fs_err::write(path, text)?;
    let mut arg = OsString::from("@");
    arg.push(path);
    Ok(command.without_args().arg(arg))
}

/// The quotes of gcc and clang.
pub const QUOTES: &[u8] = b"\"'";

/// The arguments in `text`, and whether it ends within one of these `quotes`. Unlike a shell's, this syntax has no
/// comments, and its backslash also escapes between single quotes.
pub fn split(text: &[u8], quotes: &[u8]) -> (Vec<Vec<u8>>, bool) {
    let (mut args, mut arg, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            args.extend(arg.take());
            continue;
        }
        let arg = arg.get_or_insert_default();
        match quote {
            _ if byte == b'\\' => arg.extend(bytes.next()),
            None if quotes.contains(&byte) => quote = Some(byte),
            Some(open) if open == byte => quote = None,
            _ => arg.push(byte),
        }
    }
    args.extend(arg);
    (args, quote.is_some())
}
