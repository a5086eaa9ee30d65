//! Reads options files within limits, so that one which includes itself is refused at once.

use std::io::Read;
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, Key, Observer};

use super::response_file;
use crate::error::CompileError;
use crate::pass_through::{Reason, Stop};

const DEEPEST: usize = 16;
const MOST_FILES: usize = 1000;
const MOST_MEBIBYTES: u64 = 16;

/// The options files of one call.
#[derive(Debug)]
pub(crate) struct OptionsFiles {
    directory: PathBuf,
    open: Vec<PathBuf>,
    read: Vec<(PathBuf, Digest)>,
    bytes_left: u64,
}

impl OptionsFiles {
    pub(crate) fn new(directory: &Path) -> Self {
        Self {
            directory: directory.to_owned(),
            open: Vec::new(),
            read: Vec::new(),
            bytes_left: MOST_MEBIBYTES << 20,
        }
    }

    /// Hands the arguments of the file `name` to `take`, which may read further files.
    pub(crate) fn expand(
        &mut self,
        name: &str,
        take: impl FnOnce(&mut Self, Vec<String>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let words = |bytes| Some(split(&String::from_utf8(bytes).ok()?));
        self.expand_as(name, words, take)
    }

    /// As [`Self::expand`], for a file whose `words` are not found as gcc finds them.
    pub(crate) fn expand_as(
        &mut self,
        name: &str,
        words: impl FnOnce(Vec<u8>) -> Option<Vec<String>>,
        take: impl FnOnce(&mut Self, Vec<String>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let path = self.directory.join(name);
        let refuse = |problem: String| {
            let path = name.into();
            Err(CompileError::OptionsFile { path, problem }.into())
        };
        let real = path.canonicalize().ok().filter(|real| real.is_file());
        let real = real.ok_or_else(|| Reason::SpecialInput.of(name))?;
        if self.open.contains(&real) {
            return refuse("includes itself".to_owned());
        } else if self.open.len() == DEEPEST {
            return refuse(format!("is nested past the limit of {DEEPEST} levels"));
        } else if self.read.len() == MOST_FILES {
            return refuse(format!(
                "is past the limit of {MOST_FILES} such files in a call"
            ));
        }
        let mut bytes = Vec::new();
        let file = fs_err::File::open(&path)?;
        file.take(self.bytes_left + 1).read_to_end(&mut bytes)?;
        let Some(left) = self.bytes_left.checked_sub(bytes.len() as u64) else {
            return refuse(format!(
                "takes the options past the limit of {MOST_MEBIBYTES} MiB"
            ));
        };
        self.bytes_left = left;
        self.read.push((path, Digest::of(&bytes)));
        let args = words(bytes).ok_or_else(|| Reason::NotText.of(name))?;

        self.open.push(real);
        take(self, args)?;
        self.open.pop();
        Ok(())
    }

    /// Whether the arguments that are being taken come from a file.
    pub(crate) fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub(crate) fn facts(&self, key: Key) -> Key {
        (self.read.iter()).fold(key, |key, (path, digest)| key.file(path, *digest))
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.read.iter().map(|(path, _)| path.as_path())
    }

    pub(crate) fn observe(&self, observer: &mut Observer<'_>) {
        self.read.iter().for_each(|(path, _)| observer.read(path));
    }
}

/// Splits as gcc does: at white space, with either quote, and a backslash that escapes anywhere.
pub(crate) fn split(text: &str) -> Vec<String> {
    split_with(text, response_file::QUOTES)
}

/// As [`split`], with only these `quotes`. The end of the text closes one that is open.
pub(crate) fn split_with(text: &str, quotes: &[u8]) -> Vec<String> {
    let (args, _) = response_file::split(text.as_bytes(), quotes);
    Vec::from_iter(
        args.iter()
            .map(|arg| String::from_utf8_lossy(arg).into_owned()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes_keep_words_whole() {
        assert_eq!(
            split("-I\"a b\" '-DS=\"x\"'\r\n c\\ d \"\" #e"),
            ["-Ia b", "-DS=\"x\"", "c d", "", "#e"]
        );
    }
}
