//! Why a build failed.

use std::{fmt, io};

use gpumake_compile::CompileError;
use gpumake_toolchain::arch::ArchError;
use gpumake_toolchain::embed::EmbedError;
use gpumake_toolchain::flags::FlagError;
use gpumake_toolchain::host::HostError;
use gpumake_toolchain::text::NotText;
use gpumake_toolchain::toolkit::ToolkitError;
use gpumake_toolchain::{VersionError, binary};

/// The result of a build.
pub type Result<T> = std::result::Result<T, Error>;

/// A failed build. Its `Debug` form is its message, so that `main` can return it.
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

/// The part of a build that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A call of [`Build`](crate::Build), or a variable, has a value that cannot be used.
    Setting,
    /// The CUDA toolkit, or one of its libraries, is missing.
    Toolkit,
    /// No host compiler fits the toolkit and the target.
    HostCompiler,
    /// The list of architectures cannot be read, or the toolkit cannot build for it.
    Architecture,
    /// A compiler or linker refused the code.
    Compile,
    /// A file cannot be read or written, or a program cannot be started.
    Io,
}

impl Error {
    /// The part of the build that failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// Takes the text of an internal error, whose type is not part of this crate's API.
    fn wrap(kind: ErrorKind, error: &dyn std::error::Error) -> Self {
        let text = gpumake_engine::with_causes(error);
        let (message, hint) = text.split_once("\nhint: ").unzip();
        Self {
            kind,
            message: message.unwrap_or(&text).to_owned(),
            hint: hint.map(str::to_owned),
        }
    }
}

/// The result of an internal function.
pub(crate) type Fallible<T> = std::result::Result<T, Failure>;

/// An [`Error`] that `?` can make of the errors of gpumake's internal crates. Implementing `From`
/// for `Error` itself would put their types into the public API.
pub(crate) struct Failure(pub(crate) Error);

macro_rules! failures {
    ($($error:ty => $kind:ident,)*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self(Error::wrap(ErrorKind::$kind, &error))
            }
        }
    )*};
}

failures! {
    ArchError => Architecture,
    EmbedError => Setting,
    FlagError => Setting,
    HostError => HostCompiler,
    NotText => Setting,
    ToolkitError => Toolkit,
    VersionError => Setting,
    binary::Damage => Io,
    binary::Error => Io,
    gpumake_engine::Error => Setting,
    io::Error => Io,
}

impl Failure {
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Error {
            kind,
            message,
            hint: None,
        })
    }

    pub(crate) fn setting(message: impl Into<String>, hint: &str) -> Self {
        let mut failure = Self::new(ErrorKind::Setting, message.into());
        failure.0.hint = Some(hint.to_owned());
        failure
    }
}

impl From<CompileError> for Failure {
    fn from(error: CompileError) -> Self {
        let kind = match error {
            CompileError::NoToolkit(_) => ErrorKind::Toolkit,
            _ if error.is_usage() => ErrorKind::Setting,
            _ => ErrorKind::Io,
        };
        Self(Error::wrap(kind, &error))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::wrap(ErrorKind::Io, &error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        self.hint
            .iter()
            .try_for_each(|hint| write!(formatter, "\nhint: {hint}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
