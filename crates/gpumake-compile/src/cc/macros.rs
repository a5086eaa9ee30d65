//! The macros that the user's code uses. Two sources with the same preprocessed text can get different
//! warnings, since compilers spare code that comes from a macro, or from a system header's macro.

use std::collections::HashMap;

use gpumake_engine::{Digest, Hasher, search};

/// Has the preprocessor leave each `#define` and `#undef` in its output.
pub(super) const LIST_OPTION: &str = "-dD";

#[derive(Default)]
pub(super) struct Macros {
    /// The names that have been defined or used so far.
    names: HashMap<Vec<u8>, Name>,
    all_directives: Hasher,
}

enum Name {
    /// It has this last directive, which is in a system header or not.
    Unused(Vec<u8>, bool),
    Used,
}

impl Macros {
    /// Whether `line` is a macro's directive. That is hashed once the macro is used.
    pub(super) fn take(&mut self, line: &[u8], is_system: bool, to: &mut Hasher) -> bool {
        let operands = (line.strip_prefix(b"#define ")).or_else(|| line.strip_prefix(b"#undef "));
        let Some(name) = operands.and_then(|it| words(it).next()) else {
            return false;
        };
        self.all_directives.add(line);
        // The preprocessor is told not to warn of a change to a built-in macro, but the compiler does.
        if name.starts_with(b"__") && !is_system {
            to.add(line);
        }
        if let Some(Name::Used) = self.names.get(name) {
            hash(line, is_system, to);
            self.hash_those_in(line, to);
        } else {
            (self.names).insert(name.to_owned(), Name::Unused(line.to_owned(), is_system));
        }
        true
    }

    /// Hashes a file of the user's whole if it may restore a macro, which no directive shows.
    pub(super) fn take_file(&mut self, text: &[u8], to: &mut Hasher) {
        if search::contains(text, "pop_macro") {
            to.add(text);
            self.hash_those_in(text, to);
        }
    }

    /// The hash of all directives.
    pub(super) fn finish(self) -> Digest {
        self.all_directives.finish()
    }

    /// Hashes the macros that `code` is the first to name, and those that they name in turn.
    pub(super) fn hash_those_in(&mut self, code: &[u8], to: &mut Hasher) {
        let mut directives = Vec::new();
        self.mark_used(code, &mut directives);
        while let Some((directive, is_system)) = directives.pop() {
            hash(&directive, is_system, to);
            self.mark_used(&directive, &mut directives);
        }
    }

    fn mark_used(&mut self, code: &[u8], directives: &mut Vec<(Vec<u8>, bool)>) {
        for word in words(code) {
            if !matches!(self.names.get(word), Some(Name::Used))
                && let Some(Name::Unused(line, is_system)) =
                    self.names.insert(word.into(), Name::Used)
            {
                directives.push((line, is_system));
            }
        }
    }
}

fn hash(directive: &[u8], is_system: bool, to: &mut Hasher) {
    to.add([u8::from(is_system)]);
    to.add(directive);
}

/// The identifiers and numbers in some code.
pub(super) fn words(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_in_word =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 128..);
    (code.split(move |byte| !is_in_word(byte))).filter(|word| !word.is_empty())
}
