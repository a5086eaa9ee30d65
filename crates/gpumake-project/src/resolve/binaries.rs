//! Declares libraries and programs.

use super::settings::{Gathering, check_names, is_identifier};
use super::{Declarations, Declared, choice, heading};
use crate::manifest::{LibraryTable, Mistake, SettingKeys, Text, Visibility, WhenTable};
use crate::scope::Scope;
use crate::target::{Kind, Library, Linkage};

const LINKAGES: [(&str, Linkage); 3] = [
    ("static", Linkage::Static),
    ("shared", Linkage::Shared),
    ("object", Linkage::Object),
];

impl<'a> Declarations<'a> {
    pub(super) fn libraries(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        for table in &self.manifest.library {
            table.when.iter().try_for_each(refuse_run_keys)?;
            let check = |scope: &Scope<'_>| check_names(scope, table.settings());
            for (name, scope) in self.instances(outer, &heading!(table, None), check)? {
                let mut gathering = self.with_defaults(&scope, &name)?;
                let holding = gathering.add_with(table.settings(), &table.when)?;
                let library = self.library(&scope, table, &holding)?;
                let (settings, wishes) = gathering.finish()?;
                self.targets.push(Declared {
                    name,
                    installed: library.linkage != Linkage::Object && table.install != Some(false),
                    kind: Kind::Library(library),
                    settings,
                    wishes,
                });
            }
        }
        Ok(())
    }

    pub(super) fn executables(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        let earlier = self.left_out.len();
        for table in &self.manifest.executable {
            table.when.iter().try_for_each(refuse_run_keys)?;
            let check = |scope: &Scope<'_>| check_names(scope, table.settings());
            for (name, scope) in self.instances(outer, &heading!(table, None), check)? {
                let installed = table.install != Some(false);
                self.program(name, &scope, table.settings(), &table.when, installed)?;
            }
        }
        let absent = self.left_out[earlier..].iter();
        self.programs
            .extend(absent.map(|absent| absent.name.clone()));
        Ok(())
    }

    pub(super) fn program(
        &mut self,
        name: Text,
        scope: &Scope<'_>,
        keys: SettingKeys<'_>,
        when: &[WhenTable],
        installed: bool,
    ) -> Result<(), Mistake> {
        when.iter().try_for_each(refuse_library_keys)?;
        let mut gathering = self.with_defaults(scope, &name)?;
        gathering.add_with(keys, when)?;
        let (settings, wishes) = gathering.finish()?;
        self.programs.insert(name.value.clone());
        self.targets.push(Declared {
            name,
            kind: Kind::Program,
            settings,
            wishes,
            installed,
        });
        Ok(())
    }

    /// Starts a target's settings with `[defaults]`. A library that they use does not use itself.
    fn with_defaults<'s>(&self, scope: &'s Scope<'s>, name: &Text) -> Result<Gathering<'s>, Mistake>
    where
        'a: 's,
    {
        let defaults = &self.manifest.defaults;
        defaults.when.iter().try_for_each(refuse_run_keys)?;
        defaults.when.iter().try_for_each(refuse_library_keys)?;
        let mut gathering = Gathering::new(scope, self.files);
        gathering.add_with(defaults.settings(), &defaults.when)?;
        gathering.wishes.retain(|wish| !wish.names.contains(name));
        Ok(gathering)
    }

    fn library(
        &self,
        scope: &Scope<'_>,
        table: &LibraryTable,
        holding: &[&WhenTable],
    ) -> Result<Library, Mistake> {
        let kind = holding
            .iter()
            .rev()
            .find_map(|when| when.kind.as_ref())
            .or(table.kind.as_ref());
        let more_headers = holding.iter().flat_map(|when| &when.headers);
        let headers: Vec<Text> = table.headers.iter().chain(more_headers).cloned().collect();
        let export_macro = table
            .export_macro
            .as_ref()
            .map(|name| checked_macro(scope, name))
            .transpose()?;
        let by_macro = export_macro.is_some();
        Ok(Library {
            linkage: choice(scope, kind, LINKAGES, "kind of library")?,
            headers: self.files.list(scope, &headers)?,
            hidden: table
                .visibility
                .map_or(by_macro, |chosen| chosen == Visibility::Hidden),
            export_macro,
            versions: self.versions(scope, table)?,
        })
    }

    fn versions(
        &self,
        scope: &Scope<'_>,
        table: &LibraryTable,
    ) -> Result<Option<(String, String)>, Mistake> {
        let full = self
            .manifest
            .project
            .version
            .as_ref()
            .map(|version| version.value.clone());
        let soversion = match &table.soversion {
            Some(written) => {
                let soversion = scope.one(&written.with(written.to_string()))?;
                crate::manifest::version_parts(&soversion)?;
                Some(soversion.value)
            }
            None => full
                .as_ref()
                .and_then(|full| full.split('.').next())
                .map(str::to_owned),
        };
        Ok(soversion.map(|soversion| (soversion.clone(), full.unwrap_or(soversion))))
    }
}

fn checked_macro(scope: &Scope<'_>, written: &Text) -> Result<Text, Mistake> {
    let name = scope.one(written)?;
    if is_identifier(&name) {
        return Ok(name);
    }
    Err(name
        .mistake(format!("`{name}` cannot be a macro's name"))
        .hint("write a C identifier, such as \"BLAS_API\""))
}

fn refuse_run_keys(when: &WhenTable) -> Result<(), Mistake> {
    let first = when.args.first().map(|arg| arg.offset);
    match first.or(when.env.keys().next().map(|name| name.offset)) {
        Some(offset) => Err(Mistake::new(
            offset,
            "`args` and `env` are for tests, benchmarks and tasks",
        )),
        None => Ok(()),
    }
}

fn refuse_library_keys(when: &WhenTable) -> Result<(), Mistake> {
    match when.kind.as_ref().or(when.headers.first()) {
        Some(key) => Err(key.mistake("`kind` and `headers` are for libraries")),
        None => Ok(()),
    }
}
