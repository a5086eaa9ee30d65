//! Joins pieces into one module, in which each variable and function is defined once.
//!
//! The optimiser fits a function that is not inlined to the callers that it sees, so two pieces can
//! have different functions of one name. Each then keeps its own, under another name.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use gpumake_engine::{Digest, Hasher};

use super::obstacle::{Obstacle, Result};
use super::piece::Piece;
use super::ptx::{self, Kind, STRING, Symbol, UNNAMED};

const ALIGNMENT: &str = ".align ";

/// Whether a symbol has a variable's place, or comes after that variable.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Own,
    After,
}

#[derive(Default)]
struct Joined {
    symbols: Vec<Symbol>,
    /// The place of the symbol with each hash, which covers all that it uses.
    places: HashMap<Digest, usize>,
    /// How many symbols there are of each name, or of each anonymous family.
    counts: HashMap<String, usize>,
    files: Vec<String>,
    /// A function of which there are several.
    copied: Option<String>,
}

/// The module's text. It has `variables` in their order, and must have each that `is_needed`.
pub(super) fn join<'a>(
    preamble: &str,
    pieces: Vec<Piece>,
    variables: impl Iterator<Item = &'a str>,
    is_needed: impl Fn(&str) -> bool,
) -> Result<String> {
    let variables = Vec::from_iter(variables);
    let mut joined = Joined::default();
    pieces.into_iter().try_for_each(|piece| joined.add(piece))?;
    joined.check_addresses()?;
    let by_name = HashMap::<&str, _>::from_iter(joined.symbols.iter().map(|it| (&*it.name, it)));
    if let Some(missing) = variables
        .iter()
        .find(|name| is_needed(name) && !by_name.contains_key(*name))
    {
        return Err(Obstacle::Unplaced((*missing).to_owned()));
    }
    // cicc's own order decides the offsets by which machine code finds the variables. It has the
    // unnamed ones among the others, and then the strings.
    let places = HashMap::<&str, usize>::from_iter(variables.iter().copied().zip(1..));
    let place = |name: &str| places.get(name).copied().unwrap_or(usize::MAX);
    let mut all = Vec::from_iter(&joined.symbols);
    all.sort_by_key(|symbol| match symbol.name.starts_with(UNNAMED) {
        false => (place(&symbol.name), Rank::Own),
        true => (symbol.follows.as_deref().map_or(0, place), Rank::After),
    });
    let names = all.iter().map(|symbol| &*symbol.name);
    let ordered = ptx::reach(names, |name| by_name.get(name).copied());
    Ok(write(preamble, &ordered, &joined.files).expect("writing to a string does not fail"))
}

impl Joined {
    fn add(&mut self, mut piece: Piece) -> Result<()> {
        let mut numbers = HashMap::new();
        piece.rewrite_positions(|name, (file, line)| {
            Some((
                *numbers
                    .entry(file)
                    .or_insert_with(|| self.file_number(name)),
                line,
            ))
        })?;
        let (hashes, first_new) = (hashes(&piece.symbols), self.symbols.len());
        let mut names = HashMap::new();
        for (mut symbol, hash) in piece.symbols.into_iter().zip(hashes) {
            let old = symbol.name.clone();
            let place = *self.places.entry(hash).or_insert(self.symbols.len());
            match self.symbols.get_mut(place) {
                // The optimiser raises a variable's alignment where that helps the kernels it sees.
                Some(known) if alignment(&symbol) > alignment(known) => {
                    let [own, raised] =
                        [&*known, &symbol].map(|it| format!("{ALIGNMENT}{}", alignment(it)));
                    known.text = known.text.replacen(&own, &raised, 1);
                }
                Some(_) => {}
                None => {
                    symbol.name = self.new_name(&symbol)?;
                    self.symbols.push(symbol);
                }
            }
            let new = &self.symbols[place].name;
            if old != *new {
                names.insert(old, new.clone());
            }
        }
        if names.is_empty() {
            return Ok(());
        }
        for symbol in &mut self.symbols[first_new..] {
            let renamed = |word| names.get(word).map_or(word, String::as_str);
            symbol.text = ptx::tokens(&symbol.text).map(renamed).collect();
            for used in &mut symbol.uses {
                *used = names.get(used).unwrap_or(used).clone();
            }
        }
        Ok(())
    }

