//! `gpumake.lock`: for each fetched dependency, what the manifest asked for and what that gave.
//!
//! ```toml
//! version = 1
//!
//! [dependency.fmt]
//! git = "https://example.org/fmt"
//! tag = "11.0.2"
//! commit = "0c9fce2ffefecfdce794e1859584e25877b7b592"
//! ```
//!
//! An entry holds only while the manifest asks for the same, so editing a tag pins the new one.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::write_atomically;
use serde::{Deserialize, Serialize};

use crate::{Error, Pin, Reference, Source};

const VERSION: u32 = 1;
const HEADING: &str = "# Written by gpumake. Commit it; `gpumake fetch --update` renews it.\n";

/// The pins of one project.
#[derive(Debug)]
pub struct LockFile {
    path: PathBuf,
    entries: BTreeMap<String, Entry>,
    /// The entries that are on disk.
    saved: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    #[serde(default)]
    dependency: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    git: Option<String>,
    tag: Option<String>,
    branch: Option<String>,
    rev: Option<String>,
    commit: Option<Pin>,
    url: Option<String>,
    sha256: Option<Pin>,
}

impl Entry {
    fn new(source: &Source, pin: &Pin) -> Self {
        let mut entry = Self::default();
        match source {
            Source::Archive(address, digest) => {
                (entry.url, entry.sha256) = (Some(address.to_string()), Some(digest.clone()));
            }
            Source::Git(address, reference) => {
                (entry.git, entry.commit) = (Some(address.to_string()), Some(pin.clone()));
                match reference.clone() {
                    Reference::Head => {}
                    Reference::Tag(name) => entry.tag = Some(name),
                    Reference::Branch(name) => entry.branch = Some(name),
                    Reference::Rev(name) => entry.rev = Some(name),
                }
            }
        }
        entry
    }
}

impl LockFile {
    /// Its name, beside the manifest.
    pub const NAME: &str = "gpumake.lock";

    /// Reads the lock file of the project in `root`, which may have none.
    pub fn of_project(root: &Path) -> Result<Self, Error> {
        let path = root.join(Self::NAME);
        let entries = match fs_err::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => BTreeMap::new(),
            text => parse(&text?, &path)?,
        };
        let saved = entries.clone();
        Ok(Self {
            path,
            entries,
            saved,
        })
    }

    /// The pin of the dependency `name`, if it was made for this `source`.
    pub fn pin(&self, name: &str, source: &Source) -> Option<Pin> {
        let locked = self.entries.get(name).and_then(|entry| {
            let commit = entry.commit.clone()?;
            let is_hash = |rev: &&String| rev.bytes().all(|it| it.is_ascii_hexdigit());
            let start = entry
                .rev
                .as_ref()
                .filter(is_hash)
                .map_or(String::new(), |rev| rev.to_lowercase());
            (*entry == Entry::new(source, &commit) && commit.as_str().starts_with(&start))
                .then_some(commit)
        });
        source.own_pin().or(locked)
    }

    /// Pins a dependency.
    pub fn set(&mut self, name: &str, source: &Source, pin: &Pin) {
        self.entries
            .insert(name.to_owned(), Entry::new(source, pin));
    }

    /// Keeps the pins of only the dependencies that `keep` chooses by name.
    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.entries.retain(|name, _| keep(name));
    }

    /// Writes the file, if a pin has changed, and says whether it did.
    pub fn save(&mut self) -> io::Result<bool> {
        let has_changed = self.entries != self.saved;
        if has_changed {
            let contents = Contents {
                version: VERSION,
                dependency: self.entries.clone(),
            };
            let text = toml::to_string(&contents).map_err(io::Error::other)?;
            write_atomically(&self.path, HEADING.to_owned() + &text)?;
            self.saved = contents.dependency;
        }
        Ok(has_changed)
    }
}

fn parse(text: &str, path: &Path) -> Result<BTreeMap<String, Entry>, Error> {
    let unreadable = |error: toml::de::Error| Error::BadLockFile {
        path: path.to_owned(),
        reason: error.message().to_owned(),
    };
    let Versioned { version } = toml::from_str(text).map_err(unreadable)?;
    if version > VERSION {
        let path = path.to_owned();
        return Err(Error::NewerLockFile { path, version });
    }
    let contents: Contents = toml::from_str(text).map_err(unreadable)?;
    Ok(contents.dependency)
}
