//! Finds the DLLs that a program imports, by the loader's own order of search.
//!
//! Those of Windows itself are left out, as Linux's kernel is. So are those that a program loads by
//! name while it runs, which its driver must know.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use object::read::pe::{ImageNtHeaders, PeFile, PeFile32, PeFile64};
use object::{LittleEndian, ReadCache, ReadRef};

use super::paths;
use crate::Command;
use crate::sys::records::Libraries;

/// There is no index of libraries.
pub(crate) const INDEX: &str = "";

/// The variables that change which libraries are loaded.
pub(crate) const VARIABLES: [&str; 2] = ["PATH", "SystemRoot"];

/// Names that the loader maps to DLLs of Windows, whatever files there are.
const API_SETS: [&str; 2] = ["api-ms-", "ext-ms-"];

/// Whether a file is a program or a DLL.
pub(crate) fn can_ask_about(file: &Path) -> io::Result<bool> {
    imports(file).map(|_| true)
}

pub(crate) fn libraries_of(command: &Command) -> io::Result<Libraries> {
    let [path, windows] = VARIABLES.map(|name| command.variable(name).unwrap_or_default());
    let (own, system) = (
        command.program.with_file_name(""),
        Path::new(&windows).join("System32"),
    );
    let others = std::env::split_paths(&path).map(|folder| command.directory.join(folder));
    let others = Vec::from_iter([command.directory.clone()].into_iter().chain(others));
    let (mut loaded, mut tried) = (Vec::new(), Vec::new());
    let (mut pending, mut seen) = (imports(&command.program)?, HashSet::new());
    while let Some(name) = pending.pop() {
        if API_SETS.iter().any(|set| name.starts_with(set)) || !seen.insert(name.clone()) {
            continue;
        }
        let further = if system.join(&name).is_file() {
            &[][..]
        } else {
            &others
        };
        for file in [&own]
            .into_iter()
            .chain(further)
            .map(|folder| folder.join(&name))
        {
            if file.is_file() {
                pending.extend(imports(&file)?);
                loaded.push(file);
                break;
            }
            tried.push(file);
        }
    }
    Ok(Libraries { loaded, tried })
}

/// The names of the DLLs that a file imports at once or on first use, in lower case.
fn imports(file: &Path) -> io::Result<Vec<String>> {
    let data = ReadCache::new(fs_err::File::open(file)?);
    let names = match PeFile64::parse(&data) {
        Ok(image) => names_in(&image),
        Err(_) => PeFile32::parse(&data).and_then(|image| names_in(&image)),
    };
    let names = names.map_err(|error| io::Error::other(format!("{}: {error}", file.display())))?;
    let text = |name| paths::from_bytes(name).to_string_lossy().to_lowercase();
    Ok(names.into_iter().map(text).collect())
}

fn names_in<'a, Headers: ImageNtHeaders>(
    image: &PeFile<'a, Headers, impl ReadRef<'a>>,
) -> object::Result<Vec<&'a [u8]>> {
    let mut names = Vec::new();
    if let Some(table) = image.import_table()? {
        for descriptor in table.descriptors()? {
            names.push(table.name(descriptor?.name.get(LittleEndian))?);
        }
    }
    let directories = image.data_directories();
    if let Some(table) =
        directories.delay_load_import_table(image.data(), &image.section_table())?
    {
        for descriptor in table.descriptors()? {
            names.push(table.name(descriptor?.dll_name_rva.get(LittleEndian))?);
        }
    }
    Ok(names)
}
