//! Finds all that a preprocessor's result depends on, from the list of files that it read.
//!
//! A compiler lists the headers that it found, but a result also depends on those that it did not
//! find: a file that appears earlier on the search path, or that `__has_include` asked about. So
//! every name in the files' directives is looked for in every folder where the compiler could have
//! looked. That is more than it did, and each surplus costs at worst a miss. Only files that the
//! compiler has opened are ever opened.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use gpumake_engine::{Command, Observer, Snapshot, search};
use gpumake_toolchain::Dialect;

use super::has_include;
use super::installation::Installation;
use super::msvc_search::MsvcSearch;
use super::scan::{HeaderName, IncludeScan};
use crate::formats::windows_text;

/// The extensions of a precompiled header: gcc's, and the one that clang also takes.
pub(crate) const PRECOMPILED: [&str; 2] = ["gch", "pch"];

/// Where one call's runs of the preprocessor look for headers.
pub(crate) struct SearchPath {
    pub(crate) installation: Installation,
    /// Its folders, from before the first of those runs.
    before: Snapshot,
}

impl SearchPath {
    /// Call this before the preprocessor starts on `source`, in `directory`.
    pub(crate) fn new(installation: Installation, directory: &Path, source: &Path) -> Self {
        let folders = installation.include_folders.iter().map(PathBuf::as_path);
        let before = Snapshot::take(folders.chain([directory]).chain(source.parent()));
        Self {
            installation,
            before,
        }
    }

    /// Notes what `commands` depend on, which are runs of the preprocessor that between them read
    /// `files`, the source first.
    pub(crate) fn observe(
        &self,
        observer: &mut Observer<'_>,
        commands: &[&Command],
        files: &[PathBuf],
    ) {
        let folders = &self.installation.include_folders;
        let real = folders
            .iter()
            .filter_map(|folder| folder.canonicalize().ok());
        let mut search = HeaderSearch {
            observer,
            path: self,
            spellings: real.chain(folders.iter().cloned()).collect(),
            listed: files.iter().map(PathBuf::as_path).collect(),
            listed_kinds: HashSet::new(),
            scans: Vec::new(),
            suffixes: BTreeSet::new(),
            has_aliases: false,
        };
        for command in commands {
            let scan = IncludeScan::of_arguments(&command.args);
            search.scans.push((command.directory.clone(), scan.into()));
        }
        files.iter().for_each(|file| search.read(file));
        if self.installation.dialect != Dialect::Msvc {
            search.look_for_precompiled(commands.len() + 1);
        }
        search.look_for_all();
        let holders = HashSet::<&Path>::from_iter(files.iter().filter_map(|file| file.parent()));
        (holders.iter()).for_each(|folder| observer.resolve(folder, true));
        (folders.iter()).for_each(|folder| observer.resolve(folder, false));
        observer.check_folders(&self.before);
        observer.include(&self.installation.observations);
    }
}

struct HeaderSearch<'a, 'b> {
    observer: &'a mut Observer<'b>,
    path: &'a SearchPath,
    /// The include folders, as given and with their links resolved.
    spellings: HashSet<PathBuf>,
    listed: HashSet<&'a Path>,
    /// The [`size_and_time`] of each file that was read.
    listed_kinds: HashSet<(u64, u64)>,
    /// Each file's folder and directives, after those of the commands.
    scans: Vec<(PathBuf, Arc<IncludeScan>)>,
    /// The paths of the files from each include folder that holds them. A name that a macro put
    /// together is in no text, but it is one of these.
    suffixes: BTreeSet<PathBuf>,
    /// Whether a file may have Microsoft's `#pragma include_alias`.
    has_aliases: bool,
}

/// Names to look for along the search path, and for some folders, names to look for there first.
#[derive(Default)]
struct Wanted<'a> {
    everywhere: BTreeSet<&'a Path>,
    beside: BTreeMap<&'a Path, BTreeSet<&'a Path>>,
}

impl<'a> Wanted<'a> {
    fn add(&mut self, folder: &'a Path, names: impl IntoIterator<Item = &'a HeaderName>) {
        for name in names {
            self.everywhere.insert(&name.path);
            if name.is_quoted {
                self.beside.entry(folder).or_default().insert(&name.path);
            }
        }
    }

    /// Has `search` look for each group of names in its folders, and gives what it found.
    fn search(
        &self,
        folders: &[&Path],
        mut search: impl FnMut(&[&Path], &[&Path]) -> Vec<PathBuf>,
    ) -> Vec<PathBuf> {
        let mut found = search(folders, &Vec::from_iter(self.everywhere.iter().copied()));
        for (folder, names) in &self.beside {
            found.extend(search(&[folder], &Vec::from_iter(names.iter().copied())));
        }
        found
    }
}

impl HeaderSearch<'_, '_> {
    fn is_msvc(&self) -> bool {
        self.path.installation.searches_as_msvc()
    }

    fn read(&mut self, file: &Path) {
        let Some(mut contents) = self.observer.contents(file) else {
            return;
        };
        if self.is_msvc() {
            contents = windows_text::narrowed(&contents).into_owned();
            self.has_aliases |= search::contains(&contents, "include_alias");
        }
        self.listed_kinds
            .extend(file.metadata().ok().as_ref().and_then(size_and_time));
        let holders = file
            .ancestors()
            .filter(|folder| self.spellings.contains(*folder));
        let suffixes = holders.filter_map(|folder| file.strip_prefix(folder).ok());
        self.suffixes.extend(suffixes.map(Path::to_owned));
        let scan = IncludeScan::of_file(&contents);
        if let Some(directive) = scan.unlisted_input {
            (self.observer).mark_uncacheable(format!("{} uses {directive}", file.display()));
        }
        self.scans
            .push((file.parent().unwrap_or(file).to_owned(), scan));
    }

