//! Keeps a long command line within the system's limit.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use gpumake_engine::Command;

/// Arguments longer than this go into a file, well before the system would refuse them.
const ARGUMENT_BYTES: usize = if cfg!(windows) { 24_000 } else { 100_000 };

/// `command`, or if that is long, the same with its arguments in the file at `path`, in the syntax
/// that gcc, clang and ar share.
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
