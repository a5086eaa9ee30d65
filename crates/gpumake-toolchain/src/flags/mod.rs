//! Translates a host compiler's flags into arguments for nvcc.
//!
//! Macros, include folders and the language standard become nvcc's own options, so that its front
//! end sees them. Flags known to break a CUDA compile are dropped, each with its reason. The rest
//! reach the host compiler exactly as typed.

mod dropped;
mod quoting;
mod reader;
mod standard;

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::Dialect;
use crate::text::{self, NotText};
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

/// A flag that cannot be translated.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum FlagError {
    #[error("`{0}` needs a value\nhint: write it after the flag, as in `{0} {example}`", example = example_value(.0))]
    MissingValue(String),
    #[error(
        "`{0}` is not a flag\nhint: flags start with a dash, and a value with spaces needs quotes, as in -DNAME=\"a b\""
    )]
    NotAFlag(String),
    #[error("`{0}` is several flags in one argument\nhint: give each its own, as in `-O2` `-Wall`")]
    SeveralFlags(String),
    #[error(
        "`{0}` is a flag of nvcc, not of the host compiler\nhint: give it to nvcc itself, as in the manifest's `cuda-flags`"
    )]
    NvccFlag(String),
    #[error("`{0}` does not name a macro\nhint: write -DNAME, -DNAME=VALUE or -UNAME")]
    BadMacro(String),
    #[error(
        "`{0}` is not a C++ standard that nvcc has\nhint: write -std=c++14, -std=c++17 or -std=c++20"
    )]
    BadStandard(String),
    #[error(
        "nvcc cannot be given {0:?}\nhint: no flag can hold a line break, and no -include a quote or a backslash; name its folder with -I instead"
    )]
    Unquotable(String),
    #[error("cannot split `{0}` into flags\nhint: close each quote, as in -DNAME=\"a b\"")]
    Unbalanced(String),
    #[error(transparent)]
    NotText(#[from] NotText),
}

fn example_value(flag: &str) -> &'static str {
    match flag.get(1..) {
        Some("D" | "U") => "NAME",
        Some("I" | "isystem" | "iquote" | "idirafter" | "-sysroot") => "FOLDER",
        _ => "VALUE",
    }
}

/// Translates `flags`, each of them one argument of a host compiler.
pub fn translate(flags: &[impl AsRef<str>], dialect: Dialect) -> Result<Translation, FlagError> {
    let flags = reader::read(flags, dialect)?;
    let last_standard = flags
        .iter()
        .rposition(|flag| matches!(flag.meaning, Meaning::Standard(_)));
    let uncarried = flags.iter().filter_map(|flag| match flag.meaning {
        Meaning::Folder(option, path) if !quoting::can_carry(path, dialect) => Some(option),
        _ => None,
    });
    let uncarried: Vec<_> = uncarried.collect();
    let mut translation = Translation::default();
    for (index, flag) in flags.iter().enumerate() {
        match flag.meaning {
            Meaning::Standard(_) if Some(index) != last_standard => {
                translation.leave_out(flag, "a later flag sets the standard");
            }
            // The host compiler can take a folder that nvcc cannot. It then gets all of that kind,
            // since nvcc would otherwise change their order.
            Meaning::Folder(option, _) if uncarried.contains(&option) => {
                translation
                    .args
                    .push(quoting::host_option(&flag.words, dialect));
            }
            _ => translation.add(flag, dialect)?,
        }
    }
    Ok(translation)
}

/// Splits a line such as the value of `CXXFLAGS` as the dialect's shell would.
pub fn split(line: &str, dialect: Dialect) -> Result<Vec<String>, FlagError> {
    let words = match dialect {
        Dialect::Gcc | Dialect::Clang => shlex::split(line),
        Dialect::Msvc => quoting::split_for_windows(line),
    };
    words.ok_or_else(|| FlagError::Unbalanced(line.to_owned()))
}

/// Joins arguments into a line that a POSIX shell, and CMake too, splits into them again.
pub fn join(args: &[String]) -> String {
    let words: Vec<_> = args
        .iter()
        .map(|arg| quoting::with_backslashes(arg))
        .collect();
    words.join(" ")
}

/// The argument that makes nvcc hand `flag` to gcc or clang as it is.
pub fn for_host(flag: &str) -> String {
    quoting::host_option(&[flag], Dialect::Gcc)
}

/// The argument that defines a macro, given as `NAME` or `NAME=VALUE`, in every pass.
pub fn define(definition: &str) -> String {
    format!("-D{}", quoting::macro_text(definition, Dialect::Gcc))
}

/// The argument that adds an include folder.
pub fn include(folder: &Path) -> Result<String, FlagError> {
    let flag = ["-I", &text::require("an include folder", folder)?];
    Ok(translate(&flag, Dialect::Gcc)?.args.concat())
}

impl Translation {
    fn add(&mut self, flag: &Flag<'_>, dialect: Dialect) -> Result<(), FlagError> {
        let arg = match flag.meaning {
            Meaning::Macro(option, text) => {
                // nvcc trims the text, which leaves the macro's meaning as it was.
                if text.trim_end() != text {
                    self.rewrite(flag, format!("{option}{}", text.trim_end()));
                }
                format!("{option}{}", quoting::macro_text(text.trim_end(), dialect))
            }
            Meaning::Header(path) if !quoting::can_carry(path, dialect) => {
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
        if let Some(reason) = dropped::reason(flag.words[0], dialect) {
            self.leave_out(flag, reason);
        } else if dialect == Dialect::Gcc && flag.words[0].starts_with("-fopenmp=") {
            // gcc has one OpenMP library, and no flag to choose it.
            self.rewrite(flag, "-fopenmp".to_owned());
            self.args.push(for_host("-fopenmp"));
        } else {
            self.args.push(quoting::host_option(&flag.words, dialect));
        }
    }

    fn leave_out(&mut self, flag: &Flag<'_>, reason: &'static str) {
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

impl fmt::Display for Dropped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "`{}` is dropped for CUDA sources: {}",
            self.flag, self.reason
        )
    }
}

impl fmt::Display for Rewritten {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "`{}` becomes `{}` for CUDA sources",
            self.flag, self.to
        )
    }
}
