//! Quotes text so that it survives nvcc.
//!
//! Text is read twice on its way to the host compiler: by nvcc, which splits lists at commas, and
//! by the shell that nvcc runs each stage in. Each kind of option meets different rows:
//!
//! | option | nvcc | in the shell's line |
//! |---|---|---|
//! | `-Xcompiler` | a backslash protects the next character | bare |
//! | `-D`, `-U` | the same | in double quotes, with only `"` escaped |
//! | `-I`, `-isystem`, `-include` | double quotes protect commas | in double quotes, with `$` and, wrongly, `'` escaped |

use crate::Dialect;

/// One `-Xcompiler` for a flag and its value, so that tools which drop repeated arguments keep
/// both.
pub(super) fn host_option(words: &[&str], dialect: Dialect) -> String {
    let quoted = words
        .iter()
        .map(|word| for_nvcc_list(&for_shell(word, dialect)));
    format!("-Xcompiler={}", quoted.collect::<Vec<_>>().join(","))
}

/// What follows `-D` or `-U`.
pub(super) fn macro_text(text: &str, dialect: Dialect) -> String {
    match dialect {
        Dialect::Gcc | Dialect::Clang => for_nvcc_list(&escape(text, &['\\', '$', '`'])),
        // MSVC takes `#` for `=`, which nvcc does not.
        Dialect::Msvc => match text.split_once('#') {
            Some((name, value)) if !name.contains('=') => for_nvcc_list(&format!("{name}={value}")),
            _ => for_nvcc_list(text),
        },
    }
}

/// Whether nvcc's own options for paths, such as `-I`, pass this one on unchanged.
pub(super) fn nvcc_can_quote(path: &str, dialect: Dialect) -> bool {
    let is_mangled = dialect != Dialect::Msvc && path.contains(['\\', '`', '\'']);
    !is_mangled && !path.contains('"') && path.trim() == path
}

/// One of nvcc's own options, with a path that it [can quote](nvcc_can_quote).
pub(super) fn path_option(option: &str, path: &str) -> String {
    let needs_quotes = path.contains(',') || path.starts_with('=');
    let quote = if needs_quotes { "\"" } else { "" };
    format!("{option}{quote}{path}{quote}")
}

/// Splits a list as nvcc does. The members keep the double quotes that protect their commas.
pub(crate) fn split_nvcc_list(list: &str) -> Vec<String> {
    let (mut members, mut member, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = list.chars();
    while let Some(character) = characters.next() {
        is_quoted ^= character == '"';
        match character {
            '\\' => member.extend(characters.next()),
            ',' if !is_quoted => members.push(std::mem::take(&mut member)),
            _ => member.push(character),
        }
    }
    members.push(member);
    members.retain(|member| !member.is_empty());
    members
}

/// Quotes for a shell with backslashes only, because CMake and the shell read a backslash
/// differently between quotation marks.
pub(super) fn with_backslashes(word: &str) -> String {
    escape_where(word, |character| !is_plain(character))
}

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "-_=+/.,:@%".contains(character)
}

fn for_shell(word: &str, dialect: Dialect) -> String {
    match dialect {
        Dialect::Msvc if word.contains(' ') => format!("\"{word}\""),
        Dialect::Gcc | Dialect::Clang if !word.chars().all(is_plain) => {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
        _ => word.to_owned(),
    }
}

fn for_nvcc_list(text: &str) -> String {
    escape(text, &['\\', ',', '"'])
}

fn escape(text: &str, special: &[char]) -> String {
    escape_where(text, |character| special.contains(&character))
}

fn escape_where(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let protect = |c| is_special(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(protect).collect()
}
