//! Notices when a file that a project is built from is saved.
//!
//! A program under test may write files into the project too. So while the command runs, a file counts
//! only if a build has read it or looked for it, or if its name is that of a source. Afterwards, any file
//! that a pattern may match counts too, and after a failure, any file at all.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use gpumake_engine::{BuildState, Stamp, State};
use gpumake_project::Layout;
use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

/// What a build may need before any has succeeded.
const SOURCE_EXTENSIONS: [&str; 16] = [
    "cu", "cuh", "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inc", "inl", "tpp", "cl", "in",
    "toml",
];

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
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    /// Those of all builds so far, since one that fails records none.
    inputs: HashSet<PathBuf>,
    /// The folders of the inputs outside the project.
    other_folders: HashSet<PathBuf>,
    state_stamp: Option<Stamp>,
    /// When the command last started.
    started: SystemTime,
    /// The inputs that were saved since then, before their folders were watched.
    missed: BTreeSet<PathBuf>,
    /// The other files that were written while it ran, such as its own results or its log.
    written: HashSet<PathBuf>,
}

impl Saves {
    pub(super) fn watch(layout: Layout) -> anyhow::Result<Self> {
        let (sender, events) = mpsc::channel();
        let mut watcher = notify::recommended_watcher(sender)?;
        (watcher.watch(layout.root(), RecursiveMode::Recursive))
            .with_context(|| format!("cannot watch {}", layout.root().display()))?;
        let mut saves = Self {
            layout,
            watcher,
            events,
            inputs: HashSet::new(),
            other_folders: HashSet::new(),
            state_stamp: None,
            started: SystemTime::now(),
            missed: BTreeSet::new(),
            written: HashSet::new(),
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
        let mut until = Instant::now() + timeout;
        while let Some(left) = until.checked_duration_since(Instant::now())
            && let Ok(event) = self.events.recv_timeout(left)
        {
            let event = event?;
            let is_write = match event.kind {
                EventKind::Access(kind) => kind == AccessKind::Close(AccessMode::Write),
                _ => true,
            };
            // Events were lost, so anything may have changed.
            let lost = event.need_rescan().then(|| PathBuf::from("."));
            let paths = event
                .paths
                .iter()
                .filter(|it| is_write && self.counts(it, phase));
            let relative =
                |path: &PathBuf| path.strip_prefix(self.layout.root()).unwrap_or(path).into();
            for path in paths.map(relative).chain(lost) {
                saved.insert(path);
                until = Instant::now() + PAUSE;
            }
            if is_write && phase == Phase::Running {
                self.written.extend(event.paths);
            }
        }
        if !saved.is_empty() {
            self.started = SystemTime::now();
            self.written.clear();
        }
        Ok(saved)
    }

    /// Adds the inputs that the build's state lists, if that has changed.
    fn learn_inputs(&mut self) {
        let stamp = Stamp::at(&self.layout.state_file()).ok();
        if std::mem::replace(&mut self.state_stamp, stamp) == stamp {
            return;
        }
        let state = BuildState::load(self.layout.state_file());
        for observation in state.observations() {
            let path = observation.path();
            let real = path.canonicalize().unwrap_or(path.to_owned());
            let mut links = BTreeSet::new();
            if real != path {
                add_links(path, &mut links);
            }
            links.into_iter().for_each(|link| self.add_input(link));
            match observation.state {
                State::Folder | State::Resolved(_) => {}
                State::Absent => _ = self.inputs.insert(path.to_owned()),
                _ => self.add_input(real),
            }
        }
    }

    /// Adds a file or a link whose folder has its real path.
    fn add_input(&mut self, input: PathBuf) {
        if let Some(folder) = (input.parent()).filter(|it| !it.starts_with(self.layout.root()))
            && !self.inputs.contains(&input)
        {
            if self.other_folders.insert(folder.to_owned()) {
                // A system folder that cannot be watched is no reason to stop.
                _ = self.watcher.watch(folder, RecursiveMode::NonRecursive);
            }
            let saved = input.symlink_metadata().and_then(|it| it.modified());
            if saved.is_ok_and(|it| (self.started..=SystemTime::now()).contains(&it)) {
                self.missed.insert(input.clone());
            }
        }
        self.inputs.insert(input);
    }

    fn counts(&self, path: &Path, phase: Phase) -> bool {
        let is_source = || {
            (path.extension()).is_some_and(|it| SOURCE_EXTENSIONS.iter().any(|known| it == *known))
        };
        let is_hidden = |part: &OsStr| part.as_encoded_bytes().starts_with(b".");
        match path.strip_prefix(self.layout.root()) {
            _ if path.starts_with(self.layout.output_folder()) => false,
            _ if self.inputs.contains(path) => true,
            Ok(relative) if relative.iter().any(is_hidden) => false,
            Ok(_) if is_source() => true,
            Ok(_) if self.written.contains(path) => false,
            Ok(_) => {
                phase == Phase::Failed || (phase == Phase::Done && self.is_like_an_input(path))
            }
            Err(_) => {
                let is_watched = path
                    .parent()
                    .is_some_and(|it| self.other_folders.contains(it));
                is_watched && is_source() && !path.file_name().is_some_and(is_hidden)
            }
        }
    }

    /// Whether a pattern that matched one of the project's inputs may match `path`.
    fn is_like_an_input(&self, path: &Path) -> bool {
        let root = self.layout.root();
        let is_own = |input: &&PathBuf| {
            input.starts_with(root) && !input.starts_with(self.layout.output_folder())
        };
        let is_alike = |input: &&PathBuf| {
            (input.extension() == path.extension() && path.extension().is_some())
                || (input.parent() == path.parent() && path.parent() != Some(root))
        };
        (self.inputs.iter().filter(is_own).filter(is_alike)).any(|input| input.is_file())
    }
}

/// Adds the symbolic links on the way to `path`, each by the real path of its folder.
fn add_links(path: &Path, links: &mut BTreeSet<PathBuf>) {
    for link in path.ancestors() {
        if let Ok(target) = link.read_link()
            && let Some((folder, name)) = link.parent().zip(link.file_name())
            && let Ok(folder) = folder.canonicalize()
            && links.insert(folder.join(name))
        {
            add_links(&folder.join(target), links);
        }
    }
}
