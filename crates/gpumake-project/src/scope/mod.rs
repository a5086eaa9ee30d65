//! The names that a manifest's `${…}` and `if` can use, and their values.

mod condition;
mod limits;
mod lists;
mod options;
mod pattern;

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use condition::MACHINE_NAMES;
pub(crate) use condition::Truth;
use limits::Allowance;
pub use options::Setting;

use crate::machine::Machine;
use crate::manifest::{
    ForEach, Located, Manifest, Mistake, Scalar, Text, TextOrList, version_parts,
};

/// The version of a project that states none.
pub(crate) const DEFAULT_VERSION: &str = "0.0.0";

/// The names that hold everywhere in a manifest.
pub(crate) struct Names<'a> {
    machine: Rc<dyn Machine + 'a>,
    /// `profile`, `os`, `project.…`, `option.…` and `found.…`.
    constants: IndexMap<String, Scalar>,
    lists: HashMap<String, Vec<Scalar>>,
    allowance: Allowance,
}

impl<'a> Names<'a> {
    pub(crate) fn new(
        manifest: &Manifest,
        profile: &str,
        settings: &[Setting],
        machine: Rc<dyn Machine + 'a>,
    ) -> Result<Self, Mistake> {
        let text = |text: &str| Scalar::Text(text.to_owned());
        let project = &manifest.project;
        let version = project.version.as_ref();
        let parts = version.map(version_parts).transpose()?.unwrap_or_default();
        let [major, minor, patch] = parts.map(|part| Scalar::Integer(part.into()));
        let constants = [
            ("profile", text(profile)),
            ("os", text(std::env::consts::OS)),
            ("project.name", text(&project.name)),
            (
                "project.version",
                text(version.map_or(DEFAULT_VERSION, |version| version)),
            ),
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
            allowance: Allowance::default(),
        };
        for (name, value) in options::choose(&manifest.options, settings)? {
            names.constants.insert(format!("option.{name}"), value);
        }
        lists::define(&mut names, &manifest.lists)?;
        Ok(names)
    }

    /// Gives `found.NAME` its value.
    pub(crate) fn set_found(&mut self, dependency: &str, found: bool) {
        let name = format!("found.{dependency}");
        self.constants.insert(name, Scalar::Boolean(found));
    }

    /// The value of an option.
    pub(crate) fn option(&self, name: &str) -> Option<&Scalar> {
        self.constants.get(&format!("option.{name}"))
    }

    /// The scope outside any target.
    pub(crate) fn scope(&self) -> Scope<'_> {
        Scope {
            names: self,
            variables: Vec::new(),
            truth_as_digit: false,
        }
    }
}

/// The names that hold in one target: the project's, and its own variables.
#[derive(Clone)]
pub(crate) struct Scope<'a> {
    names: &'a Names<'a>,
    variables: Vec<(String, Scalar)>,
    truth_as_digit: bool,
}

impl Scope<'_> {
    /// This scope with one more variable.
    pub(crate) fn with(&self, name: &str, value: Scalar) -> Self {
        let mut scope = self.clone();
        scope.variables.push((name.to_owned(), value));
        scope
    }

    /// This scope with true as 1 and false as 0: to C's preprocessor the word `true` is false.
    pub(crate) fn for_macros(&self) -> Self {
        Self {
            truth_as_digit: true,
            ..self.clone()
        }
    }

    /// One scope for each combination of the variables' members; the last varies fastest.
    pub(crate) fn repeat(&self, for_each: &ForEach) -> Result<Vec<Self>, Mistake> {
        let mut scopes = vec![self.clone()];
        for (variable, list) in for_each {
            pattern::check_new_name(variable, "variable")?;
            let members = self.members(list)?;
            limits::check_targets(scopes.len().saturating_mul(members.len()), list.offset)?;
            let extend = |scope: &Self| -> Vec<Self> {
                let with = |member: &Scalar| scope.with(variable, member.clone());
                members.iter().map(with).collect()
            };
            scopes = scopes.iter().flat_map(extend).collect();
        }
        Ok(scopes)
    }

    /// Counts one more target against the project's limit.
    pub(crate) fn count_target(&self, name: &Text) -> Result<(), Mistake> {
        self.names.allowance.spend_target(name.offset)
    }

    /// Counts files that a glob gave against the project's limit.
    pub(crate) fn count_files(&self, count: usize, glob: &Text) -> Result<(), Mistake> {
        self.names.allowance.spend(count, 0, glob.offset)
    }

    fn members(&self, list: &Located<TextOrList<Scalar>>) -> Result<Vec<Scalar>, Mistake> {
        match &list.value {
            TextOrList::List(members) => self.scalars(members),
            TextOrList::Text(written) => {
                let braced = written
                    .strip_prefix("${")
                    .and_then(|rest| rest.strip_suffix('}'));
                let name = braced.unwrap_or(written);
                self.names.lists.get(name).cloned().ok_or_else(|| {
                    list.mistake(format!("unknown list `{name}`"))
                        .hint("define it under [lists], or write its members here, in brackets")
                        .suggest(name, self.list_names())
                })
            }
        }
    }

    fn list_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.names.lists.keys().map(String::as_str).collect();
        names.sort_unstable();
        names
    }

    /// The value of a variable or a constant. An option also answers to its bare name, unless
    /// that is built in.
    pub(crate) fn value(&self, name: &str) -> Option<&Scalar> {
        let variable = self.variables.iter().rfind(|(known, _)| known == name);
        (variable.map(|(_, value)| value))
            .or_else(|| self.names.constants.get(name))
            .or_else(|| {
                self.names
                    .option(name)
                    .filter(|_| !MACHINE_NAMES.contains(&name))
            })
    }

    /// The names that [`Self::value`] knows.
    pub(crate) fn value_names(&self) -> impl Iterator<Item = &str> {
        let variables = self.variables.iter().map(|(name, _)| name.as_str());
        variables.chain(self.names.constants.keys().map(String::as_str))
    }
}
