//! The reasons for which the real compiler runs unchanged.

use std::fmt::Display;

use gpumake_engine::Verdict;

use crate::error::CompileError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    Disabled,
    UnknownCompiler,
    /// What a stand-in for a compiler or one of its tools would give cannot be known.
    Wrapper,
    /// A query, preprocessing alone, or a link of objects.
    NotACompile,
    CompileAndLink,
    SeveralSources,
    UnknownLanguage,
    UnknownOption,
    /// An option that is known, and that reads or writes files which are not tracked.
    SideFiles,
    /// The compile adds to a `.pdb` that other objects share.
    SharedPdb,
    /// One of Microsoft's dialect, which an object refers to and does not just read.
    PrecompiledHeader,
    Modules,
    /// `#import`, which reads the registry and writes headers.
    TypeLibrary,
    /// nvcc.exe would run Visual Studio's batch file, whose effect no dry run shows.
    SetsUpMsvc,
    /// No test can run such a call on Windows.
    NotOnWindows,
    Variable,
    NotText,
    SpecialInput,
    SpecialOutput,
    NoScratch,
    /// The compiler itself refuses the call, and is left to say why.
    Refused,
    UnknownPlan,
    /// The object keeps the host compiler's IR, which must hold the fatbin too.
    HostIr,
    /// A tool died on a signal, which nvcc has its own words and status for.
    Crashed,
}

impl Reason {
    /// The name that the statistics count it under.
    fn name(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::UnknownCompiler => "unknown compiler",
            Self::Wrapper => "opaque wrapper",
            Self::NotACompile => "not a compile",
            Self::CompileAndLink => "compiles and links in one call",
            Self::SeveralSources => "several sources in one call",
            Self::UnknownLanguage => "unknown language",
            Self::UnknownOption => "unknown option",
            Self::SideFiles => "option with side files",
            Self::SharedPdb => "shared .pdb",
            Self::PrecompiledHeader => "precompiled header",
            Self::Modules => "C++ modules",
            Self::TypeLibrary => "#import",
            Self::SetsUpMsvc => "nvcc sets up Visual Studio",
            Self::NotOnWindows => "not cached on Windows",
            Self::Variable => "variable with side effects",
            Self::NotText => "argument is not UTF-8",
            Self::SpecialInput => "input is missing or not a plain file",
            Self::SpecialOutput => "output is not a plain file",
            Self::NoScratch => "no temporary folder",
            Self::Refused => "refused by the compiler",
            Self::UnknownPlan => "unknown plan",
            Self::HostIr => "host IR in the object",
            Self::Crashed => "a stage crashed",
        }
    }

    /// Whether the call may be interactive or endless, so that its output must not be held back, or
    /// may read a pipe, so that it must not be tried twice.
    pub(crate) fn needs_the_process(self) -> bool {
        matches!(
            self,
            Self::Disabled | Self::UnknownCompiler | Self::NotACompile | Self::SpecialInput
        )
    }

    /// This reason, with the option, line or file at fault.
    pub(crate) fn of(self, detail: impl Display) -> Stop {
        Stop::PassThrough(PassThrough {
            reason: self,
            detail: detail.to_string(),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PassThrough {
    pub(crate) reason: Reason,
    pub(crate) detail: String,
}

impl From<PassThrough> for Verdict {
    fn from(pass: PassThrough) -> Self {
        Self::PassedThrough {
            reason: pass.reason.name().to_owned(),
            detail: pass.detail,
        }
    }
}

/// Why gpumake does not go on with a call itself.
#[derive(Debug)]
pub(crate) enum Stop {
    PassThrough(PassThrough),
    Error(CompileError),
}

impl<E: Into<CompileError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

#[cfg(test)]
impl Stop {
    pub(crate) fn reason(&self) -> Reason {
        match self {
            Self::PassThrough(pass) => pass.reason,
            Self::Error(error) => panic!("{error}"),
        }
    }
}
