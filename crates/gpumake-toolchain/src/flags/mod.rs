//! Translates a host compiler's flags into arguments for nvcc.
//!
//! Macros, include folders and the language standard become nvcc's own options, so that its front
//! end sees them. Flags known to break a CUDA compile are dropped, each with its reason. The rest
//! reach the host compiler exactly as typed.

mod dropped;
mod error;
pub(crate) mod for_clang;
pub mod include_options;
pub mod nvcc_arguments;
pub mod nvcc_options;
pub(crate) mod quoting;
mod reader;
pub mod standard;
pub mod windows_line;

use serde::Serialize;

use crate::{Dialect, Environment};
pub use error::FlagError;
use reader::{Flag, Meaning};

/// The arguments for nvcc, and every flag that does not arrive as it was typed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Translation {
    /// The arguments, in the flags' order.
    pub args: Vec<String>,
    /// The flags that were left out.
    pub dropped: Vec<Dropped>,
    /// The flags that were replaced.
    pub rewritten: Vec<Rewritten>,
}

/// A flag that was left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Dropped {
    /// The flag and its value, as typed.
    pub flag: String,
    /// Why.
    pub reason: &'static str,
}

/// A flag that was replaced by the nearest one that works.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rewritten {
    /// The flag, as typed.
    pub flag: String,
    /// What the host compiler gets.
    pub to: String,
}

/// Translates `flags`, each of them one argument of a host compiler.
pub fn translate(flags: &[impl AsRef<str>], dialect: Dialect) -> Result<Translation, FlagError> {
    Translator::for_parts_of(flags, dialect)?.translate(flags)
}

/// Translates one command's flags, a part at a time.
pub(crate) struct Translator {
    dialect: Dialect,
    /// The options with a folder that nvcc cannot quote, which goes through `-Xcompiler`. All folders of
    /// the same option then do, because nvcc would otherwise change their search order.
    unquotable: Vec<&'static str>,
}

impl Translator {
    pub(crate) fn for_parts_of(
        all: &[impl AsRef<str>],
        dialect: Dialect,
    ) -> Result<Self, FlagError> {
        let all = reader::read(all, dialect)?;
        let unquotable = all.iter().filter_map(|flag| match flag.meaning {
            Meaning::Folder(option, path) if !quoting::nvcc_can_quote(path, dialect) => {
                Some(option)
            }
            _ => None,
        });
        let unquotable = unquotable.collect();
        Ok(Self {
            dialect,
            unquotable,
        })
    }

    pub(crate) fn translate(&self, flags: &[impl AsRef<str>]) -> Result<Translation, FlagError> {
        let flags = reader::read(flags, self.dialect)?;
        let is_standard = |flag: &Flag<'_>| matches!(flag.meaning, Meaning::Standard(_));
        let last_standard = flags.iter().rposition(is_standard);
        let mut translation = Translation::default();
        for (index, flag) in flags.iter().enumerate() {
            match flag.meaning {
                Meaning::Standard(_) if Some(index) != last_standard => {
                    translation.drop_flag(flag, "a later flag sets the standard");
                }
                Meaning::Folder(option, _) if self.unquotable.contains(&option) => {
                    (translation.args).push(quoting::host_option(&flag.args, self.dialect));
                }
                _ => translation.add(flag, self.dialect)?,
            }
        }
        Ok(translation)
    }
}

/// Splits a line such as the value of `CXXFLAGS` as the dialect's shell would.
pub fn split(line: &str, dialect: Dialect) -> Result<Vec<String>, FlagError> {
    let words = match dialect {
        Dialect::Gcc | Dialect::Clang => shlex::split(line),
        Dialect::Msvc => windows_line::split_balanced(line),
    };
    words.ok_or_else(|| FlagError::Unbalanced(line.to_owned()))
}

/// The flags in a variable such as `CXXFLAGS`.
pub fn in_variable(
    name: &str,
    environment: &Environment,
    dialect: Dialect,
) -> Result<Vec<String>, FlagError> {
    let line = environment.exact_text(name)?.unwrap_or_default();
    split(&line, dialect).map_err(|error| FlagError::InVariable(name.to_owned(), error.into()))
}

/// Joins arguments into a line that a POSIX shell, and CMake too, splits into them again.
pub fn join(args: &[String]) -> String {
    let words: Vec<_> = args
        .iter()
        .map(|arg| quoting::with_backslashes(arg))
        .collect();
    words.join(" ")
}

/// The argument that makes nvcc hand `flag` to its host compiler as it is.
pub(crate) fn for_host(flag: &str) -> String {
    quoting::host_option(&[flag], Dialect::OF_SHELL)
}

/// The argument that defines a macro, given as `NAME` or `NAME=VALUE`, in every pass.
pub(crate) fn define(definition: &str) -> String {
    format!("-D{}", quoting::macro_text(definition, Dialect::OF_SHELL))
}

impl Translation {
    /// A warning for each flag that was dropped or rewritten.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let dropped = (self.dropped.iter()).map(|Dropped { flag, reason }| {
            format!("`{flag}` is dropped for CUDA sources: {reason}")
        });
        let rewritten = (self.rewritten.iter())
            .map(|Rewritten { flag, to }| format!("`{flag}` becomes `{to}` for CUDA sources"));
        dropped.chain(rewritten)
    }

    fn add(&mut self, flag: &Flag<'_>, dialect: Dialect) -> Result<(), FlagError> {
        let arg = match flag.meaning {
            Meaning::Macro(option, text) => {
                // nvcc trims the text, which leaves the macro's meaning as it was.
                if text.trim_end() != text {
                    self.rewrite(flag, format!("{option}{}", text.trim_end()));
                }
                format!("{option}{}", quoting::macro_text(text.trim_end(), dialect))
            }
            Meaning::Header(path) if !quoting::nvcc_can_quote(path, dialect) => {
                return Err(FlagError::Unquotable(flag.typed()));
            }
            Meaning::Header(path) => quoting::path_option("-include=", path),
            Meaning::Folder(option, path) => quoting::path_option(option, path),
            Meaning::Standard(name) => {
                let standard =
                    standard::for_nvcc(name).ok_or_else(|| FlagError::BadStandard(flag.typed()))?;
                let arg = format!("-std={standard}");
                if arg != flag.typed() {
                    self.rewrite(flag, arg.clone());
                }
                arg
            }
            Meaning::Other => {
                self.add_other(flag, dialect);
                return Ok(());
            }
        };
        self.args.push(arg);
        Ok(())
    }

    fn add_other(&mut self, flag: &Flag<'_>, dialect: Dialect) {
        if let Some(reason) = dropped::reason(flag.args[0], dialect) {
            self.drop_flag(flag, reason);
        } else if dialect == Dialect::Gcc && flag.args[0].starts_with("-fopenmp=") {
            // gcc has one OpenMP library, and no flag to choose it.
            self.rewrite(flag, "-fopenmp".to_owned());
            self.args.push(for_host("-fopenmp"));
        } else {
            self.args.push(quoting::host_option(&flag.args, dialect));
        }
    }

    fn drop_flag(&mut self, flag: &Flag<'_>, reason: &'static str) {
        self.dropped.push(Dropped {
            flag: flag.typed(),
            reason,
        });
    }

    fn rewrite(&mut self, flag: &Flag<'_>, to: String) {
        self.rewritten.push(Rewritten {
            flag: flag.typed(),
            to,
        });
    }
}
