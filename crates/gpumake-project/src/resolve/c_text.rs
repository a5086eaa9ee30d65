//! Escapes a value for the C string or comment that it is inserted into, so that it cannot end it.

use std::fmt::Write;

use gpumake_toolchain::c_syntax::Context;

/// Appends `value` to `filled`, in a form that leaves `context` unchanged.
pub(super) fn append(context: Context<'_>, value: &str, filled: &mut String) {
    match context {
        // A raw string has no escapes, so it is closed and reopened around an ordinary string.
        Context::Raw(delimiter) if value.contains([')', '"', '\r']) => {
            let (delimiter, value) = (String::from_utf8_lossy(delimiter), escape(value));
            let _ = write!(filled, "){delimiter}\" \"{value}\" R\"{delimiter}(");
        }
        Context::Code | Context::Raw(_) => filled.push_str(value),
        Context::Quoted(_) => filled.push_str(&escape(value)),
        Context::LineComment => {
            let line = value.replace(['\n', '\r', '\\'], " ");
            filled.push_str(&line.replace("??/", "?? /"));
        }
        Context::BlockComment => write_in_comment(value, filled),
    }
}

fn escape(value: &str) -> String {
    let mut escaped = String::new();
    for character in value.chars() {
        match character {
            // `?` is escaped because `??/` is a trigraph.
            '"' | '\'' | '\\' | '?' => escaped.extend(['\\', character]),
            _ if character.is_ascii_control() => {
                let _ = write!(escaped, "\\{:03o}", u32::from(character));
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Keeps `*` and `/` apart, also where the value meets the template, and joins no lines.
fn write_in_comment(value: &str, filled: &mut String) {
    for character in value.replace('\\', " ").replace("??/", "?? /").chars() {
        if matches!(
            (filled.chars().next_back(), character),
            (Some('*'), '/') | (Some('/'), '*')
        ) {
            filled.push(' ');
        }
        filled.push(character);
    }
    if filled.ends_with('*') {
        filled.push(' ');
    }
}
