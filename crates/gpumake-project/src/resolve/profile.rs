//! The chosen profile: `release` or `debug`, with what the manifest builds on top of it.

use super::files::Files;
use super::settings::{arguments, flags};
use crate::manifest::{Located, Manifest, Mistake, ProfileTable, Scalar, SwitchKeys, Text};
use crate::scope::Scope;
use crate::target::Flags;

const BUILT_IN: [&str; 2] = ["release", "debug"];
const LEVELS: [&str; 6] = ["0", "1", "2", "3", "s", "g"];
const CXX_STANDARDS: [u32; 7] = [98, 11, 14, 17, 20, 23, 26];
const C_STANDARDS: [u32; 6] = [89, 90, 99, 11, 17, 23];

/// What holds for every compile and link of a build.
#[derive(Debug)]
pub(crate) struct Profile {
    /// The optimisation level of the built-in profile. `CXXFLAGS` may override it.
    pub(crate) default_level: &'static str,
    /// The level that the manifest states, which nothing overrides.
    pub(crate) level: Option<String>,
    pub(crate) debug_info: bool,
    pub(crate) assertions: bool,
    pub(crate) cxx_standard: Option<Located<u32>>,
    pub(crate) c_standard: Option<Located<u32>>,
    pub(crate) cuda_include: Vec<std::path::PathBuf>,
    pub(crate) flags: Flags,
    pub(crate) link_flags: Vec<Text>,
}

impl Profile {
    pub(super) fn resolve(
        manifest: &Manifest,
        name: &str,
        scope: &Scope<'_>,
        files: Files<'_>,
    ) -> Result<Self, Mistake> {
        for (declared, table) in &manifest.profile {
            check(table, scope)?;
            super::check_name(declared, "profile")?;
            lineage(manifest, declared)?;
        }
        if !BUILT_IN.contains(&name) && !manifest.profile.contains_key(name) {
            return Err(Mistake::unlocated(format!("unknown profile `{name}`"))
                .suggest(name, known(manifest)));
        }
        let (base, tables) = lineage(manifest, name)?;
        let is_debug = base == "debug";
        let defaults = SwitchKeys {
            line_info: Some(is_debug),
            extended_lambda: Some(true),
            relaxed_constexpr: Some(true),
            ..SwitchKeys::default()
        };
        let mut profile = Self {
            default_level: if is_debug { "0" } else { "3" },
            level: None,
            debug_info: is_debug,
            assertions: is_debug,
            cxx_standard: standard(
                manifest.project.cxx_standard.as_ref(),
                &CXX_STANDARDS,
                "C++",
            )?,
            c_standard: standard(manifest.project.c_standard.as_ref(), &C_STANDARDS, "C")?,
            cuda_include: files.folders(scope, &manifest.cuda.include)?,
            flags: Flags {
                switches: defaults.then(manifest.cuda.switches()),
                ..Flags::default()
            },
            link_flags: Vec::new(),
        };
        tables
            .into_iter()
            .rev()
            .try_for_each(|table| profile.apply(table, scope))?;
        Ok(profile)
    }

    fn apply(&mut self, table: &ProfileTable, scope: &Scope<'_>) -> Result<(), Mistake> {
        if let Some(written) = &table.optimize {
            self.level = Some(level(written, scope)?);
        }
        self.debug_info = table.debug_info.unwrap_or(self.debug_info);
        self.assertions = table.assertions.unwrap_or(self.assertions);
        self.flags.extend(&flags(scope, table.flags())?);
        self.link_flags.extend(arguments(scope, &table.link_flags)?);
        Ok(())
    }
}

/// Checks a profile whether it is chosen or not, and so reads no variable of the environment.
fn check(table: &ProfileTable, scope: &Scope<'_>) -> Result<(), Mistake> {
    let mut texts = table.flags().texts().chain(&table.link_flags);
    texts.try_for_each(|text| scope.check(text))?;
    match &table.optimize {
        Some(written) if !written.to_string().contains("${") => level(written, scope).map(drop),
        _ => Ok(()),
    }
}

fn known(manifest: &Manifest) -> impl Iterator<Item = &str> {
    let own = manifest.profile.keys().map(|name| name.as_str());
    BUILT_IN
        .into_iter()
        .chain(own.filter(|name| !BUILT_IN.contains(name)))
}

/// The built-in profile that `name` stems from, and the tables from `name` up to it.
fn lineage<'a>(
    manifest: &'a Manifest,
    mut name: &'a str,
) -> Result<(&'a str, Vec<&'a ProfileTable>), Mistake> {
    let (mut names, mut tables) = (Vec::new(), Vec::new());
    while let Some((key, table)) = manifest.profile.get_key_value(name) {
        names.push(name);
        tables.push(table);
        name = match (&table.inherits, BUILT_IN.contains(&name)) {
            (None, true) => break,
            (Some(parent), true) => {
                return Err(parent.mistake(format!("the built-in profile `{name}` cannot inherit")));
            }
            (None, false) => {
                return Err(key
                    .mistake(format!(
                        "the profile `{name}` does not say what it inherits"
                    ))
                    .hint("add inherits = \"release\" or inherits = \"debug\""));
            }
            (Some(parent), false) if names.contains(&parent.as_str()) => {
                let cycle = names.join(" -> ");
                return Err(
                    parent.mistake(format!("the profiles form a cycle: {cycle} -> {parent}"))
                );
            }
            (Some(parent), false) if !known(manifest).any(|known| known == **parent) => {
                return Err(parent
                    .mistake(format!("unknown profile `{parent}`"))
                    .suggest(parent, known(manifest)));
            }
            (Some(parent), false) => parent,
        };
    }
    Ok((name, tables))
}

fn level(written: &Located<Scalar>, scope: &Scope<'_>) -> Result<String, Mistake> {
    let level = scope.one(&written.with(written.to_string()))?;
    if LEVELS.contains(&level.as_str()) {
        return Ok(level.value);
    }
    Err(level
        .mistake(format!("`{level}` is not an optimisation level"))
        .hint("write 0, 1, 2, 3, \"s\" or \"g\""))
}

fn standard(
    written: Option<&Located<u32>>,
    known: &[u32],
    language: &str,
) -> Result<Option<Located<u32>>, Mistake> {
    match written {
        Some(year) if !known.contains(year) => {
            let known: Vec<_> = known.iter().map(u32::to_string).collect();
            Err(year
                .mistake(format!("{year} is not a {language} standard"))
                .hint(format!("the standards are {}", known.join(", "))))
        }
        _ => Ok(written.cloned()),
    }
}
