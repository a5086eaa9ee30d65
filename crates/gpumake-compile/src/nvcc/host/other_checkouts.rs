//! Lets another checkout reuse the assembly of a file's host code.
//!
//! The host stage's own key holds the working folder and every `-I`. But its text is preprocessed
//! already, and includes only a few headers of the toolkit and the system. So its assembly is also
//! stored without those folders, and is valid wherever the search for these headers goes the same way.

use std::path::{Path, PathBuf};

use gpumake_engine::{
    Command, Description, Digest, Hasher, Key, Observations, Observer, Output, Product, Reach,
    Result, SingleKey, State, Validator,
};
use serde::{Deserialize, Serialize};

use crate::cc::{Arguments, PREFIX_MAPS};
use crate::formats::{depfile, stored_paths};
use crate::identity;
use crate::plan::Context;

/// The options by which a device link names its own temporary files to the host compiler.
pub(super) const LINK_DEFINES: [&str; 2] = ["-DFATBINFILE=", "-DREGISTERLINKBINARYFILE="];

const FOLDER_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

/// The headers that a compile read, and a hash of how it found them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Evidence {
    #[serde(with = "stored_paths")]
    headers: Vec<PathBuf>,
    search: Digest,
}

/// Validates the assembly of any checkout for one host compile.
pub(super) struct OtherCheckouts<'a> {
    context: &'a Context<'a>,
    command: &'a Command,
    key: SingleKey,
    /// Each option that names a folder, and its value.
    folder_options: Vec<(&'static str, &'a str)>,
    /// Where a compile lists its headers.
    depfile: &'a Path,
}

impl Validator for OtherCheckouts<'_> {
    type Evidence = Evidence;

    fn next_key(&mut self) -> Result<Option<(Key, Reach)>> {
        Ok(self.key.next_look_up())
    }

    fn validate(&mut self, evidence: &mut Evidence) -> Option<Product> {
        let mut observer = Observer::start(self.context.cache());
        (self.context.search_path).observe(&mut observer, &[self.command], &evidence.headers);
        let observations = observer.finish().ok()?;
        (self.hash_search(&observations) == evidence.search)
            .then(|| Product::new(Output::default(), Ok(observations)))
    }

    fn describe(&mut self, product: &Product) -> Result<Option<Description<Evidence>>> {
        let observations = product
            .observations
            .as_ref()
            .ok()
            .filter(|_| product.output == Output::default());
        let headers = depfile::headers(self.depfile, &self.command.directory, self.context.scratch);
        Ok(headers
            .zip(observations)
            .map(|(headers, observations)| Description {
                key: self.key.key(),
                evidence: Evidence {
                    headers,
                    search: self.hash_search(observations),
                },
                blobs: Vec::new(),
            }))
    }
}

impl<'a> OtherCheckouts<'a> {
    /// `code` stands for all of the text. `None` for a device link, or if a header is forced in.
    pub(super) fn new(
        context: &'a Context<'a>,
        command: &'a Command,
        arguments: &'a Arguments,
        code: Key,
        depfile: &'a Path,
    ) -> Option<Self> {
        let (mut folder_options, mut others) = (Vec::new(), Vec::new());
        let mut args = arguments.kept();
        while let Some(arg) = args.next() {
            let mut options = FOLDER_OPTIONS.into_iter().chain(PREFIX_MAPS);
            match options.find_map(|option| Some((option, arg.strip_prefix(option)?))) {
                Some((option, "")) => folder_options.push((option, args.next()?.as_str())),
                Some(joined) => folder_options.push(joined),
                None if arg.starts_with("-include") => return None,
                None if LINK_DEFINES.iter().any(|start| arg.starts_with(start)) => return None,
                None if Path::new(arg) == arguments.source => {}
                None => others.push(arg),
            }
        }
        let key = identity::host_program_facts(code, &command.program, command, context.cache());
        Some(Self {
            context,
            command,
            key: SingleKey::new(key.setting("checkout", "any").arguments(others)),
            folder_options,
            depfile,
        })
    }

    /// A hash of every file that was found, of the copies that `#pragma once` takes for one, and of
    /// the folders and options that lead to a file. A folder in which nothing was found makes no
    /// difference, wherever it is.
    fn hash_search(&self, observations: &Observations) -> Digest {
        let (mut hasher, mut found) = (Hasher::default(), Vec::new());
        for seen in observations.iter() {
            match seen.state {
                State::Absent | State::Folder | State::Resolved(_) => continue,
                State::Present | State::Stamped(_) => hasher.add([]),
                State::Read(digest, _) => hasher.add(digest.as_bytes()),
            }
            let path = seen.path();
            hasher.add(path.as_os_str().as_encoded_bytes());
            found.push(path);
        }
        for copy in observations.taken_for_one().into_iter().flatten() {
            hasher.add(copy.as_os_str().as_encoded_bytes());
        }
        let leads = |folder: &Path| found.iter().any(|path| path.starts_with(folder));
        for folder in self
            .context
            .search_path
            .installation
            .include_folders
            .iter()
            .filter(|folder| leads(folder))
        {
            hasher.add(folder.as_os_str().as_encoded_bytes());
        }
        for (option, value) in &self.folder_options {
            let matters = if PREFIX_MAPS.contains(option) {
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
