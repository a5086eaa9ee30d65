//! Notices when a file that a project is built from is saved.
//!
//! A program under test may write files into the project too. So while the command runs, a file counts
//! only if a build has read it or looked for it, if a glob of the manifest matches it, or if its name is
//! that of a source. Afterwards, any file that is named like an input counts too, and after a failure, any file at all.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use gpumake_engine::{BuildState, Digest, Stamp};
use gpumake_project::{Layout, UnrecordedInputs};
use gpumake_toolchain::{Language, is_header};
use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind};
use walkdir::{DirEntry, WalkDir};

use super::watched_paths::WatchedPaths;

/// What a build may need before any has succeeded, besides sources and headers.
const OTHER_EXTENSIONS: [&str; 2] = ["in", "toml"];

/// An editor saves in several steps, and often several files. They are one change until this pause.
const PAUSE: Duration = Duration::from_millis(50);

/// What the watched command is doing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Running,
    Done,
    Failed,
}

pub(super) struct Saves {
    layout: Layout,
    paths: WatchedPaths,
    events: Receiver<notify::Result<Event>>,
    state_stamp: Option<Stamp>,
    unrecorded_stamp: Option<Stamp>,
    /// What the command that last started has reported.
    unrecorded: Option<UnrecordedInputs>,
    /// When the command last started.
    started: SystemTime,
    /// The inputs that were saved since then, before their folders were watched.
    missed: BTreeSet<PathBuf>,
    /// The other files that were written while it ran, such as its own results or its log.
    written: HashSet<PathBuf>,
    /// The contents of each file at its last save.
    contents: HashMap<PathBuf, Digest>,
}

impl Saves {
    pub(super) fn watch(layout: Layout) -> anyhow::Result<Self> {
        let (sender, events) = mpsc::channel();
        let mut saves = Self {
            paths: WatchedPaths::new(notify::recommended_watcher(sender)?, layout.root())?,
            events,
            state_stamp: None,
            unrecorded_stamp: Stamp::at(&layout.unrecorded_file()).ok(),
            unrecorded: None,
            layout,
            started: SystemTime::now(),
            missed: BTreeSet::new(),
            written: HashSet::new(),
            contents: HashMap::new(),
        };
        saves.learn_inputs();
        Ok(saves)
    }

