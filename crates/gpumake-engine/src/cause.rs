//! Why a job could not reuse the last result for the same output.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Key;
use crate::json_path::exact;
use crate::key::Fact;

/// One difference between a job and the last one that made the same output.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "the fields are what their variants describe")]
pub enum Cause {
    /// The cache knows of no earlier build of this output.
    FirstBuild,
    /// A file has other contents.
    FileChanged {
        #[serde(with = "exact")]
        path: PathBuf,
    },
    /// A file now exists where one was looked for in vain.
    FileAppeared {
        #[serde(with = "exact")]
        path: PathBuf,
    },
    /// A file is gone.
    FileRemoved {
        #[serde(with = "exact")]
        path: PathBuf,
    },
    /// The arguments differ. With nothing added or removed, their order does.
    Arguments {
        added: Vec<String>,
        removed: Vec<String>,
    },
    /// A variable was set, unset or changed.
    Variable { name: String },
    /// Something else differs, such as the folder or the GPU.
    Setting { name: String },
    /// The last result was never stored, for this reason.
    NotStored { reason: String },
    /// Nothing differs, but the stored result is gone or damaged.
    Evicted,
}

impl Cause {
    /// The file that it is about, if it is about one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::FileChanged { path }
            | Self::FileAppeared { path }
            | Self::FileRemoved { path } => Some(path),
            _ => None,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FirstBuild => write!(formatter, "first build of this output"),
            Self::FileChanged { path } => write!(formatter, "{} changed", path.display()),
            Self::FileAppeared { path } => write!(formatter, "{} appeared", path.display()),
            Self::FileRemoved { path } => write!(formatter, "{} was removed", path.display()),
            Self::Arguments { added, removed } => match (added.join(" "), removed.join(" ")) {
                (new, old) if new.is_empty() && old.is_empty() => {
                    write!(formatter, "the flags changed order")
                }
                (new, old) if old.is_empty() => write!(formatter, "flags added: {new}"),
                (new, old) if new.is_empty() => write!(formatter, "flags removed: {old}"),
                (new, old) => write!(formatter, "flags changed: {old} became {new}"),
            },
            Self::Variable { name } => write!(formatter, "the variable {name} changed"),
            Self::Setting { name } => write!(formatter, "the {name} changed"),
            Self::NotStored { reason } => {
                write!(formatter, "the last result was not kept: {reason}")
            }
            Self::Evicted => write!(formatter, "the last result is no longer in the cache"),
        }
    }
}

/// The ways in which `new` differs from `old`.
pub(crate) fn between(old: &Key, new: &Key) -> Vec<Cause> {
    let (old_only, new_only) = (subtract(old, new), subtract(new, old));
    let mut causes: Vec<_> = (old_only.iter().chain(&new_only))
        .filter_map(|fact| match fact {
            Fact::Argument(_) => None,
            Fact::Variable(name, _) => Some(Cause::Variable { name: name.clone() }),
            Fact::File(path, _) => Some(Cause::FileChanged { path: path.into() }),
            Fact::Setting(name, _) => Some(Cause::Setting { name: name.clone() }),
        })
        .collect();
    if arguments(&old.facts) != arguments(&new.facts) {
        let shown = |facts| {
            let arguments = arguments(facts).into_iter();
            arguments.map(|it| it.display().to_string()).collect()
        };
        causes.push(Cause::Arguments {
            added: shown(new_only),
            removed: shown(old_only),
        });
    }
    causes.sort();
    causes.dedup();
    causes
}

/// The facts of `key` that `other` lacks, repeats counted.
fn subtract<'a>(key: &'a Key, other: &Key) -> Vec<&'a Fact> {
    let mut unmatched = HashMap::<&Fact, isize>::new();
    for fact in &other.facts {
        *unmatched.entry(fact).or_default() += 1;
    }
    let is_lacking = |fact: &&'a Fact| {
        unmatched.get_mut(*fact).is_none_or(|count| {
            *count -= 1;
            *count < 0
        })
    };
    key.facts.iter().filter(is_lacking).collect()
}

fn arguments<'a>(facts: impl IntoIterator<Item = &'a Fact>) -> Vec<&'a OsString> {
    let argument = |fact: &'a Fact| match fact {
        Fact::Argument(argument) => Some(argument),
        _ => None,
    };
    facts.into_iter().filter_map(argument).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Digest;

    fn explain(old: Key, new: Key) -> Vec<String> {
        between(&old, &new).iter().map(Cause::to_string).collect()
    }

    #[test]
    fn names_each_difference_once() {
        let key = |flag, text: &str| {
            Key::new("test")
                .arguments(["-c", flag])
                .file("k.cu", Digest::of(text))
        };
        assert_eq!(
            explain(
                key("-O2", "old").variable("CPATH", Some("a".into())),
                key("-O3", "new")
            ),
            [
                "k.cu changed",
                "flags changed: -O2 became -O3",
                "the variable CPATH changed"
            ]
        );
        assert!(explain(key("-O2", "same"), key("-O2", "same")).is_empty());
    }

    #[test]
    fn sees_a_change_of_order() {
        let key = |args: [&str; 2]| Key::new("test").arguments(args);
        assert_eq!(
            explain(key(["-Ia", "-Ib"]), key(["-Ib", "-Ia"])),
            ["the flags changed order"]
        );
    }
}
