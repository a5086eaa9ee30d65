//! Why a host flag cannot be given to nvcc.

use crate::text::NotText;

/// A flag that cannot be translated.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum FlagError {
    #[error("{0}: {1}")]
    InVariable(String, Box<Self>),
    #[error("`{0}` needs a value\nhint: write it after the flag, as in `{0} {example}`", example = example_value(.0))]
    MissingValue(String),
    #[error(
        "`{0}` is not a flag\nhint: the flags of gcc and clang start with a dash, and a value with spaces needs quotes, as in -DNAME=\"a b\""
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

impl FlagError {
    /// The flag at fault with its value, as it was typed.
    pub fn flag(&self) -> Option<&str> {
        match self {
            Self::MissingValue(flag)
            | Self::NotAFlag(flag)
            | Self::SeveralFlags(flag)
            | Self::NvccFlag(flag)
            | Self::BadMacro(flag)
            | Self::BadStandard(flag)
            | Self::Unquotable(flag) => Some(flag),
            Self::InVariable(..) | Self::Unbalanced(_) | Self::NotText(_) => None,
        }
    }
}

fn example_value(flag: &str) -> &'static str {
    match flag.get(1..) {
        Some("D" | "U") => "NAME",
        Some("I" | "isystem" | "iquote" | "idirafter" | "-sysroot") => "FOLDER",
        _ => "VALUE",
    }
}
