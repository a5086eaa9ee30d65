//! Gathers the observations of one run, and detects files that changed while it ran.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use super::links::{self, Destination};
use super::observations::{LibraryLoad, Observations};
use super::path::{Observation, State};
use super::search::Search;
use super::snapshot::Snapshot;
use crate::sys::encoded::Bytes;
use crate::{Cache, Digest, Moment, Stamp};

/// With fewer names than this, each path is observed on its own rather than through a [`Search`].
const MIN_NAMES_PER_SEARCH: usize = 4;

/// Gathers observations after a program has run, and notices what changed while it did.
pub struct Observer<'a> {
    pub(super) cache: &'a Cache,
    started: Moment,
    seen: BTreeMap<OsString, State>,
    searches: Vec<Search>,
    loads: Vec<LibraryLoad>,
    entered: BTreeSet<OsString>,
    /// The observed files whose last path component is a symbolic link.
    links: Vec<PathBuf>,
    shortened: BTreeSet<OsString>,
    uncacheable: Option<String>,
}

/// The searched names that share their first component, as `sys/types.h` and `sys/stat.h` do.
#[derive(Default)]
struct Branch<'a> {
    /// Whether the component is also a whole name.
    is_name: bool,
    /// What follows the component in each longer name.
    rests: Vec<&'a Path>,
    /// The folders of that name which were found.
    folders: BTreeSet<PathBuf>,
}

impl<'a> Observer<'a> {
    /// Call this before the program starts.
    pub fn start(cache: &'a Cache) -> Self {
        Self::since(cache, Moment::after_all_writes())
    }

    /// An observer of work that began after `started`.
    pub fn since(cache: &'a Cache, started: Moment) -> Self {
        Self {
            cache,
            started,
            seen: BTreeMap::new(),
            searches: Vec::new(),
            loads: Vec::new(),
            entered: BTreeSet::new(),
            links: Vec::new(),
            shortened: BTreeSet::new(),
            uncacheable: None,
        }
    }

    /// Notes that the program read the file at an absolute path.
    pub fn read(&mut self, path: &Path) {
        if !self.has_read(path) {
            let digest = self.cache.digest(path).ok();
            self.note_read(path, digest);
        }
    }

    /// As [`Self::read`], and returns the contents unless the file was noted before.
    pub fn contents(&mut self, path: &Path) -> Option<Vec<u8>> {
        if self.has_read(path) {
            return None;
        }
        let contents = path.is_file().then(|| std::fs::read(path).ok()).flatten();
        // A file under /proc changes without a new stamp. Its stated size gives it away.
        let is_stored =
            |stamp: Stamp| Some(stamp.size()) == contents.as_ref().map(|all| all.len() as u64);
        if !self
            .note_read(path, contents.as_ref().map(Digest::of))
            .is_some_and(is_stored)
        {
            self.mark_uncacheable(format!("{} is not a plain file", path.display()));
        }
        contents
    }

    /// Notes that the program depended on whatever is at an absolute path, without hashing it. This
    /// suits a large input of a step that is not cached, such as a library in a link.
    pub fn stamp(&mut self, path: &Path) {
        let state = State::stamped(self.unchanged_stamp(path));
        if !self.has_read(path) {
            self.seen.insert(path.into(), state);
        }
    }

    /// Notes that the program depended on which folder an absolute path leads to, and if it
    /// `holds_input`, on whether its real path is shorter.
    pub fn resolve(&mut self, folder: &Path, holds_input: bool) {
        let is_known = matches!(self.seen.get(folder.as_os_str()), Some(State::Resolved(_)));
        if (holds_input || !is_known)
            && self.note_existence(folder) == State::Folder
            && let Some(destination) = Destination::of(folder, holds_input)
        {
            self.seen
                .insert(folder.into(), State::Resolved(destination));
        }
    }

    /// Notes that the program may have looked for `name` in `folder`, and returns whether a file is
    /// there. If a folder on the way is missing, that folder is observed instead.
    pub fn probe(&mut self, folder: &Path, name: &Path) -> bool {
        (self.search(&[folder], &[name]).iter())
            .any(|path| self.note_existence(path) != State::Folder)
    }

    /// [`Self::probe`] for each name in each folder. Returns the files and folders that exist.
    pub fn search(&mut self, folders: &[&Path], names: &[&Path]) -> Vec<PathBuf> {
        self.search_level(folders, names, None)
    }

