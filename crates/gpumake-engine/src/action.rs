//! One run of one program, with all that it reads and writes.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::portable::Portable;
use crate::sys::paths;
use crate::{Command, Digest, Key, search};

/// What a run takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// Wall time.
    pub duration: Duration,
    /// Peak memory in bytes.
    pub memory: u64,
}

/// A kind of action, as users see it in statistics and reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    /// Its name.
    pub name: &'static str,
    /// What is assumed of a run with no record. The memory errs on the high side.
    pub guess: Cost,
    /// Whether it only serves to skip other work, so that its time counts against the time saved.
    pub is_attempt: bool,
}

impl Stage {
    /// A stage with a guess at its cost.
    pub const fn new(name: &'static str, milliseconds: u64, mebibytes: u64) -> Self {
        let guess = Cost {
            duration: Duration::from_millis(milliseconds),
            memory: mebibytes << 20,
        };
        Self {
            name,
            guess,
            is_attempt: false,
        }
    }

    /// The same stage as an attempt to skip other work.
    pub const fn as_attempt(mut self) -> Self {
        self.is_attempt = true;
        self
    }
}

/// How a program is told to use several threads. Its result must not depend on their number.
#[derive(Clone, Copy, Debug)]
pub struct Threads {
    /// The option that takes the number, as its next argument or after its own `=`. The action's
    /// command has it, with `most`.
    pub option: &'static str,
    /// What it gets even where the budget has one core for it.
    pub fewest: usize,
    /// What it gets where that many cores are idle.
    pub most: usize,
}

/// A command to run within the budget, and what its result depends on.
#[derive(Clone, Debug)]
pub struct Action {
    /// Its kind.
    pub stage: Stage,
    /// What tells it from the job's other actions of that kind, such as an architecture.
    pub variant: String,
    /// What runs.
    pub command: Command,
    /// What decides the result besides the arguments and inputs: tools and variables.
    pub context: Key,
    /// The files that it reads, by absolute path.
    pub inputs: Vec<PathBuf>,
    /// The files that it writes, by absolute path.
    pub outputs: Vec<PathBuf>,
    /// A temporary folder, whose name is no part of the key.
    pub scratch: Option<PathBuf>,
    /// Text outputs that mention files in `scratch`; the folder is cut from those names.
    pub scrubbed: Vec<PathBuf>,
    /// Tells whether an output was written to its end, for a program that can succeed on a full disk.
    pub is_whole: Option<fn(&Path) -> io::Result<bool>>,
    /// Set if the action may run on another machine.
    pub portable: Option<Portable>,
    /// Set if it can use cores that would be idle.
    pub threads: Option<Threads>,
    /// Whether it is quick, and goes ahead of all work that is not urgent.
    pub is_urgent: bool,
    /// Whether its result is stored even if it has messages, which may depend on more than its key.
    pub stores_messages: bool,
}

impl Action {
    /// An action that declares nothing yet.
    pub fn new(stage: Stage, command: Command) -> Self {
        Self {
            stage,
            variant: String::new(),
            command,
            context: Key::new(stage.name),
            inputs: Vec::new(),
            outputs: Vec::new(),
            scratch: None,
            scrubbed: Vec::new(),
            is_whole: None,
            portable: None,
            threads: None,
            is_urgent: false,
            stores_messages: true,
        }
    }

    /// The same action with another command.
    pub fn with_command(&self, command: Command) -> Self {
        Self {
            command,
            ..self.clone()
        }
    }

    /// The same action as one of another stage.
    pub fn as_stage(&self, stage: Stage) -> Self {
        Self {
            stage,
            ..self.clone()
        }
    }

    /// The context, the arguments and the inputs' present contents. A file in the scratch folder
    /// counts by its position among the inputs or outputs, whatever it is called.
    pub fn key(&self) -> io::Result<Key> {
        let args = self.command.args.iter().map(|arg| self.anonymous(arg));
        let mut key = self.context.clone().arguments(args);
        for input in &self.inputs {
            key = key.file(self.anonymous(input.as_os_str()), Digest::of_file(input)?);
        }
        let outputs = self.outputs.iter().map(|path| path.as_os_str());
        Ok(outputs.fold(key, |key, path| key.setting("output", self.anonymous(path))))
    }

