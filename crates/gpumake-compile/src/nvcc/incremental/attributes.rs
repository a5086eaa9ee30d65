//! The attributes and pragmas of a source that may change a kernel without changing its C.
//!
//! Any that is not listed here counts as *hidden*. All kernels' fingerprints hold every hidden one,
//! with the statement or declaration that it is in, so an edit to one recompiles them all.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, Hasher};

use super::obstacle::{Obstacle, Result};
use super::source::{Source, Token};

/// The attributes that are accounted for, without their underscores.
#[rustfmt::skip]
const SHOWN: &[&str] = &[
    // The device code as C has them.
    "global", "device", "host", "shared", "constant", "managed", "device_builtin", "aligned", "always_inline",
    "noinline", "noreturn",
    // A kernel's header in the skeleton has them.
    "launch_bounds", "maxnreg", "cluster_dims", "block_size",
    // They only decide warnings, or the host's symbols.
    "deprecated", "nodiscard", "warn_unused_result", "unused", "maybe_unused", "fallthrough", "format",
    "visibility", "cudart_builtin",
];

/// The hidden attributes whose arguments are names, and not expressions with a value.
const TAKE_NAMES: [&str; 4] = ["access", "malloc", "mode", "cleanup"];

/// The attribute that is a statement of its own, and so matters only to the function that it is in.
/// The C++ library of gcc 13 has some.
const ASSUMPTION: &str = "assume";

/// Starts of the pragmas that the C has, or that only the host compiler reads.
const SHOWN_PRAGMAS: [&str; 5] = ["unroll", "pack", "omp", "GCC diagnostic", "GCC visibility"];

/// The hidden pragma that takes expressions.
const ABI_PRAGMA: &str = "nv_abi";

pub(super) struct HiddenAttributes {
    pub(super) hash: Digest,
    /// Where they are.
    pub(super) all: Lines,
    /// Where an assumption is, whose value may depend on any part of the source.
    pub(super) assumptions: Lines,
}

#[derive(Default)]
pub(super) struct Lines(HashMap<PathBuf, BTreeSet<usize>>);

impl HiddenAttributes {
    pub(super) fn of(source: &Source) -> Result<Self> {
        let (mut hasher, [mut all, mut assumptions]) = (Hasher::default(), <[Lines; 2]>::default());
        // What stands before each open brace, and what has come since the last brace or semicolon.
        let (mut scopes, mut statement) = (Vec::<Vec<Token<'_>>>::new(), Vec::new());
        let mut is_after_hidden = false;
        for token in source.tokens() {
            statement.push(token);
            if !matches!(token.text, b"{" | b"}" | b";") {
                continue;
            }
            let hidden = hidden_in(&statement)?;
            // A brace in an argument or a default value does not end the declaration.
            if !hidden.is_empty() || is_after_hidden {
                let context = scopes.iter().flatten().chain(&statement);
                context.for_each(|token| hasher.add(token.text));
            }
            let count = |text: &[u8]| statement.iter().filter(|it| it.text == text).count();
            is_after_hidden = !hidden.is_empty() && count(b"(") > count(b")");
            let is_assumption = |it: &Token<'_>| name_of(it) == ASSUMPTION;
            for position in hidden.into_iter().map(|start| source.position(start)) {
                all.add(position);
                if statement.iter().any(is_assumption) {
                    assumptions.add(position);
                }
            }
            match token.text {
                b"{" => scopes.push(std::mem::take(&mut statement)),
                b"}" => _ = scopes.pop(),
                _ => {}
            }
            statement.clear();
        }
        Ok(Self {
            hash: hasher.finish(),
            all,
            assumptions,
        })
    }
}

impl Lines {
    fn add(&mut self, (file, line): (&Path, usize)) {
        self.0.entry(file.to_owned()).or_default().insert(line);
    }

    pub(super) fn is_any_in(&self, file: &Path, lines: RangeInclusive<usize>) -> bool {
        (self.0.get(file)).is_some_and(|own| own.range(lines).next().is_some())
    }
}

fn name_of<'a>(token: &Token<'a>) -> &'a str {
    str::from_utf8(token.text)
        .unwrap_or_default()
        .trim_matches('_')
}

/// Where the hidden attributes and pragmas among these tokens start.
fn hidden_in(tokens: &[Token<'_>]) -> Result<Vec<usize>> {
    let mut hidden = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_hidden = match (token.text, &tokens[at + 1..]) {
            ([b'#', directive @ ..], _) => is_hidden_pragma(directive)?,
            (b"__attribute__" | b"__attribute", [_, _, list @ ..]) => has_hidden(list)?,
            (b"[", [second, list @ ..]) if second.text == b"[" => has_hidden(list)?,
            _ => false,
        };
        hidden.extend(is_hidden.then_some(token.start));
    }
    Ok(hidden)
}

fn is_hidden_pragma(directive: &[u8]) -> Result<bool> {
    let directive = String::from_utf8_lossy(directive);
    let pragma = directive.trim_start_matches("pragma").trim_start();
    match pragma.starts_with(ABI_PRAGMA) {
        true => Err(Obstacle::Attribute(format!("#pragma {ABI_PRAGMA}"))),
        false => Ok(!SHOWN_PRAGMAS.iter().any(|it| pragma.starts_with(it))),
    }
}

/// Reads a list such as `a, gnu::b(1)`, up to the bracket that closes it.
fn has_hidden(list: &[Token<'_>]) -> Result<bool> {
    let (mut depth, mut name, mut is_hidden) = (0, "", false);
    for (at, token) in list.iter().enumerate() {
        let is_name = token.text[0] == b'_' || token.text[0].is_ascii_alphabetic();
        match token.text {
            b"(" | b"[" => depth += 1,
            b")" | b"]" if depth == 0 => break,
            b")" | b"]" => depth -= 1,
            _ if !is_name => {}
            _ if depth == 0 => {
                let is_namespace = list.get(at + 1).is_some_and(|next| next.text == b":");
                name = name_of(token);
                is_hidden |= !is_namespace && !SHOWN.contains(&name);
            }
            _ if SHOWN.contains(&name) || TAKE_NAMES.contains(&name) || name == ASSUMPTION => {}
            _ => return Err(Obstacle::Attribute(name.to_owned())),
        }
    }
    Ok(is_hidden)
}
