//! Gathers a target's settings from its tables: the defaults, its own, and each `when` that holds.

use std::path::PathBuf;

use gpumake_toolchain::Language;
use indexmap::IndexMap;

use super::files::{Files, Selection};
use crate::manifest::{
    FlagKeys, Located, Mistake, SettingKeys, SourceTable, Text, TextOrTable, UseTable, WhenTable,
};
use crate::scope::Scope;
use crate::target::{Flags, Settings, Source, SourceSettings, define_later, is_header, macro_name};

/// An entry of `uses`, by name.
#[derive(Debug)]
pub(super) struct Wish {
    /// The first of these that is there is used.
    pub(super) names: Vec<Text>,
    /// Whether the target is left out if none is.
    pub(super) needed: bool,
    pub(super) public: bool,
}

impl Wish {
    pub(super) fn needed(name: Text) -> Self {
        Self {
            names: vec![name],
            needed: true,
            public: false,
        }
    }
}

/// A target's settings while they are being gathered.
pub(super) struct Gathering<'a> {
    scope: &'a Scope<'a>,
    files: Files<'a>,
    pub(super) settings: Settings,
    sources: IndexMap<Located<PathBuf>, Option<Box<SourceSettings>>>,
    pub(super) wishes: Vec<Wish>,
}

impl<'a> Gathering<'a> {
    pub(super) fn new(scope: &'a Scope<'a>, files: Files<'a>) -> Self {
        Self {
            scope,
            files,
            settings: Settings::default(),
            sources: IndexMap::new(),
            wishes: Vec::new(),
        }
    }

    /// Adds a table and those of its `when` tables that hold, which it gives back.
    pub(super) fn add_with<'w>(
        &mut self,
        keys: SettingKeys<'_>,
        when: &'w [WhenTable],
    ) -> Result<Vec<&'w WhenTable>, Mistake> {
        self.add(keys)?;
        let mut holding = Vec::new();
        for table in when {
            if self.scope.holds(&table.condition)? {
                self.add(table.settings())?;
                holding.push(table);
            } else {
                check_names(self.scope, table.settings())?;
            }
        }
        Ok(holding)
    }

    pub(super) fn add(&mut self, keys: SettingKeys<'_>) -> Result<(), Mistake> {
        let (scope, settings) = (self.scope, &mut self.settings);
        settings
            .include
            .extend(self.files.folders(scope, keys.include)?);
        settings
            .public_include
            .extend(self.files.folders(scope, keys.public_include)?);
        define_later(
            &mut settings.public_defines,
            &defines(scope, keys.public_defines)?,
        );
        settings
            .link_flags
            .extend(arguments(scope, keys.link_flags)?);
        settings.flags.extend(&flags(scope, keys.flags)?);
        keys.sources
            .iter()
            .try_for_each(|entry| self.add_sources(entry))?;
        keys.public_uses
            .iter()
            .try_for_each(|entry| self.add_wishes(entry, true))?;
        keys.uses
            .iter()
            .try_for_each(|entry| self.add_wishes(entry, false))
    }

    fn add_sources(&mut self, entry: &Located<TextOrTable<SourceTable>>) -> Result<(), Mistake> {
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
        let archs = super::archs(self.scope, table.and_then(|table| table.archs.as_ref()))?;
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
                            own.flags.extend(flags);
                            own.archs = archs.clone().or(own.archs.take());
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn add_wishes(
        &mut self,
        entry: &Located<TextOrTable<UseTable>>,
        public: bool,
    ) -> Result<(), Mistake> {
        let wish = |names, needed| Wish {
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
                    self.wishes.push(wish(names, true));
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
        self.wishes
            .extend(names.map(|name| wish(vec![name], needed)));
        Ok(())
    }

    /// The settings of a target whose sources may be any files.
    pub(super) fn finish_any(mut self) -> (Settings, Vec<Wish>) {
        let sources = self.sources.into_iter();
        self.settings.sources = sources.map(|(path, own)| Source { path, own }).collect();
        (self.settings, self.wishes)
    }

    /// The settings of a target whose sources are compiled. Headers among them are passed over.
    pub(super) fn finish(mut self) -> Result<(Settings, Vec<Wish>), Mistake> {
        self.sources.retain(|path, _| !is_header(path));
        for (path, own) in &self.sources {
            let archs = own.as_ref().and_then(|own| own.archs.as_ref());
            match (Language::of_object_source(path), archs) {
                (None, _) => {
                    return Err(path
                        .mistake(format!(
                            "`{}` is not a C, C++ or CUDA source",
                            path.display()
                        ))
                        .hint(
                            "sources end in .c, .cc, .cpp, .cxx or .cu; [[embed]] takes others",
                        ));
                }
                (Some(Language::C | Language::Cxx), Some(archs)) => {
                    return Err(archs.mistake(format!(
                        "`archs` is for CUDA sources, and `{}` is none",
                        path.display()
                    )));
                }
                _ => {}
            }
        }
        Ok(self.finish_any())
    }
}

pub(super) fn flags(scope: &Scope<'_>, keys: FlagKeys<'_>) -> Result<Flags, Mistake> {
    Ok(Flags {
        defines: defines(scope, keys.defines)?,
        c: arguments(scope, keys.c_flags)?,
        cxx: arguments(scope, keys.cxx_flags)?,
        cuda: arguments(scope, keys.cuda_flags)?,
        switches: keys.switches,
    })
}

/// Flags, one an entry. An empty entry, as from an option that is not set, gives none.
pub(super) fn arguments(scope: &Scope<'_>, entries: &[Text]) -> Result<Vec<Text>, Mistake> {
    let mut arguments = scope.all(entries)?;
    arguments.retain(|argument| !argument.is_empty());
    let is_several = |argument: &&Text| {
        let first = argument.split_once(" -").map(|(first, _)| first);
        first.is_some_and(|first| {
            first.starts_with('-') && !first.starts_with("-D") && !first.contains(['=', '/'])
        })
    };
    match arguments.iter().find(is_several) {
        Some(several) => {
            let words: Vec<_> = several.split_whitespace().collect();
            Err(several
                .mistake(format!("`{several}` is several flags in one entry"))
                .hint(format!("write \"{}\"", words.join("\", \""))))
        }
        None => Ok(arguments),
    }
}

pub(super) fn defines(scope: &Scope<'_>, entries: &[Text]) -> Result<Vec<Text>, Mistake> {
    let defines = scope.for_macros().all(entries)?;
    for define in &defines {
        let name = macro_name(define);
        if !is_identifier(name) {
            let meant = define.strip_prefix("-D").unwrap_or("NAME=VALUE");
            return Err(define
                .mistake(format!("`{name}` cannot be a macro's name"))
                .hint(format!("write \"{meant}\"")));
        }
        if define.contains(['\n', '\r']) {
            return Err(define.mistake(format!("the value of the macro `{name}` has a line break")));
        }
    }
    Ok(defines)
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Checks the names in a table that this build leaves out, so that no slip waits for an option.
pub(super) fn check_names(scope: &Scope<'_>, keys: SettingKeys<'_>) -> Result<(), Mistake> {
    keys.texts().try_for_each(|text| scope.check(&text))
}