    /// The files that are saved within about `timeout`, from the project's folder.
    pub(super) fn wait(
        &mut self,
        timeout: Duration,
        phase: Phase,
    ) -> anyhow::Result<BTreeSet<PathBuf>> {
        self.learn_inputs();
        let mut saved = std::mem::take(&mut self.missed);
        let lock_file =
            (self.unrecorded.as_ref()).and_then(|it| it.changed_lock_file(&self.layout));
        saved.extend(lock_file.map(Path::to_owned));
        let mut until = Instant::now() + timeout;
        while let Some(left) = until.checked_duration_since(Instant::now())
            && let Ok(event) = self.events.recv_timeout(left)
        {
            let mut event = event?;
            // A new folder's files may be there before it is watched.
            if let EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(_)) = event.kind {
                let within = Vec::from_iter(event.paths.iter().flat_map(|it| self.files_in(it)));
                event.paths.extend(within);
            }
            let is_write = match event.kind {
                EventKind::Access(kind) => kind == AccessKind::Close(AccessMode::Write),
                _ => true,
            };
            // Events were lost, so anything may have changed.
            let lost = event.need_rescan().then(|| PathBuf::from("."));
            let counts = |path: &&PathBuf| is_write && self.counts(path, phase);
            for path in Vec::from_iter(event.paths.iter().filter(counts).chain(&lost)) {
                self.paths.renew(path);
                saved.insert(path.strip_prefix(self.layout.root()).unwrap_or(path).into());
                until = Instant::now() + PAUSE;
            }
            if is_write && phase == Phase::Running {
                self.written.extend(event.paths);
            }
        }
        // The command may itself write an input again, as a formatter does.
        saved.retain(|path| self.has_new_contents(path) || phase != Phase::Running);
        if !saved.is_empty() {
            self.started = SystemTime::now();
            self.written.clear();
            self.unrecorded = None;
        }
        Ok(saved)
    }

    fn has_new_contents(&mut self, saved: &Path) -> bool {
        let path = self.layout.root().join(saved);
        match path.is_file().then(|| Digest::of_file(&path)) {
            Some(Ok(now)) => self.contents.insert(path, now) != Some(now),
            _ => {
                self.contents.remove(&path);
                true
            }
        }
    }

    /// Adds the inputs that the command has listed since the last call.
    fn learn_inputs(&mut self) {
        if has_changed(&self.layout.state_file(), &mut self.state_stamp) {
            let state = BuildState::load(self.layout.state_file());
            for seen in state.observations() {
                self.add_input(seen.path());
            }
        }
        if has_changed(&self.layout.unrecorded_file(), &mut self.unrecorded_stamp)
            && let Some(inputs) = UnrecordedInputs::load(&self.layout)
        {
            (inputs.folders.iter()).for_each(|folder| self.paths.add_root(folder));
            inputs.files.iter().for_each(|file| self.add_input(file));
            self.unrecorded = Some(inputs);
        }
    }

    fn add_input(&mut self, path: &Path) {
        // The command itself may have fetched a dependency, whose files are read-only.
        let is_saved = |input: &PathBuf| {
            let file = input.symlink_metadata().ok();
            let file = file.filter(|it| !it.is_dir() && !it.permissions().readonly());
            let saved = file.and_then(|it| it.modified().ok());
            saved.is_some_and(|it| (self.started..=SystemTime::now()).contains(&it))
        };
        let is_output = |input: &PathBuf| input.starts_with(self.layout.output_folder());
        let unwatched = self.paths.add_input(path).into_iter();
        (self.missed).extend(unwatched.filter(|it| !is_output(it) && is_saved(it)));
    }

    /// The files in `path`, if that is a folder of the project or of a dependency.
    fn files_in(&self, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let is_watched =
            self.paths.below_root(path).is_some() && !path.starts_with(self.layout.output_folder());
        let walk = is_watched.then(|| WalkDir::new(path).min_depth(1));
        (walk.into_iter().flatten().flatten()).map(DirEntry::into_path)
    }

    fn counts(&self, path: &Path, phase: Phase) -> bool {
        let is_source = || {
            Language::of(path).is_some()
                || is_header(path)
                || (path.extension())
                    .is_some_and(|it| OTHER_EXTENSIONS.iter().any(|known| it == *known))
        };
        let is_hidden = |part: &OsStr| part.as_encoded_bytes().starts_with(b".");
        match self.paths.below_root(path) {
            _ if path.starts_with(self.layout.output_folder()) => false,
            _ if self.paths.leads_to_input(path) => true,
            _ if !path.is_dir() && self.unrecorded.iter().any(|it| it.has_glob_for(path)) => true,
            Some((_, relative)) if relative.iter().any(is_hidden) => false,
            Some(_) if is_source() => true,
            Some(_) if self.written.contains(path) => false,
            Some((root, _)) => {
                phase == Phase::Failed
                    || (phase == Phase::Done && self.is_like_an_input(path, root))
            }
            None => {
                self.paths.is_beside_an_input(path)
                    && is_source()
                    && !path.file_name().is_some_and(is_hidden)
            }
        }
    }

    /// Whether an input below `root` has the extension or the folder of `path`.
    fn is_like_an_input(&self, path: &Path, root: &Path) -> bool {
        let is_own = |input: &&PathBuf| {
            input.starts_with(root) && !input.starts_with(self.layout.output_folder())
        };
        let is_alike = |input: &&PathBuf| {
            (input.extension() == path.extension() && path.extension().is_some())
                || (input.parent() == path.parent() && path.parent() != Some(root))
        };
        (self.paths.inputs().filter(is_own).filter(is_alike)).any(|input| input.is_file())
    }
}

/// Whether `file` has another stamp than the `last`, which is brought up to date.
fn has_changed(file: &Path, last: &mut Option<Stamp>) -> bool {
    let stamp = Stamp::at(file).ok();
    std::mem::replace(last, stamp) != stamp
}
