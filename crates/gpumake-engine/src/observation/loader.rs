//! Asks the dynamic loader which shared libraries a program uses, and where it looks for them.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::{Deserialize, Serialize};

use super::{Observations, Observer};
use crate::record::WORTH_RESTAMPING;
use crate::sys::paths::Bytes;
use crate::{Cache, Cause, Command, Digest, Hasher, Key, Reach, Stamp, search};

/// The index that `ldconfig` writes.
pub(super) const INDEX: &str = "/etc/ld.so.cache";

/// The variables that steer the loader.
const VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "LD_PRELOAD"];

/// The files that one program loaded.
///
/// The loader's index differs between machines and changes with each package that is installed,
/// so it is not observed as a file. When it has another stamp, the loader is asked again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Load {
    program: Bytes,
    directory: Bytes,
    variables: [Option<OsString>; VARIABLES.len()],
    pub(super) index: Option<Stamp>,
    /// The digest of the files' paths.
    files: Digest,
}

impl Load {
    /// Takes the index's present stamp, if the program still loads the same files.
    pub(super) fn renew(&mut self, cache: &Cache) -> Result<usize, Cause> {
        let index = Stamp::at(Path::new(INDEX)).ok();
        if index == self.index {
            return Ok(0);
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
                Ok(WORTH_RESTAMPING)
            }
            _ => Err(Cause::FileChanged { path: INDEX.into() }),
        }
    }
}

impl Cache {
    /// The program of `command`, its shared libraries, and the places where others would be taken
    /// first. The loader is asked once for as long as those stay the same.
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
        let current = |mut known: Observations| known.renew(self).map(|_| known);
        if let Some(known) = self.find(&key, Reach::Local, current) {
            return Ok(known);
        }
        let mut observations = ask(self, command)?;
        observations.loads.push(Load {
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

/// Has glibc's loader print the libraries and stop. A static program only prints its version.
fn ask(cache: &Cache, command: &Command) -> io::Result<Observations> {
    let mut observer = Observer::start(cache);
    let answer = (command.without_args().arg("--version").to_process())
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .env("LD_DEBUG", "libs")
        .env_remove("LD_DEBUG_OUTPUT")
        .stdin(Stdio::null())
        .output()?;
    let absolute = |path: &[u8]| command.directory.join(OsStr::from_bytes(path));
    observer.read(&command.program);
    for library in lines(&answer.stdout).filter_map(loaded_path) {
        // The kernel's own library has no file.
        if absolute(library).exists() {
            observer.read(&absolute(library));
        }
    }
    let tried = lines(&answer.stderr).filter_map(|line| after(line, " trying file="));
    for path in tried
        .map(absolute)
        .chain([PathBuf::from("/etc/ld.so.preload")])
    {
        // The first missing folder stands for all that is below it.
        let folder = path.ancestors().skip(1).find(|folder| folder.is_dir());
        let folder = folder.unwrap_or(Path::new("/"));
        if observer.probe(folder, path.strip_prefix(folder).unwrap_or(&path)) {
            observer.read(&path);
        }
    }
    observer.finish().map_err(io::Error::other)
}

/// The path in `\tlibm.so.6 => /lib/libm.so.6 (0x7f00)` or `\t/lib/ld.so (0x7f00)`.
fn loaded_path(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix(b"\t")?;
    let path = after(line, " => ").unwrap_or(line);
    Some(&path[..search::find_all(path, " (0x").last()?])
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| *byte == b'\n')
}

fn after<'a>(line: &'a [u8], part: &str) -> Option<&'a [u8]> {
    Some(&line[search::find(line, part)? + part.len()..])
}

fn digest_of_files(observations: &Observations) -> Digest {
    let mut hasher = Hasher::default();
    for file in observations.files() {
        hasher.add(file.as_os_str().as_bytes());
    }
    hasher.finish()
}
