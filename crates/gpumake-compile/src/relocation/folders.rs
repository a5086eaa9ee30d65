//! The folders that a call names, and where a path is once they have moved.

use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Key, Observations};
use serde::{Deserialize, Serialize};

use crate::cc::PREFIX_MAPS;
use crate::formats::{depfile, stored_paths};
use crate::identity;

/// The working folder, and then each absolute folder of the arguments.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Folders {
    #[serde(with = "stored_paths")]
    pub(super) all: Vec<PathBuf>,
    /// The relative folders of the search path, which move with the working folder.
    #[serde(with = "stored_paths")]
    pub(super) relative: Vec<PathBuf>,
    /// The positions of the folders that a prefix map takes out of paths.
    pub(super) mapped: Vec<usize>,
}

impl Folders {
    pub(crate) fn of(command: &Command) -> Self {
        let spelled = identity::spelled_folder(command).map(PathBuf::from);
        Self {
            all: [command.directory.clone()]
                .into_iter()
                .chain(spelled)
                .collect(),
            relative: Vec::new(),
            mapped: Vec::new(),
        }
    }

    /// Adds a folder, and gives what stands for it in a key. One that has links in it stands for
    /// itself, since compilers may resolve those.
    pub(crate) fn folder(&mut self, typed: &str) -> String {
        let path = Path::new(typed);
        if path.is_relative() {
            self.relative.push(self.all[0].join(path));
            return typed.to_owned();
        }
        self.all.push(path.to_owned());
        let is_real = path
            .canonicalize()
            .map_or(true, |real| real.as_os_str() == typed);
        match is_real && depfile::needs_no_escapes(typed) {
            true => "<folder>".to_owned(),
            false => typed.to_owned(),
        }
    }

    /// The same for the folder of a file.
    pub(crate) fn file(&mut self, typed: &str) -> String {
        match typed.rsplit_once('/') {
            Some((folder, name)) if folder.starts_with('/') => {
                format!("{}/{name}", self.folder(folder))
            }
            _ => typed.to_owned(),
        }
    }

    /// The same for `OLD=NEW`, the value of a prefix map.
    pub(crate) fn map(&mut self, value: &str) -> String {
        match value.split_once('=') {
            Some((old, new)) if old.starts_with('/') => {
                self.mapped.push(self.all.len());
                let own = self.folder(old);
                format!("{own}={new}")
            }
            _ => value.to_owned(),
        }
    }

    /// The same for an option that may hand a prefix map to the host compiler.
    pub(crate) fn within_option(&mut self, option: &str) -> String {
        let map = PREFIX_MAPS
            .iter()
            .find_map(|it| Some(option.find(it)? + it.len()));
        let (start, value) = option.split_at(map.unwrap_or(option.len()));
        format!("{start}{}", self.map(value))
    }

    /// What each prefix map leaves of `path`, if it applies.
    pub(super) fn remains<'a>(&self, path: &'a Path) -> impl Iterator<Item = Option<&'a [u8]>> {
        let prefixes = self
            .mapped
            .iter()
            .map(|at| self.all[*at].as_os_str().as_encoded_bytes());
        prefixes.map(|prefix| path.as_os_str().as_encoded_bytes().strip_prefix(prefix))
    }

    /// Adds which folders are the same. A compiler searches a folder only once.
    pub(super) fn facts(&self, key: Key) -> Key {
        let first = |folder| self.all.iter().position(|other| other == folder);
        let firsts = Vec::from_iter(self.all.iter().map(first));
        key.setting("folders", format!("{firsts:?}"))
    }
}

/// The way from one call's folders to another's.
pub(super) struct Move<'a> {
    /// Each old folder with its new one, the deepest first.
    pairs: Vec<(&'a Path, &'a Path)>,
    /// The old folders below which a path may have been reached from a folder above.
    entered: Vec<&'a Path>,
}

impl<'a> Move<'a> {
    /// The `fixed` folders are searched whatever the arguments are.
    pub(super) fn new(
        (old, new): (&'a Folders, &'a Folders),
        fixed: &'a [PathBuf],
        observed: &Observations,
    ) -> Self {
        let named = old.all.iter().zip(&new.all);
        let pairs = named
            .chain(fixed.iter().zip(fixed))
            .map(|(old, new)| (&**old, &**new));
        let mut pairs = Vec::from_iter(pairs.chain([(Path::new("/"), Path::new("/"))]));
        pairs.sort_by_key(|(old, _)| std::cmp::Reverse(old.components().count()));
        // A variable such as `CPATH` may have named a folder by a relative path.
        let may_be_relative =
            |it: &Path| it.starts_with(&old.all[0]) && fixed.iter().any(|fixed| fixed == it);
        let is_entered = |it: &&Path| observed.enters(it) || may_be_relative(it);
        let entered = pairs
            .iter()
            .map(|(old, _)| *old)
            .filter(is_entered)
            .collect();
        Self { pairs, entered }
    }

    /// Where a search for headers that came to `path` comes now. It is several places if the search
    /// may have started in any of several folders.
    pub(super) fn of_header(&self, path: &Path) -> Vec<PathBuf> {
        let (mut images, mut last) = (Vec::new(), None);
        for (old, image) in self.all_images(path) {
            if last.is_some_and(|last| last != old && !self.entered.contains(&last)) {
                break;
            }
            images.extend((!images.contains(&image)).then_some(image));
            last = Some(old);
        }
        images
    }

    /// Each old folder that `path` is in, with the path that it has in the new one.
    pub(super) fn all_images(&self, path: &Path) -> impl Iterator<Item = (&'a Path, PathBuf)> {
        self.pairs.iter().filter_map(move |(old, new)| {
            let text = path.as_os_str().as_encoded_bytes();
            // The rest keeps its spelling, which a depfile shows.
            let rest = text.strip_prefix(old.as_os_str().as_encoded_bytes())?;
            let image = [new.as_os_str().as_encoded_bytes(), rest].concat();
            path.starts_with(old)
                .then(|| (*old, gpumake_engine::sys::paths::from_vec(image)))
        })
    }
}
