//! Follows `__has_include` through the macros that wrap it.
//!
//! The compiler lists no file that it only tested for, so each operand must be known from the text.

use std::collections::HashSet;

use gpumake_engine::search;

use super::scan::{HeaderName, split_word};
use gpumake_toolchain::identifier::is_word_byte;

const BUILT_IN: [&[u8]; 2] = [b"__has_include", b"__has_include_next"];

/// A call whose arguments are longer than this is not followed.
const LONGEST_CALL: usize = 4096;

/// Each macro that wraps the operator costs a pass over the text. Real code has a handful.
const MOST_TESTERS: usize = 100;

/// A macro or built-in operator, and which of its arguments it tests for.
type Tester<'a> = (&'a [u8], usize);

/// The names that definitions test for, which are looked for beside whichever file uses the macro.
/// `None` if a macro puts a name together. `texts` are the files' conditions and definitions.
pub(crate) fn names_in_macros(texts: &[&[u8]]) -> Option<Vec<HeaderName>> {
    let mut pending = Vec::from(BUILT_IN.map(|name| (name, 0)));
    let mut known: HashSet<Tester<'_>> = pending.iter().copied().collect();
    let (mut names, mut expanded) = (Vec::new(), Vec::new());
    while let Some((tester, position)) = pending.pop() {
        if known.len() > MOST_TESTERS {
            return None;
        }
        for (line, at) in texts.iter().flat_map(|text| uses(text, tester)) {
            let definition = Definition::read(line);
            let (before, after) = (&line[..at], line[at + tester.len()..].trim_ascii_start());
            if before == b"define " || is_operand_of_defined(before) {
                continue;
            }
            let Some(arguments) = after.strip_prefix(b"(") else {
                let alias = definition.filter(|definition| definition.body == tester)?;
                pending.extend(Some((alias.name, position)).filter(|new| known.insert(*new)));
                continue;
            };
            let Some(operand) = argument(arguments, position)? else {
                continue;
            };
            if let Some(name) = HeaderName::read(operand) {
                // Macros within `<…>` are expanded, unless the operator itself reads the name.
                if !name.is_quoted && (definition.is_some() || !BUILT_IN.contains(&tester)) {
                    expanded.push(name.path.clone());
                    if definition
                        .as_ref()
                        .is_some_and(|it| words(operand).any(|word| it.position_of(word).is_some()))
                    {
                        return None;
                    }
                }
                names.extend(definition.map(|_| name));
            } else {
                let definition = definition?;
                let new = (definition.name, definition.position_of(operand)?);
                pending.extend(known.insert(new).then_some(new));
            }
        }
    }
    let parts: HashSet<_> = expanded
        .iter()
        .flat_map(|name| words(name.as_os_str().as_encoded_bytes()))
        .collect();
    let lines = texts
        .iter()
        .flat_map(|text| search::find_all(text, "define ").map(|at| &text[at..]));
    let mut defined = lines.map(|line| split_word(&line["define ".len()..]));
    let is_expanded =
        |(name, rest): (&[u8], &[u8])| !rest.starts_with(b"(") && parts.contains(name);
    (parts.is_empty() || !defined.any(is_expanded)).then_some(names)
}

struct Definition<'a> {
    name: &'a [u8],
    parameters: &'a [u8],
    body: &'a [u8],
}

impl<'a> Definition<'a> {
    fn read(line: &'a [u8]) -> Option<Self> {
        let (name, rest) = split_word(line.strip_prefix(b"define ")?);
        let (parameters, body) = match rest.strip_prefix(b"(") {
            Some(list) => list.split_at(search::find(list, ")").unwrap_or(list.len())),
            None => (&[][..], rest),
        };
        (!name.is_empty()).then(|| Self {
            name,
            parameters,
            body: body.trim_ascii(),
        })
    }

