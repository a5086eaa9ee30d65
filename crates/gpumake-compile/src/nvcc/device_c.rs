//! Reads the device code as cicc's front end writes it in C, a declaration at a time.
//!
//! Templates are instantiated there, names are mangled, and constant expressions are numbers or
//! [enumerators](super::enumerators).

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use gpumake_engine::search;
use gpumake_toolchain::identifier::is_word_byte;

use super::enumerators::Enumerators;
use super::module_id::ModuleId;
use crate::formats::text::{self, Marker};

/// Starts of the names that the front end numbers: locals and the members of a parameter pack by
/// their position, temporaries and unnamed types by count.
const NUMBERED_NAMES: [&str; 4] = [POSITIONAL_NAME, TEMPORARY, "__C", "__"];
pub(super) const POSITIONAL_NAME: &str = "__cuda_local_var_";
pub(super) const TEMPORARY: &str = "__T";

/// What a declaration's first word makes it, unless it turns out to have a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Struct,
    Enum,
    Typedef,
    FunctionOrVariable,
}

/// The file that one run of cicc wrote.
#[derive(Clone, Copy)]
pub(super) struct DeviceC<'a> {
    pub(super) path: &'a Path,
    /// That of the run.
    pub(super) module_id: &'a ModuleId,
}

/// A declaration at the top level.
#[derive(Default)]
pub(super) struct Declaration {
    /// With generated names numbered from its own start, with the value of each enumerator that it names,
    /// and without the numbers in a [`DeadBlock`].
    pub(super) text: Vec<u8>,
    /// What `text` leaves out: an enum's members, and the pragmas before it.
    pub(super) details: Vec<u8>,
    pub(super) words: Words,
    /// For each of its lines, the source's file as a line marker spells it, and the line there.
    pub(super) lines: Vec<(Rc<[u8]>, usize)>,
    pub(super) kind: Option<Kind>,
    pub(super) name: Vec<u8>,
    pub(super) has_value: bool,
    pub(super) has_body: bool,
    /// Whether what it declares is `const`, and does not merely point to something that is.
    pub(super) is_const: bool,
    /// Whether it has parameters.
    pub(super) is_function: bool,
    numbers: HashMap<Vec<u8>, usize>,
    /// Whether its name is over, and a size, a value or a body has begun.
    is_named: bool,
    braces: usize,
    parentheses: usize,
    dead_block: Option<DeadBlock>,
}

/// The body of an `if (0)` that has no label, and so never runs. Templates reject the arguments that
/// they do not support in such a block, with a message that has `__LINE__`.
struct DeadBlock {
    /// How many braces are open around it.
    depth: usize,
    /// Where its numbers are in the text.
    numbers: Vec<Range<usize>>,
    /// How many `?` still wait for their `:`, which is then no label's.
    conditions: usize,
}

/// The members that have numbered names, each with its number within its struct. One that several
/// structs have gets none.
type Members = HashMap<Vec<u8>, Option<usize>>;

/// The words of a declaration, each with a `(` after it if it is called, and otherwise a space.
#[derive(Default)]
pub(super) struct Words(Vec<u8>);

impl Words {
    /// Each word, and whether it is called.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&[u8], bool)> {
        let words = self.0.split_inclusive(|byte| b" (".contains(byte));
        words.map(|word| (&word[..word.len() - 1], word.ends_with(b"(")))
    }

    pub(super) fn start_with(&self, first: &[&str]) -> bool {
        let own = self.iter().take(first.len()).map(|(word, _)| word);
        own.eq(first.iter().map(|word| word.as_bytes()))
    }
}

impl DeviceC<'_> {
    /// Calls `take` with each declaration as it would be under the module id `id`, and says whether
    /// the last one has ended. Line markers are part of the text if it `keeps_lines`.
    pub(super) fn for_each_declaration(
        self,
        id: &ModuleId,
        keeps_lines: bool,
        mut take: impl FnMut(Declaration),
    ) -> io::Result<bool> {
        let (mut current, mut file, mut next_number) = (Declaration::default(), Rc::default(), 1);
        let (mut members, mut enumerators) = (Members::new(), Enumerators::default());
        text::for_each_line(self.path, |line| {
            if let Some(marker) = Marker::read(line) {
                next_number = marker.line();
                file = marker.name.map_or(Rc::clone(&file), Rc::from);
                current.text.extend(if keeps_lines { line } else { b"" });
                return Ok(());
            }
            let number = next_number;
            next_number += 1;
            if line.starts_with(b"#") {
                match current.kind {
                    Some(_) => current.text.extend(line),
                    None if line.starts_with(b"#pragma") => current.details.extend(line),
                    None => {}
                }
                return Ok(());
            }
            let has_id = search::contains(line, self.module_id.as_str());
            let renamed = has_id.then(|| id.in_place_of(self.module_id, line));
            let (mut code, mut is_noted) = (renamed.as_deref().unwrap_or(line), false);
            while !code.is_empty() {
                let (token, rest) = code.split_at(token_length(code));
                if token != b" " && !std::mem::replace(&mut is_noted, true) {
                    current.lines.push((Rc::clone(&file), number));
                }
                if current.take(token, rest, &members, &mut enumerators) {
                    current.add_members(&mut members);
                    take(std::mem::take(&mut current));
                    is_noted = false;
                }
                code = rest;
            }
            Ok(())
        })?;
        Ok(current.kind.is_none())
    }
}

impl Declaration {
    /// Whether it only names a type, as `struct S;` does.
    pub(super) fn is_incomplete_type(&self) -> bool {
        matches!(self.kind, Some(Kind::Struct | Kind::Enum)) && !self.has_body && !self.has_value
    }

