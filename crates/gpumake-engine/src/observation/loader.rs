//! Observes a program's executable and shared libraries.

use std::io;
use std::path::Path;

use super::observations::{LibraryLoad, Observations};
use super::observer::Observer;
use super::path::{restamp, touched};
use crate::sys::encoded::Bytes;
use crate::sys::loader::{self, INDEX, VARIABLES};
use crate::{Cache, Cause, Command, Digest, Hasher, Key, Reach, Stamp};

impl Observer<'_> {
    /// Notes that the program of `command` ran, with its shared libraries.
    pub fn ran(&mut self, command: &Command) {
        match self.cache.loaded_by(command) {
            Ok(loaded) => self.include(&loaded),
            Err(error) => self.mark_uncacheable(error.to_string()),
        }
    }
}

impl LibraryLoad {
    /// If the program still loads the same files, takes the index's present stamp. Returns whether
    /// the loader had to be asked.
    pub(super) fn renew(&mut self, cache: &Cache) -> Result<bool, Cause> {
        let index = Stamp::at(Path::new(INDEX)).ok();
        if index == self.index {
            return Ok(false);
        }
        let mut command = Command::new(&self.program.0, &self.directory.0);
        command.inherits_variables = false;
        for (name, value) in VARIABLES.iter().zip(self.variables.clone()) {
            command
                .variables
                .extend(value.map(|value| (name.into(), value)));
        }
        match cache.loaded_by(&command) {
            Ok(present) if digest_of_files(&present) == self.files => {
                self.index = index;
                Ok(true)
            }
            _ => Err(Cause::FileChanged { path: INDEX.into() }),
        }
    }
}

impl Cache {
    /// As [`Self::loaded_by`], for a file that may be data, or a program that must not run.
    pub fn loaded_by_any_file(&self, command: &Command) -> Option<Observations> {
        let can_ask = loader::can_ask_about(&command.program).unwrap_or(false);
        // A program that cannot start here is only data.
        can_ask.then(|| self.loaded_by(command).ok())?
    }

    /// Observes the program of `command`, its shared libraries, and the absent paths where the
    /// loader looked first. The loader is asked again only when one of those changes.
    pub fn loaded_by(&self, command: &Command) -> io::Result<Observations> {
        let index = Stamp::at(Path::new(INDEX)).ok();
        let variables = VARIABLES.map(|name| command.variable(name));
        // Only the variables can make the answer depend on the working folder.
        let directory = match variables.iter().flatten().next() {
            Some(_) => &command.directory,
            None => Path::new("/"),
        };
        let key = Key::new("loaded files")
            .setting("program", &command.program)
            .setting("working folder", directory)
            .setting("variables and index", format!("{variables:?} {index:?}"));
        let current = |mut known: Observations| {
            let states = touched(&known.paths, self)?;
            restamp(&mut known.paths, states);
            Some(known)
        };
        if let Some(known) = self.find(&key, Reach::Local, current) {
            return Ok(known);
        }
        let mut observations = observe_libraries(self, command)?;
        observations.loads.push(LibraryLoad {
            program: Bytes(command.program.clone().into()),
            directory: Bytes(directory.into()),
            variables,
            index,
            files: digest_of_files(&observations),
        });
        self.set(&key, &observations);
        Ok(observations)
    }
}

fn observe_libraries(cache: &Cache, command: &Command) -> io::Result<Observations> {
    let mut observer = Observer::start(cache);
    let libraries = loader::libraries_of(command)?;
    observer.read(&command.program);
    libraries.loaded.iter().for_each(|path| observer.read(path));
    for path in libraries.tried {
        // Observing the first missing folder covers everything below it.
        let folder = path.ancestors().skip(1).find(|folder| folder.is_dir());
        let folder = folder.unwrap_or(Path::new("/"));
        if observer.probe(folder, path.strip_prefix(folder).unwrap_or(&path)) {
            observer.read(&path);
        }
    }
    observer.finish().map_err(io::Error::other)
}

fn digest_of_files(observations: &Observations) -> Digest {
    let mut hasher = Hasher::default();
    for file in observations.files() {
        hasher.add(file.as_os_str().as_encoded_bytes());
    }
    hasher.finish()
}
