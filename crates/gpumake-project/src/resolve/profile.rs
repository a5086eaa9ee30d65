//! The chosen profile: `release` or `debug`, with what the manifest builds on top of it.

use gpumake_toolchain::{Language, MsvcRuntime};

use super::values::{arguments, check_name, choice, flags};
use crate::files::Files;
use crate::manifest::{Located, Manifest, Mistake, ProfileTable, Scalar, SwitchKeys, Text};
use crate::scope::Scope;
use crate::standard::Standard;
use crate::target::{FlagTable, Flags, ProfileKeys};

const BUILT_IN: [&str; 2] = ["release", "debug"];
const LEVELS: [&str; 6] = ["0", "1", "2", "3", "s", "g"];
const MSVC_RUNTIMES: [(&str, MsvcRuntime); 4] = [
    ("shared", MsvcRuntime::Shared),
    ("static", MsvcRuntime::Static),
    ("shared-debug", MsvcRuntime::SharedDebug),
    ("static-debug", MsvcRuntime::StaticDebug),
];

/// The settings of every compile and link of a build.
#[derive(Debug)]
pub(crate) struct Profile {
    /// Whether the built-in profile is `debug`.
    pub(crate) is_debug: bool,
    pub(crate) debug_info: bool,
    pub(crate) msvc_runtime: MsvcRuntime,
    pub(crate) cuda_include: Vec<std::path::PathBuf>,
    pub(crate) flags: Flags,
    pub(crate) link_flags: Vec<Text>,
}

impl Profile {
    /// The built-in profile that `name` is, or inherits from.
    pub(super) fn base_of<'a>(manifest: &'a Manifest, name: &'a str) -> Result<&'a str, Mistake> {
        if !BUILT_IN.contains(&name) && !manifest.profile.contains_key(name) {
            return Err(Mistake::unlocated(format!("unknown profile `{name}`"))
                .suggest(name, known(manifest)));
        }
        Ok(inheritance(manifest, name)?.0)
    }

    pub(super) fn resolve(
        manifest: &Manifest,
        name: &str,
        scope: &Scope<'_>,
        files: Files<'_>,
    ) -> Result<Self, Mistake> {
        for (declared, table) in &manifest.profile {
            check(table, scope)?;
            check_name(declared, "profile")?;
            inheritance(manifest, declared)?;
        }
        let (base, tables) = inheritance(manifest, name)?;
        let is_debug = base == "debug";
        let project = &manifest.project;
        let mut profile = Self {
            is_debug,
            debug_info: is_debug,
            msvc_runtime: msvc_runtime(project.msvc_runtime.as_ref(), scope)?,
            cuda_include: files.folders(scope, &manifest.cuda.include)?,
            flags: Flags::default(),
            link_flags: Vec::new(),
        };
        profile.flags.push(FlagTable {
            c_standard: Standard::read(project.c_standard.as_ref(), Language::C)?,
            cxx_standard: Standard::read(project.cxx_standard.as_ref(), Language::Cxx)?,
            switches: manifest.cuda.switches(),
            ..FlagTable::default()
        });
        for table in tables.into_iter().rev() {
            profile.apply(table, scope)?;
        }
        Ok(profile)
    }

    /// Gives the switches that the manifest leaves open the values of the built-in profile.
    pub(super) fn with_default_switches(mut self) -> Self {
        let is_debug = self.is_debug;
        let defaults = SwitchKeys {
            line_info: Some(is_debug),
            incremental: is_debug.then_some(true),
            extended_lambda: Some(true),
            relaxed_constexpr: Some(true),
            ..SwitchKeys::default()
        };
        self.flags.switches = defaults.then(self.flags.switches);
        self
    }

    fn apply(&mut self, table: &ProfileTable, scope: &Scope<'_>) -> Result<(), Mistake> {
        if let Some(written) = &table.msvc_runtime {
            self.msvc_runtime = msvc_runtime(Some(written), scope)?;
        }
        self.debug_info = table.debug_info.unwrap_or(self.debug_info);
        let profile = ProfileKeys {
            level: table
                .optimize
                .as_ref()
                .map(|it| level(it, scope))
                .transpose()?,
            debug_info: table.debug_info,
            assertions: table.assertions,
        };
        self.flags.push(FlagTable {
            profile,
            ..flags(scope, table.flags())?
        });
        self.link_flags.extend(arguments(scope, &table.link_flags)?);
        Ok(())
    }
}

/// Checks a profile that may not be the chosen one, so it must read no environment variable.
fn check(table: &ProfileTable, scope: &Scope<'_>) -> Result<(), Mistake> {
    let others = table.link_flags.iter().chain(&table.msvc_runtime);
    let mut texts = table.flags().texts().chain(others);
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

/// The built-in profile that `name` inherits from, and the tables from `name` up to that one.
fn inheritance<'a>(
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
                let message = format!("the profile `{name}` does not say what it inherits");
                let hint = "add inherits = \"release\" or inherits = \"debug\"";
                return Err(key.mistake(message).hint(hint));
            }
            (Some(parent), false) if names.contains(&parent.as_str()) => {
                let cycle = format!("{} -> {parent}", names.join(" -> "));
                return Err(parent.mistake(format!("the profiles form a cycle: {cycle}")));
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

fn msvc_runtime(written: Option<&Text>, scope: &Scope<'_>) -> Result<MsvcRuntime, Mistake> {
    choice(scope, written, MSVC_RUNTIMES, "runtime of MSVC")
}

fn level(written: &Located<Scalar>, scope: &Scope<'_>) -> Result<String, Mistake> {
    let level = scope.one_as_text(written)?;
    if LEVELS.contains(&level.as_str()) {
        return Ok(level.value);
    }
    Err(level
        .mistake(format!("`{level}` is not an optimisation level"))
        .hint("write 0, 1, 2, 3, \"s\" or \"g\""))
}
