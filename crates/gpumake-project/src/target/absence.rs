//! Why a build lacks something that the manifest declares.

use super::run::Role;

/// A target or a task that the manifest declares, and that this build does not have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LeftOut {
    pub(crate) name: String,
    pub(crate) role: Option<Role>,
    pub(crate) absence: Absence,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Absence {
    /// The manifest's own condition for it is false. A build does not report this.
    Disabled(String),
    /// Something that it needs is not there.
    Unavailable(String),
}

impl Absence {
    /// What the users of the target `name` give as the reason that they are left out too.
    pub(crate) fn for_users(&self, name: &str) -> String {
        match self {
            Self::Unavailable(reason) => reason.clone(),
            Self::Disabled(reason) => format!("`{name}` is left out, as {reason}"),
        }
    }

    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::Disabled(reason) | Self::Unavailable(reason) => reason,
        }
    }
}
