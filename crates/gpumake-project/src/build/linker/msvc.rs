//! Finds every file that a link by `link` or `lld-link` may depend on.
//!
//! Neither writes a dependency file, and objects and libraries name further libraries. So every
//! library in a folder that is searched counts as an input, and so does its absence from the others.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::Command;
use gpumake_engine::search::find;
use indexmap::IndexSet;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

use crate::plan::ToolCall;

/// The variables that add arguments.
const ARGUMENT_VARIABLES: [&str; 2] = ["LINK", "_LINK_"];

/// The options whose values are files to write.
const OUTPUT_OPTIONS: [&str; 6] = ["out", "implib", "pdb", "map", "ilk", "manifestfile"];

/// The options with which `lld-link` finds folders of libraries by itself.
const SEARCHING_OPTIONS: [&str; 3] = ["winsysroot", "vctoolsdir", "winsdkdir"];

/// The absolute paths, present or absent, that `link` depends on, besides the inputs of `call`. An
/// error says why they cannot be known.
pub(crate) fn inputs(link: &Command, call: &ToolCall) -> io::Result<IndexSet<PathBuf>> {
    let unknown = |reason: &str| Err(io::Error::other(reason.to_owned()));
    let is_set = |name: &&str| link.variable(name).is_some_and(|value| !value.is_empty());
    if ARGUMENT_VARIABLES.iter().any(is_set) {
        return unknown("LINK or _LINK_ adds arguments");
    }
    let root = &link.directory;
    let listed = link.variable("LIB").unwrap_or_default();
    let listed = listed.to_string_lossy();
    let mut folders = Vec::from_iter(
        listed
            .split(';')
            .filter(|it| !it.is_empty())
            .map(|it| root.join(it)),
    );
    let own: IndexSet<&Path> = call.inputs.iter().map(PathBuf::as_path).collect();
    let mut names = IndexSet::<PathBuf>::new();
    for arg in link.args.iter().filter(|arg| !own.contains(Path::new(arg))) {
        let arg = arg.to_string_lossy();
        let option = arg
            .strip_prefix(['-', '/'])
            .and_then(|it| it.split_once(':'));
        match option.map(|(name, value)| (name.to_ascii_lowercase(), value)) {
            _ if arg.starts_with('@') => return unknown("a flag names a response file"),
            Some((name, _)) if SEARCHING_OPTIONS.contains(&&*name) => {
                return unknown("the linker chooses its own search path");
            }
            Some((name, _)) if OUTPUT_OPTIONS.contains(&&*name) => {}
            Some((name, folder)) if name == "libpath" => folders.push(root.join(folder)),
            Some((_, value)) => names.extend(file_named(value.trim_start_matches('@'))),
            None if arg.starts_with('-') => {}
            None => names.extend([PathBuf::from(&*arg)]),
        }
    }
    for input in own {
        let bytes = fs_err::read(root.join(input))?;
        names.extend(directives(&bytes).into_iter().flat_map(default_libraries));
    }
    let searched = || folders.iter().chain([root]);
    for entry in searched().flat_map(std::fs::read_dir).flatten() {
        let name = PathBuf::from(entry?.file_name());
        if (name.extension()).is_some_and(|it| it.eq_ignore_ascii_case("lib")) {
            names.insert(name);
        }
    }
    let everywhere = searched().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    Ok(folders.iter().cloned().chain(everywhere).collect())
}

/// The text with which an object, or each object in a library, instructs the linker.
fn directives(bytes: &[u8]) -> Vec<&[u8]> {
    if let Ok(archive) = ArchiveFile::parse(bytes) {
        let members = archive.members().flatten();
        let contents = members.flat_map(|member| member.data(bytes));
        return contents.flat_map(directives).collect();
    }
    match object::File::parse(bytes) {
        Ok(object) => {
            let sections = object.sections().filter(|it| it.name() == Ok(".drectve"));
            sections.flat_map(|it| it.data()).collect()
        }
        // An object for link-time optimisation has no sections.
        Err(_) => vec![bytes],
    }
}

/// The libraries that directives ask for.
fn default_libraries(mut bytes: &[u8]) -> Vec<PathBuf> {
    const DIRECTIVE: &str = "/DEFAULTLIB:";
    let mut names = Vec::new();
    while let Some(start) = find(bytes, DIRECTIVE) {
        bytes = &bytes[start + DIRECTIVE.len()..];
        let value = match bytes {
            [b'"', quoted @ ..] => quoted.split(|&byte| byte == b'"').next(),
            plain => plain.split(|byte| *byte <= b' ').next(),
        };
        names.extend(file_named(&String::from_utf8_lossy(
            value.unwrap_or_default(),
        )));
    }
    names
}

/// The file that an option's value may name. A library's extension may be left out.
fn file_named(value: &str) -> Option<PathBuf> {
    match Path::new(value).extension() {
        _ if value.is_empty() || value.contains(['\0', '"', '*', '?', '<', '>', '|']) => None,
        Some(_) => Some(value.into()),
        None => Some(format!("{value}.lib").into()),
    }
}
