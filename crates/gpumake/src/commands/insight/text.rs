//! Words for figures, and printing.

use std::io::{self, Write};
use std::time::Duration;

/// Prints lines. A reader that stops early, such as `head`, is no failure.
pub(crate) fn print(lines: &[String]) -> io::Result<()> {
    // Names come from files that anyone may have made, and must not steer the terminal.
    let plain = |line: &String| line.replace(char::is_control, "\u{fffd}") + "\n";
    write(&lines.iter().map(plain).collect::<String>())
}

pub(crate) fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    write(&(serde_json::to_string_pretty(value)? + "\n"))
}

fn write(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// `1 kernel`, `2 kernels`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub(crate) fn some_of(names: impl ExactSizeIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 3;
    let more = names.len().saturating_sub(SHOWN);
    let first = Vec::from_iter(names.take(SHOWN).map(|name| name.to_string())).join(", ");
    match more {
        0 => first,
        _ => format!("{first} and {more} more"),
    }
}

pub(crate) fn time(duration: Duration) -> String {
    match duration.as_millis() {
        milliseconds @ ..1000 => format!("{milliseconds} ms"),
        _ => format!("{:.1} s", duration.as_secs_f64()),
    }
}

pub(crate) fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).to_string()
}
