//! Gathers a target's settings from its tables: the defaults, its own, and each `when` that holds.

use std::path::PathBuf;

use gpumake_toolchain::{Language, is_header};
use indexmap::IndexMap;

use super::values::{archs, arguments, defines, flags};
use super::workspace::NamedUse;
use crate::files::{Files, Selection};
use crate::manifest::{
    Located, Mistake, SettingKeys, SourceTable, TextOrTable, UseTable, WhenTable,
};
use crate::scope::Scope;
use crate::target::{FlagTable, Settings, Source, SourceSettings, override_defines};

/// A target's settings while they are being gathered.
pub(super) struct SettingsBuilder<'a> {
    scope: &'a Scope<'a>,
    files: Files<'a>,
    settings: Settings,
    sources: IndexMap<Located<PathBuf>, Option<Box<SourceSettings>>>,
    pub(super) uses: Vec<NamedUse>,
}

impl<'a> SettingsBuilder<'a> {
    pub(super) fn new(scope: &'a Scope<'a>, files: Files<'a>) -> Self {
        Self {
            scope,
            files,
            settings: Settings::default(),
            sources: IndexMap::new(),
            uses: Vec::new(),
        }
    }

    /// Adds a table, and those of its `when` tables whose conditions hold. Returns the latter.
    pub(super) fn add_with<'w>(
        &mut self,
        keys: SettingKeys<'_>,
        when: &'w [WhenTable],
    ) -> Result<Vec<&'w WhenTable>, Mistake> {
        self.add(keys)?;
        let mut applicable = Vec::new();
        for table in when {
            if self.scope.holds(&table.condition)? {
                self.add(table.settings())?;
                applicable.push(table);
            } else {
                check_names(self.scope, table.settings())?;
            }
        }
        Ok(applicable)
    }

    pub(super) fn add(&mut self, keys: SettingKeys<'_>) -> Result<(), Mistake> {
        let (scope, files, settings) = (self.scope, self.files, &mut self.settings);
        settings.include.extend(files.folders(scope, keys.include)?);
        (settings.public_include).extend(files.folders(scope, keys.public_include)?);
        let public_defines = defines(scope, keys.public_defines)?;
        override_defines(&mut settings.public_defines, &public_defines);
        (settings.link_flags).extend(arguments(scope, keys.link_flags)?);
        let mut table = flags(scope, keys.flags)?;
        table.defines.splice(..0, public_defines);
        settings.flags.push(table);
        for entry in keys.sources {
            self.add_sources(entry)?;
        }
        for entry in keys.public_uses {
            self.add_uses(entry, true)?;
        }
        (keys.uses.iter()).try_for_each(|entry| self.add_uses(entry, false))
    }

    pub(super) fn add_flags(&mut self, table: FlagTable) {
        self.settings.flags.push(table);
    }

    pub(super) fn add_sources(
        &mut self,
        entry: &Located<TextOrTable<SourceTable>>,
    ) -> Result<(), Mistake> {
        let (pattern, table) = match &entry.value {
            TextOrTable::Text(text) => (entry.with(text.clone()), None),
            TextOrTable::Table(table) if self.scope.holds(table.condition.as_ref())? => {
                (table.path.clone(), Some(table))
            }
            TextOrTable::Table(table) => return self.scope.check(&table.path),
        };
        let own_flags = table
            .map(|table| flags(self.scope, table.flags()))
            .transpose()?;
        let archs = archs(self.scope, table.and_then(|table| table.archs.as_ref()))?;
        for expanded in self.scope.expand(&pattern)? {
            match self.files.select(self.scope, &expanded)? {
                Selection::Remove(excluded) => self
                    .sources
                    .retain(|path, _| !excluded.contains(&path.value)),
                Selection::Add(files) => {
                    for file in files {
                        let own = self.sources.entry(file).or_default();
                        if let Some(flags) = &own_flags {
                            let own = own.get_or_insert_default();
                            own.flags.push(flags.clone());
                            own.archs = archs.clone().or(own.archs.take());
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn add_uses(
        &mut self,
        entry: &Located<TextOrTable<UseTable>>,
        public: bool,
    ) -> Result<(), Mistake> {
        let named = |names, needed| NamedUse {
            names,
            needed,
            public,
        };
        let (pattern, needed) = match &entry.value {
            TextOrTable::Text(text) => (entry.with(text.clone()), true),
            TextOrTable::Table(table) => match (&table.any_of, &table.if_found) {
                (None, Some(name)) => (name.clone(), false),
                (Some(names), None) => {
                    let names = self.scope.all(names)?;
                    if names.is_empty() {
                        return Err(entry.mistake("`any-of` has no names to choose from"));
                    }
                    self.uses.push(named(names, true));
                    return Ok(());
                }
                _ => {
                    return Err(entry
                        .mistake("this entry needs either `any-of` or `if-found`")
                        .hint("write { any-of = [\"a\", \"b\"] } or { if-found = \"a\" }"));
                }
            },
        };
        let names = self.scope.expand(&pattern)?.into_iter();
        self.uses
            .extend(names.map(|name| named(vec![name], needed)));
        Ok(())
    }

    /// The settings of a target whose sources may be any files.
    pub(super) fn finish_any(mut self) -> (Settings, Vec<NamedUse>) {
        let sources = self.sources.into_iter();
        self.settings.sources = sources.map(|(path, own)| Source { path, own }).collect();
        (self.settings, self.uses)
    }

    /// The settings of a target whose sources are compiled. Headers among the sources are ignored.
    pub(super) fn finish(mut self) -> Result<(Settings, Vec<NamedUse>), Mistake> {
        self.sources.retain(|path, _| !is_header(path));
        for (path, own) in &self.sources {
            let archs = own.as_ref().and_then(|own| own.archs.as_ref());
            let name = path.display();
            match (Language::of_object_source(path), archs) {
                (None, _) => {
                    let message = format!("`{name}` is not a C, C++, CUDA or HIP source");
                    let hint =
                        "sources end in .c, .cc, .cpp, .cxx, .cu or .hip; [[embed]] takes others";
                    return Err(path.mistake(message).hint(hint));
                }
                (Some(language), Some(archs)) if language.is_host() => {
                    let message =
                        format!("`archs` is for CUDA and HIP sources, and `{name}` is none");
                    return Err(archs.mistake(message));
                }
                _ => {}
            }
        }
        Ok(self.finish_any())
    }
}

/// Checks the `${…}` names in a table that this build leaves out, so that a typo is found whichever
/// options are set.
pub(super) fn check_names(scope: &Scope<'_>, keys: SettingKeys<'_>) -> Result<(), Mistake> {
    keys.texts().try_for_each(|text| scope.check(&text))
}

pub(super) fn refuse_run_keys(when: &WhenTable) -> Result<(), Mistake> {
    let first = when.args.first().map(|arg| arg.offset);
    let first = first.or(when.env.keys().next().map(|name| name.offset));
    let message = "`args` and `env` are for tests, benchmarks and tasks";
    first.map_or(Ok(()), |offset| Err(Mistake::new(offset, message)))
}

pub(super) fn refuse_library_keys(when: &WhenTable) -> Result<(), Mistake> {
    match when.kind.as_ref().or(when.headers.first()) {
        Some(key) => Err(key.mistake("`kind` and `headers` are for libraries")),
        None => Ok(()),
    }
}
