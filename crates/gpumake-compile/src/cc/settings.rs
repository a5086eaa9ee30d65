//! Judges the options that a specs or configuration file adds. No key or plan has them as arguments, so
//! they may only be such as change the object and the messages.

use gpumake_engine::{Command, Job};
use gpumake_toolchain::Dialect;

use super::arguments::Arguments;
use super::options::{self, Inner, Role};
use crate::headers::Installation;
use crate::pass_through::{Reason, Stop};

/// The installation that `compiler` uses with these `arguments`, unless its settings use further files.
pub(crate) fn installation(
    job: &Job<'_>,
    compiler: &Command,
    arguments: &Arguments,
) -> Result<Installation, Stop> {
    let installation = Installation::of(job, compiler, &arguments.setup_flags())?;
    let mut added = installation.added.iter().filter(|it| it.starts_with('-'));
    let Some(option) = added.find(|it| uses_files(it, installation.dialect)) else {
        return Ok(installation);
    };
    let reason = options::find(option).map_or(Reason::UnknownOption, |_| Reason::SideFiles);
    Err(reason.of(format!("the compiler's settings add {option}")))
}

fn uses_files(option: &str, dialect: Dialect) -> bool {
    let is_of_driver = dialect == Dialect::Clang;
    match options::find(option) {
        Some(("-include" | "-imacros", ..)) => true,
        Some((name, Role::Forward(inner), _)) if name.ends_with(',') => !option[name.len()..]
            .split(',')
            .all(|it| inner.is_harmless(it)),
        Some((_, Role::Output, _)) => is_of_driver,
        Some((_, role, _)) => matches!(
            role,
            Role::Untracked | Role::Writes(_) | Role::InPlace | Role::Reads | Role::Depfile
        ),
        None if is_of_driver => true,
        // gcc gives its programs many options of its own, but long ones only to the assembler.
        None if option.starts_with("--") => !Inner::Assembler.is_harmless(option),
        // These ask for listings.
        None => option.starts_with("-a") && !option.starts_with("-auxbase"),
    }
}