    fn anonymous(&self, arg: &OsStr) -> OsString {
        let temporary = |path: &Path| self.scratch.as_ref().is_some_and(|at| path.starts_with(at));
        let mut declared = self.inputs.iter().chain(&self.outputs).enumerate();
        let named = declared.find_map(|(place, path)| {
            let before = arg
                .as_encoded_bytes()
                .strip_suffix(path.as_os_str().as_encoded_bytes())?;
            let name = || [before, format!("<file {place}>").as_bytes()].concat();
            temporary(path).then(|| paths::from_vec(name()).into())
        });
        named.unwrap_or_else(|| self.relative(arg))
    }

    /// `text` with the scratch folder cut from any path in it.
    pub fn relative(&self, text: &OsStr) -> OsString {
        match &self.scratch {
            Some(scratch) => paths::from_vec(without(scratch, text.as_encoded_bytes())).into(),
            None => text.to_owned(),
        }
    }

    /// Its command, for a run that has this many cores.
    pub(crate) fn command_for(&self, cores: usize) -> Command {
        let mut command = self.command.clone();
        let Some(Threads { option, fewest, .. }) = self.threads else {
            return command;
        };
        let (count, args) = (cores.max(fewest), command.args.iter_mut());
        let mut rest =
            args.skip_while(|arg| !arg.as_encoded_bytes().starts_with(option.as_bytes()));
        let (place, text) = match option.ends_with('=') {
            true => (rest.next(), format!("{option}{count}")),
            false => (rest.nth(1), count.to_string()),
        };
        if let Some(place) = place {
            *place = text.into();
        }
        command
    }

    /// Fails if the program left only a part of an output.
    pub(crate) fn check_outputs(&self) -> io::Result<()> {
        let Some(is_whole) = self.is_whole else {
            return Ok(());
        };
        for output in self.outputs.iter().filter(|output| output.exists()) {
            if !is_whole(output)? {
                return Err(io::Error::other(format!(
                    "{} wrote only a part of `{}`\n\
                     hint: that disk may be full; free some space, or set TMPDIR to another",
                    self.stage.name,
                    output.display()
                )));
            }
        }
        Ok(())
    }

    /// Cuts the scratch folder from the outputs that mention it.
    pub(crate) fn scrub(&self) -> io::Result<()> {
        let Some(scratch) = &self.scratch else {
            return Ok(());
        };
        for path in &self.scrubbed {
            fs_err::write(path, without(scratch, &fs_err::read(path)?))?;
        }
        Ok(())
    }
}

/// `text` with `folder` cut from the paths below it.
fn without(folder: &Path, text: &[u8]) -> Vec<u8> {
    search::replace_bytes(text, folder.join("").as_os_str().as_encoded_bytes(), b"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg_attr(windows, ignore = "every name is Unicode there")]
    fn a_scratch_folder_that_is_not_utf_8_is_in_neither_the_key_nor_the_output() {
        let root = tempfile::tempdir().unwrap();
        let keys = [&b"plain"[..], b"caf\xe9"].map(|name| {
            let scratch = root.path().join(paths::from_bytes(name));
            let (output, other) = (scratch.join("out"), scratch.join("other"));
            fs_err::create_dir(&scratch).unwrap();
            fs_err::write(&output, other.as_os_str().as_encoded_bytes()).unwrap();
            let command = Command::new("tool", "/").args([&output, &other]);
            let action = Action {
                outputs: vec![output.clone()],
                scrubbed: vec![output.clone()],
                scratch: Some(scratch),
                ..Action::new(Stage::new("test", 0, 0), command)
            };
            action.scrub().unwrap();
            assert_eq!(fs_err::read(output).unwrap(), b"other");
            action.key().unwrap()
        });
        assert_eq!(keys[0], keys[1]);
    }
}
