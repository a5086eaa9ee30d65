//! One kernel's PTX with all that it uses, as the cache stores it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use gpumake_engine::Digest;
use serde::{Deserialize, Serialize};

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

/// A kernel's piece, and what it takes to use that in another source.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredKernel {
    piece: Piece,
    /// Where its functions were.
    spans: Vec<Span>,
    /// The files in which it has a line outside the spans, with the hash of all their code.
    whole_files: Vec<(PathBuf, Digest)>,
    /// Its share of the optimiser's time.
    pub(super) work: Duration,
    /// The blob that lists the kernels of its part.
    pub(super) part: Option<Digest>,
}

impl Piece {
    pub(super) fn cut<'a>(module: &Module, roots: impl Iterator<Item = &'a str>) -> Self {
        Self {
            symbols: module.reach(roots),
            files: module.files.clone().into_iter().collect(),
        }
    }

    /// A kernel's piece has its variables even where the optimiser has removed their uses, since the
    /// host code registers them.
    pub(super) fn of_kernel(module: &Module, kernel: &Fingerprint<'_>) -> Self {
        let variables = kernel.entities.iter().filter_map(|it| it.as_variable());
        Self::cut(module, variables.chain([kernel.kernel]))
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
        for symbol in self.symbols.iter_mut().filter(|_| !files.is_empty()) {
            let text = ptx_lines::rewrite(&symbol.text, |it| change(files.get(&it.0)?, it));
            symbol.text = text.ok_or(Obstacle::UnknownPtx)?;
        }
        Ok(())
    }
}

impl StoredKernel {
    pub(super) fn new(
        mut piece: Piece,
        kernel: &Fingerprint<'_>,
        source: &Source,
        (work, part): (Duration, Option<Digest>),
    ) -> Result<Self> {
        let mut positions = BTreeSet::new();
        piece.rewrite_positions(|_, position| {
            Some(position).inspect(|it| _ = positions.insert(*it))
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
            piece,
            spans,
            whole_files: outside.into_iter().map(with_hash).collect(),
            work,
            part,
        })
    }

    /// The piece with the lines that its code has in `source`, where `kernel` has its fingerprint.
    /// `None` if one of those is not known.
    pub(super) fn relocate(mut self, kernel: &Fingerprint<'_>, source: &Source) -> Option<Piece> {
        let is_unchanged =
            |(file, hash): &(PathBuf, _)| source.hash_of(file, 0..=usize::MAX) == *hash;
        self.whole_files.iter().all(is_unchanged).then_some(())?;
        let pairs = Vec::from_iter(self.spans.iter().zip(kernel.spans()));
        if pairs.iter().all(|(old, new)| old.first == new.first) {
            return Some(self.piece);
        }
        let mut moved = BTreeMap::new();
        let relocated = self.piece.rewrite_positions(|name, (file, line)| {
            *moved.entry((file, line)).or_insert_with(|| {
                let path = source.path_of(name.as_bytes());
                let around = pairs.iter().filter(|(old, _)| old.has(&path, line));
                let mut lines = around.map(|(old, new)| line - old.first + new.first);
                let new = lines.next().unwrap_or(line);
                // Two functions that shared a line may have moved apart.
                lines.all(|other| other == new).then_some((file, new))
            })
        });
        relocated.ok().map(|()| self.piece)
    }
}

impl Span {
    fn has(&self, file: &PathBuf, line: usize) -> bool {
        (self.first..=self.last).contains(&line) && self.file == *file
    }
}