    /// Adds a token, which `rest` follows in its line, and says whether it is the last.
    fn take(
        &mut self,
        token: &[u8],
        rest: &[u8],
        members: &Members,
        enumerators: &mut Enumerators,
    ) -> bool {
        let is_enumerator = self.braces > 0 && self.kind == Some(Kind::Enum);
        let is_outermost = self.braces == 0 && self.parentheses == 0;
        self.follow_dead_block(token);
        match token {
            [first, ..] if is_word_byte(*first) && !is_enumerator => {
                self.take_word(token, is_outermost, rest);
                self.add_word(token, members);
                self.text.extend(enumerators.value_of(token));
                return false;
            }
            b"{" => (self.braces, self.has_body) = (self.braces + 1, true),
            b"}" => self.braces = self.braces.saturating_sub(1),
            // A pointer to a function has its name in parentheses.
            b"(" if !(is_outermost && rest.starts_with(b"*")) => self.parentheses += 1,
            b")" => self.parentheses = self.parentheses.saturating_sub(1),
            b"=" => self.has_value |= is_outermost,
            b"*" => self.is_const &= self.is_named || !is_outermost,
            _ => {}
        }
        self.is_named |= is_outermost && matches!(token, b"{" | b"=" | b"[");
        if is_enumerator {
            self.details.extend(token);
            enumerators.take(token);
        } else if self.kind.is_some() || token != b" " {
            self.text.extend(token);
        }
        let is_function = self.kind == Some(Kind::FunctionOrVariable) && !self.has_value;
        self.braces == 0 && (token == b";" || (token == b"}" && is_function))
    }

    fn follow_dead_block(&mut self, token: &[u8]) {
        let (end, depth) = (self.text.len(), self.braces);
        match (&mut self.dead_block, token) {
            (None, b"{") if ends_with_false_condition(&self.text) => {
                self.dead_block = Some(DeadBlock {
                    depth,
                    numbers: Vec::new(),
                    conditions: 0,
                });
            }
            (Some(block), [b'0'..=b'9', ..]) => block.numbers.push(end..end + token.len()),
            (Some(block), b"?") => block.conditions += 1,
            (Some(block), b":") if block.conditions > 0 => block.conditions -= 1,
            (Some(_), b":") => self.dead_block = None,
            (Some(block), b"}") if depth == block.depth + 1 => {
                for number in block.numbers.drain(..).rev() {
                    self.text.drain(number);
                }
                self.dead_block = None;
            }
            _ => {}
        }
    }

    fn take_word(&mut self, word: &[u8], is_outermost: bool, rest: &[u8]) {
        self.kind.get_or_insert(match word {
            b"struct" | b"union" => Kind::Struct,
            b"enum" => Kind::Enum,
            b"typedef" => Kind::Typedef,
            _ => Kind::FunctionOrVariable,
        });
        if is_outermost && !self.is_named && !matches!(word, b"__attribute__" | b"__asm__") {
            word.clone_into(&mut self.name);
            self.is_const |= word == b"const";
            self.is_function = rest.starts_with(b"(");
        }
        self.words.0.extend(word);
        self.words
            .0
            .push(if rest.starts_with(b"(") { b'(' } else { b' ' });
    }

    fn add_members(&self, members: &mut Members) {
        for (name, number) in self
            .numbers
            .iter()
            .filter(|_| self.kind == Some(Kind::Struct))
        {
            let known = members.entry(name.clone());
            known.and_modify(|it| *it = None).or_insert(Some(*number));
        }
    }

    fn add_word(&mut self, word: &[u8], members: &Members) {
        let Some(tail) = after_number(word) else {
            return self.text.extend(word);
        };
        if self.text.ends_with(b".") || self.text.ends_with(b"->") {
            return match members.get(word) {
                Some(Some(number)) => self.text.extend(format!("<member {number}>").bytes()),
                _ => self.text.extend(word),
            };
        }
        // Numbering them anew, rather than dropping the numbers, keeps distinct names distinct.
        let next = self.numbers.len();
        let number = self.numbers.entry(word.to_vec()).or_insert(next);
        self.text.extend(format!("<{number}>").bytes());
        self.text.extend(tail);
    }
}

fn ends_with_false_condition(text: &[u8]) -> bool {
    let before = text.trim_ascii_end().strip_suffix(b"if (0)");
    before.is_some_and(|it| !it.last().is_some_and(|byte| is_word_byte(*byte)))
}

/// What follows the numbers in a name that the front end has numbered.
fn after_number(word: &[u8]) -> Option<&[u8]> {
    let mut rests = (NUMBERED_NAMES.iter()).filter_map(|start| word.strip_prefix(start.as_bytes()));
    let rest = rests.find(|rest| rest.first().is_some_and(u8::is_ascii_digit))?;
    let is_numeral = |byte: &&u8| byte.is_ascii_digit() || **byte == b'_';
    Some(&rest[rest.iter().take_while(is_numeral).count()..])
}

/// The length of the word, the literal or the single character that `code` starts with.
fn token_length(code: &[u8]) -> usize {
    match code[0] {
        quote @ (b'"' | b'\'') => {
            let mut end = 1;
            while let Some(byte) = code.get(end).filter(|byte| **byte != quote) {
                end += if *byte == b'\\' { 2 } else { 1 };
            }
            code.len().min(end + 1)
        }
        _ => (code.iter().take_while(|byte| is_word_byte(**byte)).count()).max(1),
    }
}
