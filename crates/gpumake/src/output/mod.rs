//! The ways that commands print: data to standard output, and remarks to standard error.

pub(crate) mod table;
mod words;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anstyle::AnsiColor;
use gpumake_toolchain::Notice;
pub(crate) use words::{counted, size, some_of, time};

/// Prints lines for people to read.
pub(crate) fn print(lines: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
    // Names come from files that anyone may have made, and must not steer the terminal.
    let plain = |line: String| line.replace(char::is_control, "\u{fffd}") + "\n";
    let lines = lines.into_iter().map(|line| plain(line.to_string()));
    print_text(lines.collect::<String>())
}

/// Prints a path a line. Bytes that are not UTF-8 are kept, since a script may read the list.
pub(crate) fn print_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> io::Result<()> {
    let mut text = Vec::new();
    for path in paths {
        for chunk in path.as_ref().as_os_str().as_encoded_bytes().utf8_chunks() {
            text.extend(chunk.valid().replace(char::is_control, "\u{fffd}").bytes());
            text.extend(chunk.invalid());
        }
        text.push(b'\n');
    }
    print_text(text)
}

pub(crate) fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    print_text(serde_json::to_string_pretty(value)? + "\n")
}

/// Prints `value` as JSON if `json` is set, and otherwise the `lines` that describe it.
pub(crate) fn print_either(
    json: bool,
    value: &impl serde::Serialize,
    lines: impl IntoIterator<Item = impl Display>,
) -> io::Result<()> {
    if json {
        print_json(value)
    } else {
        print(lines)
    }
}

/// Prints an object with one field. `json!` would panic on a path that is not UTF-8.
pub(crate) fn print_json_field(name: &str, value: &impl serde::Serialize) -> io::Result<()> {
    print_json(&serde_json::json!({ name: serde_json::to_value(value)? }))
}

/// Prints `text` exactly. A reader that stops early, such as `head`, is no failure.
pub(crate) fn print_text(text: impl AsRef<[u8]>) -> io::Result<()> {
    match io::stdout().write_all(text.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub(crate) fn warn(message: impl Display) {
    let style = AnsiColor::Yellow.on_default().bold();
    anstream::eprintln!("{style}warning{style:#}: {message}");
}

pub(crate) fn show(notice: Notice) {
    match notice {
        Notice::Progress(text) => anstream::eprintln!("{text}"),
        Notice::Warning(text) => warn(text),
    }
}
