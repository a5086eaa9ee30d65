//! Finds what a package's CMake code depended on. CMake's file API lists only the code itself, and not
//! what that reads, tests or searches.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

/// One line of `--trace-format=json-v1`. The first line has only a version.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Call {
    cmd: String,
    args: Vec<String>,
}

/// Has CMake write each command to the file `trace`, and print each place that it searches.
pub(super) fn options(trace: &Path) -> [OsString; 4] {
    let redirect = ["--trace-redirect".as_ref(), trace.as_os_str()].join("=".as_ref());
    let [expand, format, find] = ["--trace-expand", "--trace-format=json-v1", "--debug-find"];
    [expand.into(), format.into(), find.into(), redirect]
}

/// Every absolute path that the package's commands or the log of their `searches` name, present or not.
/// `None` if a command may have read any other.
pub(super) fn inputs(trace: &Path, searches: &str) -> io::Result<Option<BTreeSet<PathBuf>>> {
    let text = fs_err::read(trace)?;
    let calls = serde_json::Deserializer::from_slice(&text).into_iter::<Call>();
    let calls = calls.collect::<Result<Vec<_>, _>>()?;
    // The commands before it examine the compilers, which are part of the key.
    let start = calls.iter().position(|call| call.is("find_package"));
    let calls = &calls[start.unwrap_or(0)..];
    if calls.iter().any(Call::has_unknown_inputs) {
        return Ok(None);
    }
    let args = calls.iter().flat_map(|call| &call.args);
    let names = args.flat_map(|list| list.split(';'));
    let names = names.chain(searches.lines().map(str::trim)).map(Path::new);
    let paths = names.filter(|name| name.is_absolute());
    Ok(Some(
        paths
            .flat_map(|it| [it.to_owned(), before_pattern(it)])
            .collect(),
    ))
}

impl Call {
    fn is(&self, command: &str) -> bool {
        self.cmd.eq_ignore_ascii_case(command)
    }

    fn has_unknown_inputs(&self) -> bool {
        self.is("execute_process")
            || self.is("exec_program")
            || self.is("file") && self.args.first().is_some_and(|it| it == "GLOB_RECURSE")
    }
}

/// The folder in which a glob or a regular expression is matched, or else the whole path.
fn before_pattern(path: &Path) -> PathBuf {
    let parts = path.iter();
    parts
        .take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '(']))
        .collect()
}
