//! A program to run, as plain data.

use std::ffi::{OsStr, OsString};
use std::fmt::{self, Write};
use std::path::PathBuf;
use std::process::ExitStatus;

use crate::sys::exit_status;
use crate::sys::paths::folded;

/// A program with its arguments, folder and variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// A path, or a name to find on `PATH`.
    pub program: PathBuf,
    /// The arguments, without the program's name.
    pub args: Vec<OsString>,
    /// The absolute folder that the program runs in.
    pub directory: PathBuf,
    /// Variables set on top of this process's own.
    pub variables: Vec<(OsString, OsString)>,
    /// Whether it also gets this process's variables.
    pub inherits_variables: bool,
    /// Its stack limit in bytes, if that differs from this process's own.
    pub stack_limit: Option<u64>,
}

impl Command {
    /// `program` with no arguments, to run in `directory`.
    pub fn new(program: impl Into<PathBuf>, directory: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            directory: directory.into(),
            variables: Vec::new(),
            inherits_variables: true,
            stack_limit: None,
        }
    }

    /// Appends one argument.
    #[must_use]
    pub fn arg(self, arg: impl Into<OsString>) -> Self {
        self.args([arg])
    }

    /// Appends arguments.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// The same program, folder and variables, with no arguments.
    #[must_use]
    pub fn without_args(&self) -> Self {
        Self {
            variables: self.variables.clone(),
            inherits_variables: self.inherits_variables,
            stack_limit: self.stack_limit,
            ..Self::new(&self.program, &self.directory)
        }
    }

    /// Sets a variable.
    #[must_use]
    pub fn with_variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// The value of a variable as the program will see it.
    pub fn variable(&self, name: impl AsRef<OsStr>) -> Option<OsString> {
        let name = name.as_ref();
        let own = self
            .variables
            .iter()
            .rfind(|(set, _)| folded(set) == folded(name));
        own.map(|(_, value)| value.clone())
            .or_else(|| std::env::var_os(name).filter(|_| self.inherits_variables))
    }

    /// The value of a variable as `parse` reads it, or an error that shows `expected`. An empty
    /// variable counts as unset.
    pub fn setting<T>(
        &self,
        name: &'static str,
        expected: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> crate::Result<Option<T>> {
        crate::config::parse_variable(name, self.variable(name), expected, parse)
    }

    /// The value of a variable that turns something on or off.
    pub fn switch(&self, name: &'static str) -> crate::Result<Option<bool>> {
        self.setting(name, "1 or 0", crate::config::switch)
    }

    /// The same command for the standard library to start.
    pub fn to_process(&self) -> std::process::Command {
        let mut process = std::process::Command::new(&self.program);
        if !self.inherits_variables {
            process.env_clear();
        }
        process
            .args(&self.args)
            .current_dir(&self.directory)
            .envs(self.variables.iter().cloned());
        process
    }
}

/// The program and its arguments, quoted for a shell.
impl fmt::Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = std::iter::once(self.program.as_os_str())
            .chain(self.args.iter().map(OsString::as_os_str))
            .map(quote);
        formatter.write_str(&words.collect::<Result<Vec<_>, _>>()?.join(" "))
    }
}

/// Quotes a word for a shell. A byte that is not UTF-8 is spelled with `printf`,
/// since dash has no `$'\351'`.
fn quote(word: &OsStr) -> Result<String, fmt::Error> {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let mut quoted = String::from(if word.is_empty() { "''" } else { "" });
    for chunk in word.as_encoded_bytes().utf8_chunks() {
        if !chunk.valid().is_empty() {
            quoted += &quoter.quote(chunk.valid()).map_err(|_| fmt::Error)?;
        }
        for byte in chunk.invalid() {
            write!(quoted, r#""$(printf '\{byte:o}')""#)?;
        }
    }
    Ok(quoted)
}

/// How a program ended, and what it printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// The exit status.
    pub status: ExitStatus,
    /// Standard output.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: Vec<u8>,
    /// Whether it failed for lack of memory even when it ran alone, which `stderr` then explains.
    pub is_out_of_memory: bool,
}

/// How a watched program ended.
#[derive(Debug)]
pub enum Ended {
    /// By itself.
    Exited(Output),
    /// Because its watcher said so. This has what it had printed by then.
    Stopped(Output),
}

impl Output {
    /// The status as a shell reports it.
    pub fn exit_code(&self) -> u8 {
        exit_status::to_code(self.status)
    }

    /// Exit status 1, and no message.
    pub fn failure() -> Self {
        Self {
            status: exit_status::from_code(1),
            ..Self::default()
        }
    }
}
