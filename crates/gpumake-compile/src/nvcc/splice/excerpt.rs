//! Finds the kernels in which two PTX modules differ, and writes each module with only those.

use std::collections::{HashMap, HashSet};

use super::{Refusal, Result};
use crate::nvcc::incremental::ptx::{self, Kind, Symbol};

/// ptxas reads both excerpts, and has several threads for the whole module.
const LARGEST_SHARE: f32 = 1.0 / 3.0;

/// A module as it is written, with the uses of each function and kernel.
pub(super) struct Module<'a> {
    preamble: &'a str,
    symbols: Vec<Symbol>,
}

/// The part of two modules that ptxas has to see.
pub(super) struct Excerpt<'a> {
    pub(super) changed: Vec<&'a str>,
    /// The functions and kernels that it has.
    code: HashSet<&'a str>,
}

struct Kernel<'a> {
    name: &'a str,
    /// Itself too.
    reached: Vec<&'a Symbol>,
}

impl<'a> Module<'a> {
    pub(super) fn parse(text: &'a [u8]) -> Result<Self> {
        let split = str::from_utf8(text).ok().and_then(ptx::split);
        let (preamble, mut symbols) = split.ok_or(Refusal::Unknown)?;
        let names = HashSet::<String>::from_iter(symbols.iter().map(|it| it.name.clone()));
        for symbol in &mut symbols {
            let words = ptx::tokens(&symbol.text).filter(|it| ptx::is_name(it));
            symbol.uses = Vec::from_iter(words.filter(|it| names.contains(*it)).map(String::from));
            symbol.uses.sort();
            symbol.uses.dedup();
        }
        Ok(Self { preamble, symbols })
    }

    pub(super) fn kernels(&self) -> impl Iterator<Item = &Symbol> {
        let kernels = self.symbols.iter().filter(|it| it.kind == Kind::Kernel);
        kernels.filter(|it| it.has_body())
    }

    /// All that kernels can have in common: the module without the instructions of its functions.
    fn declarations(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.symbols.iter().map(|it| match it.has_body() {
            true => (it.header(), &*it.uses),
            false => (&*it.text, &[][..]),
        })
    }
}

impl<'a> Excerpt<'a> {
    pub(super) fn of(old: &Module<'_>, new: &'a Module<'_>) -> Result<Self> {
        if old.preamble != new.preamble || !old.declarations().eq(new.declarations()) {
            return Err(Refusal::Declarations);
        }
        let pairs = old.symbols.iter().zip(&new.symbols);
        let edited = pairs.filter(|(old, new)| old.text != new.text);
        let edited = HashSet::<&str>::from_iter(edited.map(|(_, new)| &*new.name));
        // A definition follows its prototype, and so replaces it here.
        let by_name = HashMap::<&str, _>::from_iter(new.symbols.iter().map(|it| (&*it.name, it)));
        let find = |name: &str| by_name.get(name).copied();
        let variables = new.symbols.iter().filter(|it| it.kind == Kind::Variable);
        let mut pointed_to = variables.flat_map(|it| &it.uses).filter_map(|it| find(it));
        if pointed_to.any(Symbol::has_body) {
            return Err(Refusal::Dependent);
        }
        let reach = |kernel: &'a Symbol| Kernel {
            name: &kernel.name,
            reached: ptx::reach([&*kernel.name].into_iter(), find),
        };
        let kernels = Vec::from_iter(new.kernels().map(reach));
        let is_changed = |kernel: &&Kernel<'_>| kernel.reaches(|it| edited.contains(&*it.name));
        let changed = Vec::from_iter(kernels.iter().filter(is_changed));
        let chosen = with_context(&changed, &kernels, new);
        let total: usize = kernels.iter().map(Kernel::size).sum();
        if chosen.iter().map(|it| it.size()).sum::<usize>() as f32 > total as f32 * LARGEST_SHARE {
            return Err(Refusal::TooMuch);
        }
        let code = chosen.iter().flat_map(|kernel| &kernel.reached);
        Ok(Self {
            changed: changed.iter().map(|kernel| kernel.name).collect(),
            code: code.map(|symbol| &*symbol.name).collect(),
        })
    }

    pub(super) fn text_of(&self, module: &Module<'_>) -> String {
        let is_code = |it: &Symbol| matches!(it.kind, Kind::Function | Kind::Kernel);
        let kept =
            (module.symbols.iter()).filter(|it| !is_code(it) || self.code.contains(&*it.name));
        let lines = kept.flat_map(|symbol| [&*symbol.text, "\n"]);
        [module.preamble].into_iter().chain(lines).collect()
    }
}

/// The `changed` kernels, and those without which ptxas would give them other code.
fn with_context<'a, 'b>(
    changed: &[&'a Kernel<'b>],
    all: &'a [Kernel<'b>],
    module: &Module<'_>,
) -> Vec<&'a Kernel<'b>> {
    let mut chosen = changed.to_vec();
    let declared = (module.symbols.iter()).filter(|it| it.text.starts_with(".extern"));
    let (functions, shared): (Vec<_>, Vec<_>) = declared.partition(|it| it.kind == Kind::External);
    // Going from the last kernel to the first, ptxas gives an external function the next slot for
    // addresses when it is first used. After the last kernel, all variables get theirs if any is used.
    for function in &functions {
        chosen.extend(
            all.iter()
                .rfind(|it| it.reaches(|it| it.name == function.name)),
        );
    }
    if !functions.is_empty() {
        let is_last = |kernel: &&Kernel<'_>| !kernel.reaches(|it| it.kind == Kind::External);
        chosen.extend(
            all.iter()
                .rev()
                .take_while(is_last)
                .min_by_key(|it| it.size()),
        );
        add_user(&mut chosen, all, |it| {
            it.kind == Kind::Variable && it.text.contains(".global ")
        });
    }
    // If any kernel has dynamic shared memory, all have a section for it.
    for variable in shared {
        add_user(&mut chosen, all, |it| it.name == variable.name);
    }
    chosen.sort_by_key(|kernel| kernel.name);
    chosen.dedup_by_key(|kernel| kernel.name);
    chosen
}

/// Adds the smallest kernel that reaches a symbol that `is_sought`, unless a chosen one does.
fn add_user<'a, 'b>(
    chosen: &mut Vec<&'a Kernel<'b>>,
    all: &'a [Kernel<'b>],
    is_sought: impl Fn(&Symbol) -> bool,
) {
    if !chosen.iter().any(|kernel| kernel.reaches(&is_sought)) {
        let users = all.iter().filter(|kernel| kernel.reaches(&is_sought));
        chosen.extend(users.min_by_key(|it| it.size()));
    }
}

impl Kernel<'_> {
    fn reaches(&self, is_sought: impl Fn(&Symbol) -> bool) -> bool {
        self.reached.iter().any(|symbol| is_sought(symbol))
    }

    fn size(&self) -> usize {
        let code = self.reached.iter().filter(|it| it.has_body());
        code.map(|symbol| symbol.text.len()).sum()
    }
}