    /// Looks for every name in every folder where it could be. That can lead to a file that was
    /// read under another spelling, whose own neighbours must then be looked for too.
    fn look_for_all(&mut self) {
        let texts = Vec::from_iter(self.scans.iter().map(|(_, scan)| &scan.macro_text[..]));
        let Some(in_macros) = has_include::names_in_macros(&texts) else {
            return self
                .observer
                .mark_uncacheable("__has_include is given a name that a macro makes");
        };
        let mut done = 0;
        while done < self.scans.len() {
            let found = match self.is_msvc() {
                true => self.look_as_msvc(&in_macros),
                false => self.look_for_names(done, &in_macros),
            };
            done = self.scans.len();
            found.iter().for_each(|path| self.read_if_used(path));
        }
    }

    fn look_as_msvc(&mut self, in_macros: &[HeaderName]) -> Vec<PathBuf> {
        let search = MsvcSearch {
            include_folders: &self.path.installation.include_folders,
            before: &self.path.before,
            files: &Vec::from_iter(self.listed.iter().copied()),
            scans: &self.scans,
            in_macros,
            has_aliases: self.has_aliases,
        };
        search.run(self.observer)
    }

    /// Looks for what the scans from `first` on ask for. Those after the first round repeat earlier
    /// files, so only their own folders are new.
    fn look_for_names(&mut self, first: usize, in_macros: &[HeaderName]) -> Vec<PathBuf> {
        let (mut included, mut tested) = (Wanted::default(), Wanted::default());
        let include_folders = self
            .path
            .installation
            .include_folders
            .iter()
            .filter(|_| first == 0);
        let mut folders = BTreeSet::from_iter(include_folders.map(PathBuf::as_path));
        let search_path = Vec::from_iter(folders.iter().copied());
        let mut is_computed = false;
        let quoted = Vec::from_iter(in_macros.iter().filter(|name| name.is_quoted));
        tested
            .everywhere
            .extend(in_macros.iter().map(|name| name.path.as_path()));
        for folder in BTreeSet::from_iter(self.scans[first..].iter().map(|(folder, _)| folder)) {
            tested.add(folder, quoted.iter().copied());
        }
        for (folder, scan) in &self.scans[first..] {
            included.add(folder, &scan.included);
            tested.add(folder, &scan.tested);
            if scan.has_computed_include {
                is_computed = true;
                folders.insert(folder);
            }
        }
        included
            .everywhere
            .extend(self.suffixes.iter().map(PathBuf::as_path));
        if is_computed {
            // Nothing can shadow a file with an absolute name.
            let defined = self.scans.iter().flat_map(|(_, scan)| &scan.defined);
            let names = defined.map(|name| name.path.as_path());
            included
                .everywhere
                .extend(names.filter(|name| name.is_relative()));
        }
        tested.search(&search_path, |folders, names| {
            self.observer
                .search_tested(folders, names, &self.path.before)
        });
        included.search(&Vec::from_iter(folders), |folders, names| {
            self.observer.search(folders, names)
        })
    }

    /// Reads a file that the compiler may have used without listing it: gcc lists a system header
    /// by its real path, and under `#pragma once` it skips in silence a file like one that it has read.
    fn read_if_used(&mut self, path: &Path) {
        let is_alike = || {
            let kind = path.metadata().ok().as_ref().and_then(size_and_time);
            kind.filter(|kind| self.listed_kinds.contains(kind))
        };
        let Some((size, _)) = (!self.observer.has_read(path)).then(is_alike).flatten() else {
            return;
        };
        if path
            .canonicalize()
            .is_ok_and(|real| self.listed.contains(&*real))
        {
            self.read(path);
        } else if size > 0 {
            self.observer.read(path);
        }
    }

    /// The compiler would take a precompiled header, which it lists nowhere, for one that the first
    /// `count` scans include: those of the commands and of the source.
    fn look_for_precompiled(&mut self, count: usize) {
        let installation = &self.path.installation;
        let extensions = PRECOMPILED
            .into_iter()
            .take(1 + usize::from(installation.dialect == Dialect::Clang));
        let mut folders = Vec::from_iter(installation.include_folders.iter().map(PathBuf::as_path));
        let mut names = BTreeSet::new();
        for (folder, scan) in self.scans.iter().take(count) {
            folders.push(folder);
            let computed = scan.defined.iter().filter(|_| scan.has_computed_include);
            for name in scan.included.iter().chain(computed) {
                names.extend(
                    extensions
                        .clone()
                        .map(|extension| name.path.with_added_extension(extension)),
                );
            }
        }
        let names = Vec::from_iter(names.iter().map(PathBuf::as_path));
        for found in self.observer.search(&folders, &names) {
            self.observer.read(&found);
        }
    }
}

/// What gcc compares first to tell whether two plain files are one: their size, and their time in
/// seconds.
fn size_and_time(file: &Metadata) -> Option<(u64, u64)> {
    let time = file.modified().ok()?.duration_since(UNIX_EPOCH);
    file.is_file()
        .then(|| (file.len(), time.unwrap_or_default().as_secs()))
}
