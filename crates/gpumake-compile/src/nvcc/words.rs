//! Looks into and edits the arguments of a stage, where an option's value is the next word.

use std::ffi::OsStr;
use std::path::PathBuf;

use gpumake_engine::Command;

pub(super) trait Words: Sized {
    fn words(&self) -> impl Iterator<Item = &str>;

    /// The same with `count` words gone at each `option`.
    fn without(self, option: &str, count: usize) -> Self;

    /// The same with `value` for `option`, which is added if it is missing.
    fn with(self, option: &str, value: impl AsRef<OsStr>) -> Self;

    /// The same without the words that start with `start`.
    fn without_starting(self, start: &str) -> Self;

    /// The same with each word `old` changed to `new`.
    fn replacing(self, old: impl AsRef<OsStr>, new: impl AsRef<OsStr>) -> Self;

    fn has(&self, option: &str) -> bool {
        self.words().any(|word| word == option)
    }

    /// The value of `option`, after a space or an `=`.
    fn value(&self, option: &str) -> Option<&str> {
        let mut words = self.words();
        loop {
            match words.next()?.strip_prefix(option) {
                Some("") => return words.next(),
                Some(rest) if rest.starts_with('=') => return Some(&rest[1..]),
                _ => {}
            }
        }
    }

    fn path(&self, option: &str) -> Option<PathBuf> {
        self.value(option).map(PathBuf::from)
    }
}

impl Words for Command {
    fn words(&self) -> impl Iterator<Item = &str> {
        self.args.iter().filter_map(|arg| arg.to_str())
    }

    fn without(mut self, option: &str, count: usize) -> Self {
        while let Some(start) = self.args.iter().position(|arg| arg == option) {
            self.args.drain(start..self.args.len().min(start + count));
        }
        self
    }

    fn with(mut self, option: &str, value: impl AsRef<OsStr>) -> Self {
        let place = self.args.iter().position(|arg| arg == option);
        match place.and_then(|place| self.args.get_mut(place + 1)) {
            Some(old) => *old = value.as_ref().to_owned(),
            None => self.args.extend([option.into(), value.as_ref().to_owned()]),
        }
        self
    }

    fn without_starting(mut self, start: &str) -> Self {
        self.args
            .retain(|arg| !arg.as_encoded_bytes().starts_with(start.as_bytes()));
        self
    }

    fn replacing(mut self, old: impl AsRef<OsStr>, new: impl AsRef<OsStr>) -> Self {
        for arg in self.args.iter_mut().filter(|arg| *arg == old.as_ref()) {
            *arg = new.as_ref().to_owned();
        }
        self
    }
}