    /// [`Self::search`], for files that the program tested for without reading, as `__has_include`
    /// does. No depfile lists those, so only a snapshot from `before` the run shows a deletion.
    pub fn search_tested(
        &mut self,
        folders: &[&Path],
        names: &[&Path],
        before: &Snapshot,
    ) -> Vec<PathBuf> {
        self.search_level(folders, names, Some(before))
    }

    /// Marks the result uncacheable if a folder or link on the way to a file that was read has been
    /// replaced during the run.
    pub fn check_folders(&mut self, before: &Snapshot) {
        let read = self
            .seen
            .iter()
            .filter(|(_, state)| matches!(state, State::Read(..)));
        let folders = read.filter_map(|(path, _)| Path::new(path).parent());
        let mut pending = Vec::from_iter(folders.map(Path::to_owned).chain(self.links.clone()));
        let mut checked = HashSet::new();
        while let Some(path) = pending.pop() {
            let Some(parent) = path.parent().filter(|_| checked.insert(path.clone())) else {
                continue;
            };
            pending.push(parent.to_owned());
            let Some((name, own)) = path.file_name().zip(path.symlink_metadata().ok()) else {
                continue;
            };
            if own.is_symlink() {
                pending.extend(path.read_link().map(|target| parent.join(target)));
            }
            // A rename gives both a folder and its parent new times. So do new files in both, which
            // the snapshot tells apart.
            if let Ok(own) = Stamp::of_entry(&own, &path)
                && self.changed_during_run(own, &path)
                && let Ok(parent_stamp) = Stamp::at(parent)
                && self.changed_during_run(parent_stamp, parent)
                && !before.had_in_place(own, parent_stamp, name)
            {
                self.note_change(&path);
            }
        }
    }

    /// Adds what an inner step observed.
    pub fn include(&mut self, observations: &Observations) {
        for seen in observations.iter() {
            match (self.seen.get(seen.path().as_os_str()), seen.state) {
                (Some(State::Read(ours, _)), State::Read(theirs, _)) if *ours != theirs => {
                    self.note_change(seen.path());
                }
                (Some(State::Resolved(ours)), State::Resolved(_))
                    if ours.is_shortened.is_none() =>
                {
                    self.seen.insert(seen.path().into(), seen.state);
                }
                (Some(State::Read(..) | State::Stamped(_) | State::Resolved(_)), _) => {}
                _ => drop(self.seen.insert(seen.path().into(), seen.state)),
            }
        }
        extend_with_new(&mut self.searches, &observations.searches);
        extend_with_new(&mut self.loads, &observations.loads);
        (self.entered).extend(observations.entered.iter().map(|it| it.0.clone()));
        (self.shortened).extend(observations.shortened.iter().map(|it| it.0.clone()));
    }

    /// Notes that the result must not be reused, for a reason that a user would understand.
    pub fn mark_uncacheable(&mut self, reason: impl Into<String>) {
        self.uncacheable.get_or_insert_with(|| reason.into());
    }

    /// The observations, or the reason that they cannot be relied on.
    pub fn finish(self) -> Result<Observations, String> {
        let observation = |(path, state)| Observation::new(path, state);
        match self.uncacheable {
            Some(reason) => Err(reason),
            None => Ok(Observations {
                paths: self.seen.into_iter().map(observation).collect(),
                searches: self.searches,
                loads: self.loads,
                shortened: self.shortened.into_iter().map(Bytes).collect(),
                entered: self.entered.into_iter().map(Bytes).collect(),
            }),
        }
    }