    fn file_number(&mut self, name: &str) -> usize {
        let known = self.files.iter().position(|file| file == name);
        1 + known.unwrap_or_else(|| {
            self.files.push(name.to_owned());
            self.files.len() - 1
        })
    }

    fn new_name(&mut self, symbol: &Symbol) -> Result<String> {
        let stem = symbol.family().unwrap_or(&symbol.name);
        let count = self.counts.entry(stem.to_owned()).or_default();
        let earlier = std::mem::replace(count, *count + 1);
        match symbol.family() {
            Some(STRING) | None if earlier == 0 => Ok(stem.to_owned()),
            Some(STRING) => Ok(format!("{stem}${earlier}")),
            Some(_) => Ok(format!("{stem}{count}")),
            // A name that is not mangled could be an instruction's too.
            None if symbol.kind == Kind::Function && stem.starts_with('_') => {
                self.copied = Some(stem.to_owned());
                Ok(format!("{stem}${earlier}"))
            }
            None => Err(Obstacle::Conflict(stem.to_owned())),
        }
    }

    /// Where code can compare the addresses of functions, each must have one.
    fn check_addresses(&self) -> Result<()> {
        match &self.copied {
            Some(name) if self.symbols.iter().any(|symbol| symbol.takes_address) => {
                Err(Obstacle::Conflict(name.clone()))
            }
            _ => Ok(()),
        }
    }
}

/// For each symbol, a hash of it and of all that it uses, without the variables' alignment.
fn hashes(symbols: &[Symbol]) -> Vec<Digest> {
    let own = |symbol: &Symbol| match symbol.kind {
        Kind::Variable => {
            let aligned = format!("{ALIGNMENT}{}", alignment(symbol));
            Digest::of(symbol.text.replacen(&aligned, "", 1))
        }
        _ => Digest::of(&symbol.text),
    };
    let by_name =
        HashMap::<&str, _>::from_iter(symbols.iter().map(|it| (&*it.name, (it, own(it)))));
    let with_uses = |symbol: &Symbol| {
        let mut hasher = Hasher::default();
        for used in ptx::reach([&*symbol.name].into_iter(), |name| {
            Some(by_name.get(name)?.0)
        }) {
            hasher.add(by_name[&*used.name].1.as_bytes());
        }
        hasher.finish()
    };
    symbols.iter().map(with_uses).collect()
}

/// That of a variable, and otherwise 0.
fn alignment(symbol: &Symbol) -> usize {
    let variable = Some(&symbol.text).filter(|_| symbol.kind == Kind::Variable);
    let number = || {
        variable?
            .split_once(ALIGNMENT)?
            .1
            .split(' ')
            .next()?
            .parse()
            .ok()
    };
    number().unwrap_or(0)
}

fn write(
    preamble: &str,
    symbols: &[&Symbol],
    files: &[String],
) -> std::result::Result<String, std::fmt::Error> {
    let mut text = format!("{preamble}\n");
    let of = |kinds: &'static [Kind]| symbols.iter().filter(|it| kinds.contains(&it.kind));
    let used = HashSet::<&String>::from_iter(symbols.iter().flat_map(|symbol| &symbol.uses));
    for function in of(&[Kind::Function]).filter(|it| used.contains(&it.name)) {
        writeln!(text, "{};", function.header())?;
    }
    of(&[Kind::External]).try_for_each(|it| writeln!(text, "{}", it.text))?;
    of(&[Kind::Variable]).try_for_each(|it| writeln!(text, "{}", it.text))?;
    of(&[Kind::Function, Kind::Kernel]).try_for_each(|it| writeln!(text, "\n{}", it.text))?;
    for (name, number) in files.iter().zip(1..) {
        writeln!(text, "\t.file\t{number} \"{name}\"")?;
    }
    let strings = String::from_iter(of(&[Kind::DebugString]).map(|it| &*it.text));
    if !strings.is_empty() {
        writeln!(text, "\t.section\t.debug_str\n\t{{\n{strings}\n\t}}")?;
    }
    Ok(text + "\n")
}
