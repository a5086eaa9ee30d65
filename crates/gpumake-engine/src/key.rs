//! Everything that decides a result, as labelled facts.
//!
//! The name that a result is stored under and the explanation of a miss both come from the same
//! list of facts, so they cannot drift apart.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Digest;

/// Part of every key's digest, so that a result made by a release with a fault is never reused by
/// the release that mends it. The number counts such mends between releases.
pub const KEY_VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+0");

/// The digest of a [`Key`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ActionKey(pub(crate) Digest);

impl fmt::Display for ActionKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Fact {
    Argument(OsString),
    Variable(String, OsString),
    File(OsString, Digest),
    Setting(String, OsString),
}

/// An ordered list of facts. Equal keys promise equal results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    kind: String,
    pub(crate) facts: Vec<Fact>,
}

impl Key {
    /// An empty key. `kind` names what is stored under it; a change to the stored type, or to what
    /// the facts mean, takes a new kind.
    pub fn new(kind: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            facts: Vec::new(),
        }
    }

    /// Adds a command's arguments.
    #[must_use]
    pub fn arguments(self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        args.into_iter()
            .fold(self, |key, arg| key.with(Fact::Argument(arg.into())))
    }

    /// Adds a variable, if it is set.
    #[must_use]
    pub fn variable(self, name: &str, value: Option<OsString>) -> Self {
        match value {
            Some(value) => self.with(Fact::Variable(name.to_owned(), value)),
            None => self,
        }
    }

    /// Adds a file's name and contents.
    #[must_use]
    pub fn file(self, name: impl AsRef<Path>, contents: Digest) -> Self {
        self.with(Fact::File(name.as_ref().into(), contents))
    }

    /// Adds anything else, under a name that a user would understand.
    #[must_use]
    pub fn setting(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.with(Fact::Setting(name.to_owned(), value.as_ref().to_owned()))
    }

    /// The name that this key's result is stored under.
    pub fn digest(&self) -> ActionKey {
        let encoded = postcard::to_stdvec(&(KEY_VERSION, self));
        ActionKey(Digest::of(
            encoded.expect("a key holds only strings and bytes"),
        ))
    }

    fn with(mut self, fact: Fact) -> Self {
        self.facts.push(fact);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boundaries_order_and_labels_all_count() {
        let key = || Key::new("test");
        let keys = [
            key(),
            Key::new("other"),
            key().arguments(["ab", "c"]),
            key().arguments(["a", "bc"]),
            key().arguments(["c", "ab"]),
            key().setting("ab", "c"),
            key().variable("ab", Some("c".into())),
            key().variable("ab", Some("".into())),
        ];
        let digests: std::collections::HashSet<_> = keys.iter().map(Key::digest).collect();
        assert_eq!(digests.len(), keys.len());
    }
}
