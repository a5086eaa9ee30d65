//! The IR that a run of clang writes before its optimiser's first pass, while that run goes on.

use std::path::{Path, PathBuf};

use gpumake_engine::Digest;

use super::fingerprint::{self, Positions};

pub(super) struct Dump {
    pub(super) folder: PathBuf,
    positions: Positions,
    /// Its size at the last look.
    size: u64,
    /// Its size when it was last hashed, and that hash.
    hashed: Option<(u64, Digest)>,
}

impl Dump {
    pub(super) fn new(folder: PathBuf, positions: Positions) -> Self {
        Self {
            folder,
            positions,
            size: 0,
            hashed: None,
        }
    }

    /// The options that have clang write it into `folder`.
    pub(super) fn options(folder: &Path) -> [String; 4] {
        let folder = format!("-ir-dump-directory={}", folder.display());
        [
            "-mllvm",
            "-print-before=annotation2metadata",
            "-mllvm",
            &folder,
        ]
        .map(String::from)
    }

    fn file(&self) -> Option<(PathBuf, u64)> {
        let entry = std::fs::read_dir(&self.folder).ok()?.next()?.ok()?;
        Some((entry.path(), entry.metadata().ok()?.len()))
    }

    /// Whether it is new, and has not grown since the last look. It may still be unfinished, but then it
    /// equals no finished one, which defines every node that it uses and no other.
    pub(super) fn has_come_to_rest(&mut self) -> bool {
        let size = self.file().map_or(0, |(_, size)| size);
        std::mem::replace(&mut self.size, size) == size
            && size > self.hashed.map_or(0, |(size, _)| size)
    }

    /// `None` if there is none, as without optimisation.
    pub(super) fn fingerprint(&mut self) -> Option<Digest> {
        let (file, size) = self.file()?;
        if self.hashed.is_none_or(|(hashed, _)| hashed != size) {
            self.hashed = Some((size, fingerprint::of(&file, self.positions).ok()?));
        }
        Some(self.hashed?.1)
    }
}
