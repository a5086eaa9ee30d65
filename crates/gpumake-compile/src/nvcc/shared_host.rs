//! Lets another checkout reuse the assembly of a file's host code.
//!
//! The host stage's own key holds the working folder and every `-I`. But its text is preprocessed
//! already, and includes only a few headers of the toolkit and the system. So its assembly is also
//! filed without those folders, and serves wherever the search for these headers goes the same way.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_engine::{Cache, Command, Digest, Hasher, Key, Observations, Observer, Reach, State};
use serde::{Deserialize, Serialize};

use super::host::LINKED_FATBIN;
use crate::cc::Arguments;
use crate::headers::SearchPath;
use crate::identity;

const FOLDER_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
const MAP_OPTIONS: [&str; 3] = [
    "-fmacro-prefix-map=",
    "-ffile-prefix-map=",
    "-fdebug-prefix-map=",
];

/// Assembly that some checkout made.
#[derive(Serialize, Deserialize)]
pub(super) struct Assembly {
    pub(super) blob: Digest,
    pub(super) took: Duration,
    #[serde(with = "crate::stored_paths")]
    headers: Vec<PathBuf>,
    search: Digest,
}

/// One host compile, with the options that name its checkout set apart.
pub(super) struct SharedHost<'a> {
    cache: &'a Cache,
    command: &'a Command,
    search_path: &'a SearchPath,
    key: Key,
    /// Each option that names a folder, and its value.
    places: Vec<(&'static str, &'a str)>,
}

impl<'a> SharedHost<'a> {
    /// `code` stands for all of the text. `None` for a device link, or if a header is forced in.
    pub(super) fn new(
        cache: &'a Cache,
        command: &'a Command,
        arguments: &'a Arguments,
        search_path: &'a SearchPath,
        code: Key,
    ) -> Option<Self> {
        let (mut places, mut others) = (Vec::new(), Vec::new());
        let mut words = arguments.kept.iter();
        while let Some(word) = words.next() {
            let mut options = FOLDER_OPTIONS.into_iter().chain(MAP_OPTIONS);
            match options.find_map(|option| Some((option, word.strip_prefix(option)?))) {
                Some((option, "")) => places.push((option, words.next()?.as_str())),
                Some(place) => places.push(place),
                None if word.starts_with("-include") || word.starts_with(LINKED_FATBIN) => {
                    return None;
                }
                None if Path::new(word) == arguments.source => {}
                None => others.push(word),
            }
        }
        let anywhere = Command {
            directory: "/".into(),
            ..command.clone()
        };
        let key = identity::host_facts(code, &command.program, &anywhere, cache);
        Some(Self {
            cache,
            command,
            search_path,
            key: key.setting("checkout", "any").arguments(others),
            places,
        })
    }

    /// Assembly that is right here too, with what that depends on here.
    pub(super) fn find(&self) -> Option<(Assembly, Observations)> {
        self.cache
            .find(&self.key, Reach::Shared, |assembly: Assembly| {
                let mut observer = Observer::start(self.cache);
                self.search_path
                    .observe(&mut observer, &[self.command], &assembly.headers);
                let observations = observer.finish().ok()?;
                (self.search(&observations) == assembly.search).then_some((assembly, observations))
            })
    }

    /// Files the assembly at `path`, for which the compiler read `headers`.
    pub(super) fn keep(
        &self,
        path: &Path,
        headers: Vec<PathBuf>,
        observations: &Observations,
        took: Duration,
    ) {
        if let Some(blob) = self.cache.put_file(path) {
            let search = self.search(observations);
            let assembly = Assembly {
                blob,
                took,
                headers,
                search,
            };
            self.cache.add(&self.key, Reach::Shared, &assembly, &[blob]);
        }
    }

    /// The digest of every file that was found, and of the folders and options that lead to one.
    /// A folder in which nothing was found makes no difference, wherever it is.
    fn search(&self, observations: &Observations) -> Digest {
        let (mut hasher, mut found) = (Hasher::default(), Vec::new());
        for seen in observations.iter() {
            match seen.state {
                State::Absent | State::Folder => continue,
                State::Present | State::Stamped(_) => hasher.add([]),
                State::Read(digest, _) => hasher.add(digest.as_bytes()),
            }
            let path = seen.path();
            hasher.add(path.as_os_str().as_encoded_bytes());
            found.push(path);
        }
        let leads = |folder: &Path| found.iter().any(|path| path.starts_with(folder));
        for folder in self
            .search_path
            .installation
            .include_folders
            .iter()
            .filter(|folder| leads(folder))
        {
            hasher.add(folder.as_os_str().as_encoded_bytes());
        }
        for (option, value) in &self.places {
            let matters = if MAP_OPTIONS.contains(option) {
                let from = value.split('=').next().unwrap_or_default();
                found
                    .iter()
                    .any(|path| path.to_string_lossy().starts_with(from))
            } else {
                // The compiler may warn of a missing folder.
                let folder = self.command.directory.join(value);
                leads(&folder) || !folder.is_dir()
            };
            if matters {
                hasher.add(format!("{option} {value}"));
            }
        }
        hasher.finish()
    }
}
