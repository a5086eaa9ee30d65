//! Finds what a package's CMake code depended on. CMake's file API lists only the code itself, and not
//! what that reads, tests or searches.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use gpumake_compile::depfile;
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

const FILE: &str = "trace.json";
const GLOB_CHARACTERS: [char; 3] = ['*', '?', '['];

/// One line of `--trace-format=json-v1`. The first line has only a version.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Call {
    cmd: String,
    args: Vec<String>,
}

/// Has CMake write each command to a file in `scratch`, print each place that it searches, and keep the
/// depfiles of its test compiles.
pub(super) fn options(scratch: &Path) -> Vec<OsString> {
    let mut redirect = OsString::from("--trace-redirect=");
    redirect.push(scratch.join(FILE));
    let switches = [
        "--trace-expand",
        "--trace-format=json-v1",
        "--debug-find",
        "--debug-trycompile",
    ];
    switches
        .map(OsString::from)
        .into_iter()
        .chain([redirect])
        .collect()
}

/// Every absolute path that the package's commands, its test compiles or the log of its `searches` name,
/// present or not. `None` if a command may have read any other.
pub(super) fn inputs(scratch: &Path, searches: &str) -> io::Result<Option<BTreeSet<PathBuf>>> {
    let text = fs_err::read(scratch.join(FILE))?;
    let calls = serde_json::Deserializer::from_slice(&text).into_iter::<Call>();
    let calls = calls.collect::<Result<Vec<_>, _>>()?;
    // The commands before it examine the compilers, which are part of the key.
    let start = calls.iter().position(|call| call.is("find_package"));
    let calls = &calls[start.unwrap_or(0)..];
    let headers = headers_of_test_compiles(scratch);
    // A compile that lacks a header writes no depfile.
    let compiles = calls.iter().filter(|call| call.is("try_compile")).count();
    if calls.iter().any(Call::has_unknown_inputs) || headers.len() < compiles {
        return Ok(None);
    }
    let names = calls.iter().flat_map(Call::names);
    let names = names.chain(searches.lines().map(str::trim).map(Path::new));
    let paths = names.filter(|name| name.is_absolute());
    let paths = paths.flat_map(|it| [it.to_owned(), before_pattern(it)]);
    Ok(Some(paths.chain(headers.into_iter().flatten()).collect()))
}

fn headers_of_test_compiles(scratch: &Path) -> Vec<Vec<PathBuf>> {
    let files = WalkDir::new(scratch)
        .into_iter()
        .flatten()
        .map(DirEntry::into_path);
    // The linker's list is `link.d`.
    let is_depfile = |it: &PathBuf| it.extension() == Some("d".as_ref()) && !it.ends_with("link.d");
    let depfiles = files.filter(is_depfile);
    Vec::from_iter(depfiles.filter_map(|it| depfile::headers(&it, scratch, scratch)))
}

impl Call {
    fn is(&self, command: &str) -> bool {
        self.cmd.eq_ignore_ascii_case(command)
    }

    fn names(&self) -> impl Iterator<Item = &Path> {
        self.args
            .iter()
            .flat_map(|list| list.split(';'))
            .map(Path::new)
    }

    /// Whether it runs a program, or matches a pattern in more than one folder.
    fn has_unknown_inputs(&self) -> bool {
        let is_file = |mode| self.is("file") && self.args.first().is_some_and(|it| it == mode);
        let has_glob = |path: &Path| path.to_string_lossy().contains(GLOB_CHARACTERS);
        let is_search = self.cmd.to_lowercase().starts_with("find_");
        ["execute_process", "exec_program", "try_run"]
            .iter()
            .any(|it| self.is(it))
            || is_file("GLOB_RECURSE")
            || is_file("GLOB") && self.names().filter_map(Path::parent).any(has_glob)
            || is_search && self.names().filter(|it| it.is_absolute()).any(has_glob)
    }
}

/// The folder in which a glob or a regular expression is matched, or else the whole path.
fn before_pattern(path: &Path) -> PathBuf {
    let is_special = |it| it == '(' || GLOB_CHARACTERS.contains(&it);
    let is_plain = |part: &&OsStr| !part.to_string_lossy().contains(is_special);
    path.iter().take_while(is_plain).collect()
}
