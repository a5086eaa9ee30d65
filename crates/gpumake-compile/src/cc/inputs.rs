//! Finds all that a compile of C or C++ depends on, by preprocessing its source once more.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Job, Observer, Output, Result, search};

use crate::headers::SearchPath;
use crate::literals::{self, Literals};
use crate::text::{self, Marker};
use crate::{depfile, response_file, stages};

/// Runs `compile`, and beside it the preprocessor on the source of `command`, which is that compile
/// without its outputs. It notes what the compile depended on, and gives its output.
pub(crate) fn observe_compile(
    job: &Job<'_>,
    observer: &mut Observer<'_>,
    search_path: &SearchPath,
    command: &Command,
    scratch: &Path,
    compile: &Action,
) -> Result<Output> {
    let [text, list] = ["+marked.i", "+marked.d"].map(|name| scratch.join(name));
    let listing = command.clone().args(["-MD", "-MF"]).arg(&list);
    let preprocess = || mark_clock(job, search_path, &listing, &text);
    let (output, literals) = std::thread::scope(|scope| {
        let beside = std::thread::Builder::new().spawn_scoped(scope, preprocess);
        let output = job.execute(compile);
        let joined = beside.map(|thread| thread.join().expect("it does not panic"));
        (output, joined.unwrap_or_else(|_| preprocess()))
    });
    let output = output?;
    match (literals?, listed(&list, &command.directory, scratch)) {
        _ if !output.status.success() => {}
        (Some(literals), Some(files)) => {
            note_volatile(observer, &literals);
            search_path.observe(observer, &[command], &files);
            observe_quoted(observer, &text, &command.directory, &output)?;
        }
        _ => observer.mark_uncacheable("the compiler gave no readable list of its headers"),
    }
    Ok(output)
}

/// Preprocesses the source of `command` into `text` with each use of the time marked, and reads its
/// literals. `None` if the preprocessor fails.
pub(crate) fn mark_clock(
    job: &Job<'_>,
    search_path: &SearchPath,
    command: &Command,
    text: &Path,
) -> Result<Option<Literals>> {
    // clang before 16 ignores the variable.
    let is_time_fixed =
        !search_path.installation.is_clang && command.variable("SOURCE_DATE_EPOCH").is_some();
    let marked = (command.clone().args(["-E", "-w"]))
        .args(literals::clock_options(is_time_fixed))
        .arg("-o")
        .arg(text);
    let marked = response_file::shorten(marked, &text.with_added_extension("arguments"))?;
    let output = job.execute(&Action::new(stages::PREPROCESS, marked))?;
    Ok(output
        .status
        .success()
        .then(|| Literals::of_file(text))
        .transpose()?)
}

pub(crate) fn note_volatile(observer: &mut Observer<'_>, literals: &Literals) {
    if let Some(volatile) = literals.volatile {
        observer.mark_uncacheable(format!("the code uses {volatile}"));
    }
}

/// Notes the files whose lines the messages may quote, which `#line` can name without including them.
pub(crate) fn observe_quoted(
    observer: &mut Observer<'_>,
    text: &Path,
    directory: &Path,
    output: &Output,
) -> std::io::Result<()> {
    if output.stderr.is_empty() {
        return Ok(());
    }
    let mut names = std::collections::BTreeSet::new();
    text::for_each_line(text, |line| {
        names.extend(Marker::read(line).and_then(|marker| marker.file()));
        Ok(())
    })?;
    for name in names {
        let path = directory.join(&name);
        if !observer.has_read(&path)
            && search::contains(&output.stderr, [name.as_os_str().as_bytes(), b":"].concat())
            && observer.probe(directory, &name)
        {
            observer.contents(&path);
        }
    }
    Ok(())
}

/// The files outside `scratch` that the depfile `list` names, unless it names none at all.
pub(crate) fn listed(list: &Path, directory: &Path, scratch: &Path) -> Option<Vec<PathBuf>> {
    let listed = depfile::prerequisites(&std::fs::read(list).ok()?);
    let files = listed
        .iter()
        .map(|file| directory.join(OsStr::from_bytes(file)));
    (!listed.is_empty()).then(|| files.filter(|file| !file.starts_with(scratch)).collect())
}
