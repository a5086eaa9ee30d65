//! Resolves a program's `data`: the files that are copied beside it.

use std::path::PathBuf;

use super::workspace::NamedUse;
use crate::files::{Files, inside};
use crate::manifest::{DataTable, Located, Mistake, Text, TextOrTable};
use crate::scope::Scope;
use crate::target::DataFile;

#[derive(Default)]
pub(super) struct Data {
    pub(super) files: Vec<DataFile>,
    /// The targets whose files are copied, each with its folder.
    pub(super) targets: Vec<(NamedUse, PathBuf)>,
}

impl Data {
    pub(super) fn resolve(
        entries: &[Located<TextOrTable<DataTable>>],
        scope: &Scope<'_>,
        files: Files<'_>,
    ) -> Result<Self, Mistake> {
        let mut data = Self::default();
        for entry in entries {
            let (path, target, to) = match &entry.value {
                TextOrTable::Text(text) => (Some(entry.with(text.clone())), None, None),
                TextOrTable::Table(table) => (
                    table.path.clone(),
                    table.target.as_ref(),
                    scope.optional(&table.to)?,
                ),
            };
            let folder = folder(to)?;
            match (path, target) {
                (Some(path), None) => {
                    for pattern in scope.expand(&path)? {
                        let found = files.with_names(&pattern)?;
                        scope.count_files(found.len(), &pattern)?;
                        (data.files).extend(found.into_iter().map(|(source, name)| DataFile {
                            source,
                            destination: folder.join(name),
                        }));
                    }
                }
                (None, Some(target)) => {
                    let used = scope.expand(target)?.into_iter().map(NamedUse::needed);
                    data.targets.extend(used.map(|used| (used, folder.clone())));
                }
                _ => return Err(entry.mistake("this entry needs either `path` or `target`")),
            }
        }
        Ok(data)
    }
}

fn folder(written: Option<Text>) -> Result<PathBuf, Mistake> {
    let Some(folder) = written.filter(|folder| !["", "."].contains(&folder.as_str())) else {
        return Ok(PathBuf::new());
    };
    inside(&folder)
        .ok_or_else(|| folder.mistake(format!("`{folder}` is not a folder below the program's")))
}