    /// The files that have been noted as read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.seen
            .keys()
            .map(Path::new)
            .filter(|it| self.has_read(it))
    }

    /// Whether the file has been noted as read.
    pub fn has_read(&self, path: &Path) -> bool {
        matches!(self.seen.get(path.as_os_str()), Some(State::Read(..)))
    }

    /// Looks for the names' first components in `folders`, and then for the rest below those found.
    fn search_level(
        &mut self,
        folders: &[&Path],
        names: &[&Path],
        before: Option<&Snapshot>,
    ) -> Vec<PathBuf> {
        let mut branches = BTreeMap::<Component<'_>, Branch<'_>>::new();
        for name in names {
            let mut components = name.components();
            if let Some(first) = components.next() {
                let branch = branches.entry(first).or_default();
                match components.as_path() {
                    rest if rest.as_os_str().is_empty() => branch.is_name = true,
                    rest => branch.rests.push(rest),
                }
            }
        }
        if branches.is_empty() {
            return Vec::new();
        }
        let (mut existing, mut found) = (Vec::new(), Vec::new());
        for &folder in folders {
            if self.note_existence(folder) == State::Folder {
                existing.push(folder);
            } else if before.is_some_and(|before| before.had_folder(folder)) {
                self.note_change(folder);
            }
        }
        let heads = Vec::from_iter(branches.keys().copied());
        for (folder, head) in self.candidates(&existing, &heads) {
            let (path, branch) = (folder.join(head), branches.entry(head).or_default());
            let state = self.note_existence(&path);
            found.extend((branch.is_name && state != State::Absent).then(|| path.clone()));
            branch
                .folders
                .extend((state == State::Folder).then_some(path));
        }
        if let Some(before) = before {
            for folder in existing {
                self.check_deletions(folder, &heads, before);
            }
        }
        for branch in branches.values().filter(|it| !it.folders.is_empty()) {
            let folders = Vec::from_iter(branch.folders.iter().map(PathBuf::as_path));
            self.entered.extend(folders.iter().map(OsString::from));
            found.extend(self.search_level(&folders, &branch.rests, before));
        }
        found
    }

    /// The pairs of a folder and a name that must be observed one by one. A [`Search`] records that
    /// all other pairs are absent.
    fn candidates<'p>(
        &mut self,
        folders: &[&'p Path],
        heads: &[Component<'p>],
    ) -> Vec<(&'p Path, Component<'p>)> {
        // A folder's listing has no `..`, and does not show how a file system folds non-ASCII names.
        let is_listed =
            |head: &Component<'_>| matches!(head, Component::Normal(name) if name.is_ascii());
        let (listed, others): (Vec<_>, Vec<_>) = heads.iter().copied().partition(is_listed);
        let pairs = |heads: &[Component<'p>]| {
            Vec::from_iter(
                folders
                    .iter()
                    .flat_map(|folder| heads.iter().map(|head| (*folder, *head))),
            )
        };
        if listed.len() < MIN_NAMES_PER_SEARCH || folders.is_empty() {
            return pairs(heads);
        }
        let names: Vec<&OsStr> = listed.iter().map(|head| head.as_os_str()).collect();
        let search = Search::run(&names, folders);
        let mut candidates = pairs(&others);
        for (position, folder) in folders.iter().enumerate() {
            for &name in search.found(position) {
                candidates.push((*folder, listed[name]));
            }
        }
        self.searches.push(search);
        candidates
    }

    fn check_deletions(&mut self, folder: &Path, heads: &[Component<'_>], before: &Snapshot) {
        let Ok(stamp) = Stamp::at(folder) else { return };
        let may_be_deleted = |head: &Component<'_>| {
            !before.lacked(stamp, head.as_os_str()) && !folder.join(head).exists()
        };
        if self.changed_during_run(stamp, folder) && heads.iter().any(may_be_deleted) {
            self.note_change(folder);
        }
    }

    /// The stamp is taken after the contents, so that it reveals any write before or during the read.
    fn note_read(&mut self, path: &Path, digest: Option<Digest>) -> Option<Stamp> {
        let Some((digest, stamp)) = digest.zip(self.unchanged_stamp(path)) else {
            self.mark_uncacheable(format!("{} could not be read again", path.display()));
            return None;
        };
        self.seen.insert(path.into(), State::Read(digest, stamp));
        Some(stamp)
    }

    fn note_existence(&mut self, path: &Path) -> State {
        match self.seen.get(path.as_os_str()) {
            Some(State::Resolved(_)) => return State::Folder,
            Some(state) => return *state,
            None => {}
        }
        let state = State::unread(self.unchanged_stamp(path));
        self.seen.insert(path.into(), state);
        state
    }

    /// The stamp at `path`, with links followed. If a file or a link there changed during the run,
    /// the result is marked uncacheable. Folders and devices change all the time, and are exempt.
    fn unchanged_stamp(&mut self, path: &Path) -> Option<Stamp> {
        let entry = path.symlink_metadata().ok()?;
        let stamp = Stamp::at(path).ok()?;
        if entry.is_symlink() && stamp.is_file() {
            self.links.push(path.to_owned());
            (self.shortened).extend(links::is_shortening_link(path).then(|| path.into()));
        }
        if (stamp.is_file() && self.changed_during_run(stamp, path))
            || (entry.is_symlink()
                && self.changed_during_run(Stamp::of_entry(&entry, path).ok()?, path))
        {
            self.note_change(path);
        }
        Some(stamp)
    }

    fn changed_during_run(&self, stamp: Stamp, path: &Path) -> bool {
        stamp.changed_at_since(path, self.started)
    }

    fn note_change(&mut self, path: &Path) {
        self.mark_uncacheable(format!("{} changed during the compile", path.display()));
    }
}

fn extend_with_new<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
