//! Splits PTX into its symbols, in a form that does not depend on what else the module has.
//!
//! cicc numbers labels, strings and other anonymous data through the whole module. Here labels are
//! numbered within their function, and anonymous data is named by a hash of its contents.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use gpumake_engine::Digest;
use serde::{Deserialize, Serialize};

use super::obstacle::{Obstacle, Result};
use crate::nvcc::ptx_lines;

/// The starts of the names of anonymous data, which a number may follow.
const ANONYMOUS: [&str; 3] = [STRING, UNNAMED, "$L__info_string"];
pub(super) const STRING: &str = "$str";
pub(super) const UNNAMED: &str = "__unnamed_";

/// The starts of the names that are a function's own.
const LOCAL: [&str; 6] = [
    "$L__BB",
    "$L__tmp",
    "$L__func_",
    "$L_brx_",
    "__local_depot",
    "prototype_",
];

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// A function that the GPU's driver has, such as `vprintf`.
    External,
    Variable,
    Function,
    Kernel,
    /// An inlined function's name, for line tables.
    DebugString,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Symbol {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) text: String,
    pub(crate) uses: Vec<String>,
    /// Whether it uses a function in another way than by calling it.
    pub(super) takes_address: bool,
    /// The last variable with a name of its own that stands before it.
    pub(super) follows: Option<String>,
}

pub(super) struct Module {
    /// The version and the target.
    pub(super) preamble: String,
    pub(super) symbols: Vec<Symbol>,
    /// By number, as `.file` spells them.
    pub(super) files: HashMap<usize, String>,
    places: HashMap<String, usize>,
}

impl Module {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let ptx = String::from_utf8(fs_err::read(path)?).map_err(|_| Obstacle::UnknownPtx)?;
        let files = ptx_lines::files(&ptx).ok_or(Obstacle::UnknownPtx)?;
        let (preamble, mut symbols) = split(&ptx).ok_or(Obstacle::UnknownPtx)?;
        symbols.retain(|it| it.has_body() || !matches!(it.kind, Kind::Function | Kind::Kernel));
        normalise(&mut symbols)?;
        let names = symbols.iter().map(|symbol| symbol.name.clone());
        Ok(Self {
            preamble: preamble.to_owned(),
            places: names.zip(0..).collect(),
            files: (files
                .into_iter()
                .map(|(number, name)| (number, name.into())))
            .collect(),
            symbols,
        })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }

    /// Those of `roots` that it has and all that they use, each after what it uses.
    pub(super) fn reach<'a>(&self, roots: impl Iterator<Item = &'a str>) -> Vec<Symbol> {
        let find = |name: &str| self.places.get(name).map(|place| &self.symbols[*place]);
        reach(roots, find).into_iter().cloned().collect()
    }
}

/// The symbols that `roots` reach, each after those that it uses, unless they use it in turn.
pub(crate) fn reach<'a, 'b>(
    roots: impl Iterator<Item = &'b str>,
    find: impl Fn(&str) -> Option<&'a Symbol>,
) -> Vec<&'a Symbol> {
    let (mut reached, mut seen) = (Vec::new(), HashSet::new());
    for root in roots.filter_map(&find) {
        let mut path = Vec::from_iter(seen.insert(&root.name).then(|| (root, root.uses.iter())));
        while let Some((symbol, uses)) = path.last_mut() {
            match uses
                .filter_map(|name| find(name))
                .find(|it| seen.insert(&it.name))
            {
                Some(used) => path.push((used, used.uses.iter())),
                None => {
                    reached.push(*symbol);
                    path.pop();
                }
            }
        }
    }
    reached
}

/// Cuts `text` into comments, strings, words and single characters. A word has its dots, as
/// `ld.global.u32` does, so no part of an instruction looks like a symbol.
pub(crate) fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$%.".contains(byte);
    std::iter::from_fn(move || {
        let end_of = |skipped: usize, end: &str| {
            (text[skipped..].find(end)).map_or(text.len(), |at| skipped + at + end.len())
        };
        let length = match text.as_bytes() {
            [b'/', b'/', ..] => end_of(2, "\n"),
            [b'/', b'*', ..] => end_of(2, "*/"),
            [b'"', ..] => end_of(1, "\""),
            bytes @ [first, ..] if is_word(first) => {
                bytes.iter().take_while(|it| is_word(it)).count()
            }
            _ => text.chars().next()?.len_utf8(),
        };
        let token;
        (token, text) = text.split_at(length);
        Some(token)
    })
}

pub(crate) fn is_name(token: &str) -> bool {
    token.starts_with(|it: char| it.is_alphabetic() || "_$".contains(it))
}

