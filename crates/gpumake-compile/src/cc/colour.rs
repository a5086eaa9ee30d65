//! gcc and clang colour their messages on a terminal, which they do not see through gpumake. So they
//! always colour, one result serves every caller, and the colours are removed where none are wanted.

use gpumake_engine::Command;

use super::arguments::Arguments;
use super::options::Role;

pub(super) const ALWAYS: &str = "-fdiagnostics-color=always";

/// Whether the compiler would colour its messages, which go to a terminal if it `has_terminal`.
pub(super) fn is_wanted(arguments: &Arguments, command: &Command, has_terminal: bool) -> bool {
    match arguments.with_role(Role::Colour).last().map(|it| it.name) {
        Some(ALWAYS | "-fdiagnostics-color" | "-fcolor-diagnostics") => true,
        Some("-fdiagnostics-color=auto") | None => {
            has_terminal
                && command.variable("TERM").is_some_and(|it| it != "dumb")
                && command.variable("NO_COLOR").is_none_or(|it| it.is_empty())
        }
        Some(_) => false,
    }
}

/// Takes the colours out of `messages`. gcc ends each of its sequences with `ESC [ K` and prints a
/// source's own as they are, while clang prints none of those.
pub(super) fn removed(messages: &[u8]) -> Vec<u8> {
    let end: &[u8] = match gpumake_engine::search::contains(messages, "m\x1b[K") {
        true => b"m\x1b[K",
        false => b"m",
    };
    let (mut plain, mut rest) = (Vec::new(), messages);
    while let Some((byte, after)) = rest.split_first() {
        let after_sequence = rest.strip_prefix(b"\x1b[").and_then(|numbers| {
            let length = numbers
                .iter()
                .take_while(|it| matches!(it, b'0'..=b'9' | b';'))
                .count();
            numbers[length..].strip_prefix(end)
        });
        plain.extend(after_sequence.is_none().then_some(byte));
        rest = after_sequence.unwrap_or(after);
    }
    plain
}
