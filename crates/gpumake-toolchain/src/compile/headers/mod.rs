//! Finds all that a preprocessor's result depends on, from the list of files that it read.
//!
//! A compiler lists the headers that it found, but a result also depends on those that it did not
//! find: a file that appears earlier on the search path, or that `__has_include` asked about. So
//! every name that the files mention is looked for in every folder where the compiler could have
//! looked. That is more than it did, and each surplus costs at worst a miss.

mod installation;
mod mentions;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Observer};

pub(super) use installation::Installation;
use mentions::{Mentions, Volatile};

/// Notes what `command`, a run of gcc or clang that read `files` (the source first), depends on.
pub(super) fn observe(
    observer: &mut Observer<'_>,
    command: &Command,
    installation: &Installation,
    files: &[PathBuf],
) {
    let mut search = Search {
        observer,
        // clang before 16 ignores the variable.
        clock_is_fixed: !installation.is_clang && command.variable("SOURCE_DATE_EPOCH").is_some(),
        names: BTreeSet::new(),
        beside: BTreeMap::new(),
        computing: BTreeSet::new(),
        roaming: false,
        sizes: HashSet::new(),
        precompilable: BTreeSet::new(),
        precompiled_extensions: if installation.is_clang {
            &["gch", "pch"]
        } else {
            &["gch"]
        },
    };
    search.take(
        Mentions::of_arguments(&command.args),
        &command.directory,
        "the command",
        true,
    );
    let folders = &installation.include_folders;
    let real = folders
        .iter()
        .filter_map(|folder| folder.canonicalize().ok());
    let spellings: Vec<_> = real.chain(folders.iter().cloned()).collect();
    for (position, file) in files.iter().enumerate() {
        search.read(file, &spellings, position == 0);
    }
    search.probe(folders, files);
}

struct Search<'a, 'b> {
    observer: &'a mut Observer<'b>,
    clock_is_fixed: bool,
    /// Every name that may have been looked for along the search path.
    names: BTreeSet<PathBuf>,
    /// For each folder, the names that may have been looked for there first.
    beside: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    /// Folders with a file whose directives take names from macros: any name may be among them.
    computing: BTreeSet<PathBuf>,
    /// Whether a macro asks for a quoted name, which is looked for beside whichever file uses it.
    roaming: bool,
    sizes: HashSet<u64>,
    /// Names for which the compiler would take a precompiled header, which it lists nowhere.
    precompilable: BTreeSet<PathBuf>,
    precompiled_extensions: &'static [&'static str],
}

impl Search<'_, '_> {
    fn read(&mut self, file: &Path, folders: &[PathBuf], is_source: bool) {
        let Some(contents) = self.observer.contents(file) else {
            return;
        };
        self.sizes.insert(contents.len() as u64);
        // A name that a macro built is in no text, but it is the end of the path that was read.
        let spellings = folders
            .iter()
            .filter_map(|folder| file.strip_prefix(folder).ok());
        self.names.extend(spellings.map(Path::to_owned));
        let folder = file.parent().unwrap_or(file);
        self.take(
            Mentions::of_file(&contents),
            folder,
            file.display(),
            is_source,
        );
    }

    fn take(&mut self, found: Mentions, folder: &Path, place: impl std::fmt::Display, top: bool) {
        for volatile in &found.volatile {
            if !(self.clock_is_fixed && matches!(volatile, Volatile::Clock(_))) {
                self.observer.doubt(format!("{place} uses {volatile}"));
            }
        }
        self.roaming |= found.roaming;
        if found.computed {
            self.computing.insert(folder.to_owned());
        }
        let all = || found.quoted.iter().chain(&found.angled).cloned();
        self.names.extend(all());
        if top {
            self.precompilable.extend(all());
        }
        self.beside
            .entry(folder.to_owned())
            .or_default()
            .extend(found.quoted);
    }

    /// Looks for every name in every folder where it could be. That can lead to a file that was
    /// read under another spelling, whose own neighbours must then be looked for too.
    fn probe(mut self, folders: &[PathBuf], listed: &[PathBuf]) {
        if self.roaming {
            self.computing.extend(self.beside.keys().cloned());
        }
        let mut searched = HashSet::new();
        while !self.beside.is_empty() {
            let mut unlisted = Vec::new();
            let everywhere = Vec::from_iter(folders.iter().chain(&self.computing).cloned());
            let all = self.names.clone();
            for folder in everywhere
                .into_iter()
                .filter(|folder| searched.insert(folder.clone()))
            {
                unlisted.extend(all.iter().filter_map(|name| self.look(&folder, name)));
            }
            for (folder, names) in std::mem::take(&mut self.beside) {
                unlisted.extend(names.iter().filter_map(|name| self.look(&folder, name)));
            }
            for path in unlisted {
                if path.canonicalize().is_ok_and(|real| listed.contains(&real)) {
                    self.read(&path, folders, false);
                } else {
                    self.observer.read(&path);
                }
            }
        }
    }

    /// Gives the file at `name` in `folder` if the compiler may have used it without listing it:
    /// gcc lists a system header by its real path, and `#pragma once` skips copies in silence.
    fn look(&mut self, folder: &Path, name: &Path) -> Option<PathBuf> {
        if self.precompilable.contains(name) {
            self.look_for_precompiled(folder, name);
        }
        let path = self
            .observer
            .probe(folder, name)
            .then(|| folder.join(name))?;
        let is_alike = |file: std::fs::Metadata| self.sizes.contains(&file.len());
        (!self.observer.has_read(&path) && path.metadata().is_ok_and(is_alike)).then_some(path)
    }

    fn look_for_precompiled(&mut self, folder: &Path, name: &Path) {
        for extension in self.precompiled_extensions {
            let precompiled = name.with_added_extension(extension);
            if self.observer.probe(folder, &precompiled) || folder.join(&precompiled).is_dir() {
                let reason = format!("{} is precompiled", folder.join(name).display());
                self.observer.doubt(reason);
            }
        }
    }
}
