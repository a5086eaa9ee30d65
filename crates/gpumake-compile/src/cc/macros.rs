//! The macros that the user's code uses. Two sources with the same preprocessed text can get different
//! warnings, since compilers spare code that comes from a macro, or from a system header's macro.

use std::collections::HashSet;

use gpumake_engine::{Digest, Hasher};
use gpumake_toolchain::identifier::is_word_byte;

/// Has the preprocessor leave each `#define` and `#undef` in its output.
pub(super) const LIST_OPTION: &str = "-dD";

/// Each `#define` and `#undef` of a compile, in order.
#[derive(Default)]
pub(super) struct Macros(Vec<Directive>);

pub(super) struct Directive {
    pub(super) text: Vec<u8>,
    pub(super) is_system: bool,
    /// How many lines of code come before it.
    pub(super) position: usize,
}

/// The words of some code, and of the macros that it uses.
#[derive(Default)]
pub(super) struct Vocabulary<'a>(HashSet<&'a [u8]>);

impl Macros {
    pub(super) fn push(&mut self, directive: Directive) {
        self.0.push(directive);
    }

    /// A hash of all directives, whether used or not.
    pub(super) fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        self.0.iter().for_each(|it| hasher.add(&it.text));
        hasher.finish()
    }

    /// Adds the directives of the macros that `code` may use, directly or through others.
    pub(super) fn hash_used_by<'a>(
        &'a self,
        code: impl Iterator<Item = &'a [u8]>,
        to: &mut Hasher,
    ) -> Vocabulary<'a> {
        let mut vocabulary = Vocabulary(code.flat_map(words).collect());
        let mut is_used = vec![false; self.0.len()];
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            // Most macros use earlier ones, so this order needs few rounds.
            for (directive, is_used) in self.0.iter().zip(&mut is_used).rev() {
                if !*is_used && vocabulary.spells(directive.name()) {
                    (*is_used, has_grown) = (true, true);
                    vocabulary.0.extend(words(&directive.text));
                }
            }
        }
        for (directive, is_used) in self.0.iter().zip(is_used) {
            if is_used || directive.matters_unused() {
                to.add(&directive.text);
                to.add([u8::from(directive.is_system)]);
                to.add(directive.position.to_le_bytes());
            }
        }
        vocabulary
    }
}

impl Directive {
    fn name(&self) -> &[u8] {
        defined_by(&self.text).unwrap_or_default()
    }

    /// The compiler itself reads some reserved names, and warns of a change to a built-in one. clang
    /// warns of Unicode characters only when it compiles.
    fn matters_unused(&self) -> bool {
        self.name().starts_with(b"__") || !self.text.is_ascii() || self.text.contains(&b'\\')
    }
}

impl Vocabulary<'_> {
    /// Whether `name` is one of the words, or `##` could paste it together from words and numbers.
    pub(super) fn spells(&self, name: &[u8]) -> bool {
        let is_piece = |piece: &[u8]| matches!(piece, [b'0'..=b'9']) || self.0.contains(piece);
        if is_piece(name) {
            return true;
        }
        // The lengths of the starts of `name` that can be pasted together.
        let mut spelled = vec![0];
        for end in 1..=name.len() {
            if spelled.iter().any(|start| is_piece(&name[*start..end])) {
                spelled.push(end);
            }
        }
        spelled.last() == Some(&name.len())
    }
}

/// The macro's name, if `line` is a `#define` or an `#undef`.
pub(super) fn defined_by(line: &[u8]) -> Option<&[u8]> {
    let directive = line.strip_prefix(b"#")?.trim_ascii_start();
    let operands = (directive.strip_prefix(b"define ")).or(directive.strip_prefix(b"undef "))?;
    let operands = operands.trim_ascii_start();
    let (name, rest) = operands.split_at(operands.iter().take_while(|it| is_in_word(**it)).count());
    // A backslash may continue the name.
    (!name.is_empty() && !rest.starts_with(b"\\")).then_some(name)
}

/// The identifiers and numbers in some code.
pub(super) fn words(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    (code.split(|byte| !is_in_word(*byte))).filter(|word| !word.is_empty())
}

fn is_in_word(byte: u8) -> bool {
    is_word_byte(byte) || byte == b'$' || !byte.is_ascii()
}