    fn position_of(&self, operand: &[u8]) -> Option<usize> {
        let name = if operand == b"__VA_ARGS__" {
            b"..."
        } else {
            operand
        };
        let mut parameters = self.parameters.split(|byte| *byte == b',');
        parameters.position(|parameter| parameter.trim_ascii() == name)
    }
}

/// Each line of `text` that has the identifier `name`, with its place in that line.
fn uses<'a>(text: &'a [u8], name: &'a [u8]) -> impl Iterator<Item = (&'a [u8], usize)> {
    let is_word = |at: Option<usize>| {
        at.and_then(|at| text.get(at))
            .is_some_and(|byte| is_word_byte(*byte))
    };
    let mut line = 0..0;
    search::find_all(text, name)
        .filter(move |at| !is_word(at.checked_sub(1)) && !is_word(Some(at + name.len())))
        .map(move |at| {
            if !line.contains(&at) {
                let start = text[..at].iter().rposition(|byte| *byte == b'\n');
                let length = search::find(&text[at..], "\n").unwrap_or(text.len() - at);
                line = start.map_or(0, |start| start + 1)..at + length;
            }
            (&text[line.clone()], at - line.start)
        })
}

fn is_operand_of_defined(before: &[u8]) -> bool {
    let before = before.trim_ascii_end();
    before
        .strip_suffix(b"(")
        .unwrap_or(before)
        .trim_ascii_end()
        .ends_with(b"defined")
}

/// The argument at `position` of the call whose opening bracket `text` follows, if it has that many.
/// `None` if the call does not end on this line.
fn argument(text: &[u8], position: usize) -> Option<Option<&[u8]>> {
    let (mut depth, mut start, mut index, mut is_quoted) = (0_usize, 0, 0, false);
    for (at, byte) in text.iter().enumerate().take(LONGEST_CALL) {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b',' | b')' if depth == 0 && index == position => {
                return Some(Some(text[start..at].trim_ascii()));
            }
            b')' => return Some(None),
            b',' if depth == 0 => (start, index) = (at + 1, index + 1),
            _ => {}
        }
    }
    None
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    (text.split(|byte| !is_word_byte(*byte))).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::super::scan::IncludeScan;
    use super::*;

    fn names(text: &str) -> Option<Vec<String>> {
        let scan =
            IncludeScan::of(format!("#define HAS(y, x) __has_include( x )\n{text}").as_bytes());
        let names = names_in_macros(&[&scan.macro_text])?;
        Some(
            names
                .iter()
                .map(|name| name.path.display().to_string())
                .collect(),
        )
    }

    #[test]
    fn a_name_that_a_macro_puts_together_is_unknown() {
        for text in [
            "#if __has_include(TEXT(x.h))",
            "#if __has_include(NAME)",
            "#define ONE(x) __has_include(NAME)",
            "#define ONE(x) __has_include(#x)",
            "#define ONE(x) __has_include(<x.h>)",
            "#if HAS(\"a.h\", TEXT(x.h))",
            "#define ALIAS HAS\n#define ONE(x) ALIAS(0, x)\n#if ONE(NAME)",
            "#if APPLY(HAS, 0, NAME)",
            "#define (x) __has_include(x)",
            "#define FOLDER a\n#if HAS(0, <FOLDER/x.h>)",
        ] {
            assert_eq!(names(text), None, "{text}");
        }
    }

    #[test]
    fn a_name_that_is_only_passed_on_is_known() {
        for text in [
            "#if defined(HAS) && defined __has_include && HAS(f(1, 2), <x.h>) // HAS",
            "#define ANY(...) __has_include(__VA_ARGS__)",
            "#define __has_include(x) 0",
            "#define FOLDER a\n#if __has_include(<FOLDER/x.h>)",
        ] {
            assert_eq!(names(text), Some(Vec::new()), "{text}");
        }
        assert_eq!(
            names("#define FOUND HAS(0, \"x.h\")\n#if FOUND").unwrap(),
            ["x.h"]
        );
    }
}
