//! Reads and edits the arguments of a stage, where an option's value is the next argument.

use std::ffi::OsStr;
use std::path::PathBuf;

use gpumake_engine::Command;

pub(crate) trait CommandLine: Sized {
    fn text_args(&self) -> impl Iterator<Item = &str>;

    /// The same with `value` for `option`, which is added if it is missing.
    fn with(self, option: &str, value: impl AsRef<OsStr>) -> Self;

    /// The same without these options and their values.
    fn without_options<'a>(self, options: impl IntoIterator<Item = &'a str>) -> Self;

    /// The same without an option that has no value.
    fn without_switch(self, switch: &str) -> Self;

    /// The same without the arguments that start with one of `starts`.
    fn without_starting(self, starts: &[&str]) -> Self;

    /// The same with each argument `old` changed to `new`.
    fn replacing(self, old: impl AsRef<OsStr>, new: impl AsRef<OsStr>) -> Self;

    fn has(&self, option: &str) -> bool {
        self.has_any(&[option])
    }

    fn has_any(&self, options: &[&str]) -> bool {
        self.text_args().any(|arg| options.contains(&arg))
    }

    /// The value of `option`, after a space or an `=`.
    fn value(&self, option: &str) -> Option<&str> {
        let mut args = self.text_args();
        loop {
            match args.next()?.strip_prefix(option) {
                Some("") => return args.next(),
                Some(rest) if rest.starts_with('=') => return Some(&rest[1..]),
                _ => {}
            }
        }
    }

    fn path(&self, option: &str) -> Option<PathBuf> {
        self.value(option).map(PathBuf::from)
    }
}

impl CommandLine for Command {
    fn text_args(&self) -> impl Iterator<Item = &str> {
        self.args.iter().filter_map(|arg| arg.to_str())
    }

    fn with(mut self, option: &str, value: impl AsRef<OsStr>) -> Self {
        match self.args.iter_mut().skip_while(|arg| *arg != option).nth(1) {
            Some(old) => *old = value.as_ref().to_owned(),
            None => self.args.extend([option.into(), value.as_ref().to_owned()]),
        }
        self
    }

    fn without_options<'a>(mut self, options: impl IntoIterator<Item = &'a str>) -> Self {
        for option in options {
            while let Some(start) = self.args.iter().position(|arg| arg == option) {
                self.args.drain(start..self.args.len().min(start + 2));
            }
        }
        self
    }

    fn without_switch(mut self, switch: &str) -> Self {
        self.args.retain(|arg| arg != switch);
        self
    }

    fn without_starting(mut self, starts: &[&str]) -> Self {
        for start in starts {
            (self.args).retain(|arg| !arg.as_encoded_bytes().starts_with(start.as_bytes()));
        }
        self
    }

    fn replacing(mut self, old: impl AsRef<OsStr>, new: impl AsRef<OsStr>) -> Self {
        for arg in self.args.iter_mut().filter(|arg| *arg == old.as_ref()) {
            *arg = new.as_ref().to_owned();
        }
        self
    }
}