/// A module's preamble, and its definitions and prototypes as they are written.
pub(crate) fn split(ptx: &str) -> Option<(&str, Vec<Symbol>)> {
    let lines = ptx.split_inclusive('\n');
    let before = lines.take_while(|line| !line.starts_with(".address_size"));
    let start = before.map(str::len).sum::<usize>();
    let (preamble, mut text) = ptx.split_at(start + ptx[start..].find('\n')? + 1);
    let mut symbols = Vec::new();
    loop {
        text = text.trim_start();
        let length = match tokens(text).next() {
            None => return Some((preamble, symbols)),
            Some(comment) if comment.contains("file scope inline assembly") => return None,
            Some(comment) if comment.starts_with("//") => comment.len(),
            Some(".file") => text.find('\n').unwrap_or(text.len()),
            Some(".section") => {
                let (section, _) = text.split_once('}')?;
                symbols.extend(debug_strings(section)?);
                section.len() + 1
            }
            Some(_) => {
                let symbol = first_symbol(text)?;
                let length = symbol.text.len();
                symbols.push(symbol);
                length
            }
        };
        text = &text[length..];
    }
}

fn debug_strings(section: &str) -> Option<Vec<Symbol>> {
    let (head, strings) = section.split_once('{')?;
    let mut symbols = Vec::new();
    for line in strings.lines().map(str::trim).filter(|it| !it.is_empty()) {
        if let Some(name) = line.strip_suffix(':') {
            symbols.push(Symbol::new(name, Kind::DebugString, ""));
        }
        symbols.last_mut()?.text += &format!("{line}\n");
    }
    (symbols.is_empty() || head.trim_end().ends_with(".debug_str")).then_some(symbols)
}

fn first_symbol(text: &str) -> Option<Symbol> {
    let (mut kind, mut name, mut depth, mut length) = (None, None, 0, 0);
    for token in tokens(text) {
        length += token.len();
        match token {
            "(" | "{" => depth += 1,
            ")" | "}" => depth -= 1,
            _ if depth > 0 || name.is_some() => {}
            ".entry" => kind = Some(Kind::Kernel),
            ".func" if text.starts_with(".extern") => kind = Some(Kind::External),
            ".func" => kind = Some(Kind::Function),
            ".global" | ".const" | ".shared" => kind = Some(Kind::Variable),
            _ if is_name(token) => name = Some(token),
            _ => {}
        }
        if depth == 0 && (token == ";" || (token == "}" && kind != Some(Kind::Variable))) {
            return Some(Symbol::new(name?, kind?, &text[..length]));
        }
    }
    None
}

impl Symbol {
    fn new(name: &str, kind: Kind, text: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            text: text.to_owned(),
            uses: Vec::new(),
            takes_address: false,
            follows: None,
        }
    }

    pub(crate) fn has_body(&self) -> bool {
        matches!(self.kind, Kind::Function | Kind::Kernel) && !self.text.ends_with(';')
    }

    /// A function's or kernel's text before its body.
    pub(crate) fn header(&self) -> &str {
        (self.text.split_once('{')).map_or(&self.text, |(header, _)| header)
    }

    /// The start of its name, if it is anonymous.
    pub(super) fn family(&self) -> Option<&'static str> {
        (ANONYMOUS.into_iter()).find(|start| self.name.starts_with(start))
    }

    /// Gives its text the `new` names of the module's symbols, and notes which of them it uses.
    fn normalise(&mut self, new: &HashMap<String, (String, Kind)>) -> Result<()> {
        let (mut text, mut locals) = (String::with_capacity(self.text.len()), HashMap::new());
        let (mut uses, mut seen, mut is_call) = (Vec::new(), HashSet::new(), false);
        // The first time that it is named is where it is defined.
        let mut is_named = false;
        for token in tokens(&self.text) {
            is_call = token == "call" || token.starts_with("call.") || (is_call && token != ";");
            if token.starts_with("// callseq") {
                text.push('\n');
            } else if !is_name(token) {
                text += token;
            } else if let Some((name, kind)) = new.get(token) {
                text += name;
                if token == self.name && !std::mem::replace(&mut is_named, true) {
                    continue;
                } else if *kind == Kind::Kernel {
                    return Err(Obstacle::Addresses);
                }
                self.takes_address |= *kind == Kind::Function && !is_call;
                uses.extend(seen.insert(name).then(|| name.clone()));
            } else if let Some(start) = LOCAL.iter().find(|start| token.starts_with(**start)) {
                let next = locals.len();
                text += &format!("{start}{}", locals.entry(token).or_insert(next));
            } else {
                text += token;
            }
        }
        (self.text, self.uses) = (text, uses);
        Ok(())
    }
}

fn normalise(symbols: &mut [Symbol]) -> Result<()> {
    let names = symbols
        .iter()
        .map(|it| (it.name.clone(), (it.name.clone(), it.kind)));
    let mut names = HashMap::from_iter(names);
    // Data names only what comes before it, and functions.
    for symbol in symbols.iter() {
        if let Some(family) = symbol.family() {
            names.insert(symbol.name.clone(), (family.to_owned(), symbol.kind));
            let mut unnamed = symbol.clone();
            unnamed.normalise(&names)?;
            let name = format!("{family}${}", Digest::of(unnamed.text));
            names.insert(symbol.name.clone(), (name, symbol.kind));
        }
    }
    let mut last_variable = None;
    for symbol in symbols {
        symbol.follows.clone_from(&last_variable);
        if symbol.kind == Kind::Variable && symbol.family().is_none() {
            last_variable = Some(symbol.name.clone());
        }
        symbol.normalise(&names)?;
        symbol.name = names[&symbol.name].0.clone();
    }
    Ok(())
}
