//! One kernel's PTX with all that it uses, as the cache stores it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use gpumake_engine::Digest;
use serde::{Deserialize, Serialize};

use super::bodies;
use super::fingerprint::{Fingerprint, Span};
use super::obstacle::{Obstacle, Result};
use super::ptx::{Kind, Module, Symbol};
use super::source::Source;
use crate::nvcc::ptx_lines::{self, Position};

/// Some of a module's symbols, each after those that it uses.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) symbols: Vec<Symbol>,
    /// The files that their positions number, as `.file` spells them.
    pub(super) files: BTreeMap<usize, String>,
}

/// A kernel as the optimiser has made it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Compiled {
    pub(super) piece: Piece,
    /// Its share of the optimiser's time.
    pub(super) work: Duration,
    /// The blob that lists the kernels of its part.
    pub(super) part: Option<Digest>,
}

/// A compiled kernel, and what it takes to use that in another source.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredKernel {
    compiled: Compiled,
    /// Where its functions were.
    spans: Vec<Span>,
    /// The files in which it has a line outside the spans, with the hash of all their code.
    whole_files: Vec<(PathBuf, Digest)>,
}

impl Piece {
    fn cut<'a>(module: &Module, roots: impl Iterator<Item = &'a str>) -> Self {
        Self {
            symbols: module.reach(roots),
            files: module.files.clone().into_iter().collect(),
        }
    }

    /// All but the kernels.
    pub(super) fn frame(module: &Module) -> Self {
        let others = module.symbols.iter().filter(|it| it.kind != Kind::Kernel);
        Self::cut(module, others.map(|symbol| &*symbol.name))
    }

    /// A kernel's piece has its variables even where the optimiser has removed their uses, since the
    /// host code registers them.
    pub(super) fn of_kernel(
        module: &Module,
        kernel: &Fingerprint<'_>,
        declared: &HashSet<&str>,
    ) -> Result<Self> {
        let variables = kernel.entities.iter().filter_map(|it| it.as_variable());
        let piece = Self::cut(module, variables.chain([kernel.kernel]));
        let own = piece.symbols.last().filter(|it| it.name == kernel.kernel);
        if own.is_none_or(|own| bodies::tag_in(&own.text).is_some()) {
            return Err(Obstacle::Bodies);
        }
        // Inline assembly can name something that the source has `declared` and the fingerprint lacks.
        let covered = HashSet::<&str>::from_iter(kernel.entities.iter().map(|it| &*it.name));
        let is_uncovered = |name: &&str| declared.contains(name) && !covered.contains(name);
        let own_symbols = piece.symbols.iter().filter(|it| it.kind != Kind::External);
        match own_symbols.map(|it| &*it.name).find(is_uncovered) {
            Some(name) => Err(Obstacle::Unplaced(name.to_owned())),
            None => Ok(piece),
        }
    }

    pub(super) fn code_size(&self) -> usize {
        let code = self.symbols.iter().filter(|it| it.kind != Kind::Variable);
        code.map(|symbol| symbol.text.len()).sum()
    }

    /// Changes each position in its code. `change` is also given the name of the position's file.
    pub(super) fn rewrite_positions(
        &mut self,
        mut change: impl FnMut(&str, Position) -> Option<Position>,
    ) -> Result<()> {
        let files = &self.files;
        if files.is_empty() {
            return Ok(());
        }
        for symbol in &mut self.symbols {
            let text = ptx_lines::rewrite(&symbol.text, |it| change(files.get(&it.0)?, it));
            symbol.text = text.ok_or(Obstacle::UnknownPtx)?;
        }
        Ok(())
    }
}

impl StoredKernel {
    pub(super) fn new(
        mut compiled: Compiled,
        kernel: &Fingerprint<'_>,
        source: &Source,
    ) -> Result<Self> {
        let (piece, mut positions) = (&mut compiled.piece, BTreeSet::new());
        piece.rewrite_positions(|_, position| {
            positions.insert(position);
            Some(position)
        })?;
        let spans = Vec::from_iter(kernel.spans().cloned());
        let mut outside = BTreeSet::new();
        for (file, line) in positions {
            let file = source.path_of(piece.files[&file].as_bytes());
            if line != 0 && !spans.iter().any(|span| span.has(&file, line)) {
                outside.insert(file);
            }
        }
        let with_hash = |file: PathBuf| (file.clone(), source.hash_of(&file, 0..=usize::MAX));
        Ok(Self {
            compiled,
            spans,
            whole_files: outside.into_iter().map(with_hash).collect(),
        })
    }

    /// The kernel with the lines that its code has in `source`, where `kernel` has its fingerprint.
    /// `None` if one of those is not known.
    pub(super) fn relocate(
        mut self,
        kernel: &Fingerprint<'_>,
        source: &Source,
    ) -> Option<Compiled> {
        let is_unchanged =
            |(file, hash): &(PathBuf, _)| source.hash_of(file, 0..=usize::MAX) == *hash;
        self.whole_files.iter().all(is_unchanged).then_some(())?;
        let pairs = Vec::from_iter(self.spans.iter().zip(kernel.spans()));
        if pairs.iter().all(|(old, new)| old.first == new.first) {
            return Some(self.compiled);
        }
        let mut moved = BTreeMap::new();
        let relocated = self.compiled.piece.rewrite_positions(|name, (file, line)| {
            *moved.entry((file, line)).or_insert_with(|| {
                let path = source.path_of(name.as_bytes());
                let around = pairs.iter().filter(|(old, _)| old.has(&path, line));
                let mut lines = around.map(|(old, new)| line - old.first + new.first);
                let new = lines.next().unwrap_or(line);
                // Two functions that shared a line may have moved apart.
                lines.all(|other| other == new).then_some((file, new))
            })
        });
        relocated.ok().map(|()| self.compiled)
    }
}

impl Span {
    fn has(&self, file: &PathBuf, line: usize) -> bool {
        (self.first..=self.last).contains(&line) && self.file == *file
    }
}
