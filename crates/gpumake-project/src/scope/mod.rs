//! The names that a manifest's `${…}` and `if` can use, and their values.

mod condition;
mod limits;
mod lists;
mod names;
mod options;
mod pattern;

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

pub(crate) use condition::Condition;
use limits::Usage;
pub(crate) use names::{Names, Scope};
pub use options::Setting;

use crate::machine::Machine;
use crate::manifest::{Manifest, Mistake, Scalar, version_parts};

/// The version of a project that states none.
pub(crate) const DEFAULT_VERSION: &str = "0.0.0";

impl<'a> Names<'a> {
    /// The built-in names, the options with their `settings`, and the manifest's lists. `folder` is
    /// the manifest's, from the project's root.
    pub(crate) fn new(
        manifest: &Manifest,
        profile: &str,
        folder: &Path,
        settings: &[Setting],
        machine: Rc<dyn Machine + 'a>,
    ) -> Result<Self, Mistake> {
        let text = |text: &str| Scalar::Text(text.to_owned());
        let project = &manifest.project;
        let version = project.version.as_ref();
        let version_text = version.map_or(DEFAULT_VERSION, |version| version);
        let parts = version.map(version_parts).transpose()?.unwrap_or_default();
        let [major, minor, patch] = parts.map(|part| Scalar::Integer(part.into()));
        let constants = [
            ("profile", text(profile)),
            ("os", text(machine.platform().os())),
            ("project.folder", text(&folder.to_string_lossy())),
            ("project.name", text(&project.name)),
            ("project.version", text(version_text)),
            ("project.version-major", major),
            ("project.version-minor", minor),
            ("project.version-patch", patch),
        ];
        let mut names = Self {
            machine,
            constants: constants
                .map(|(name, value)| (name.to_owned(), value))
                .into(),
            lists: HashMap::new(),
            usage: Usage::default(),
        };
        for (name, value) in options::choose(&manifest.options, settings)? {
            names.constants.insert(format!("option.{name}"), value);
        }
        lists::define(&mut names, &manifest.lists)?;
        Ok(names)
    }
}
