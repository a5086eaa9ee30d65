//! Runs the preprocessor on a C or C++ file, to find all that its compile depends on. A depfile
//! alone would not show what macros expand to.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Observations, Observer, Output};
use gpumake_toolchain::Dialect;

use super::arguments::Arguments;
use super::source_kind::SourceKind;
use super::summary::Summary;
use super::{macros, named_files};
use crate::formats::{depfile, literals, response_file};
use crate::headers::PRECOMPILED;
use crate::pass_through::Stop;
use crate::plan::Context;
use crate::stages;

/// The name of the preprocessed source in the scratch folder.
pub(crate) const TEXT: &str = "+preprocessed.i";

pub(crate) struct Inputs {
    pub(super) summary: Summary,
    /// The source and its headers, by absolute path.
    pub(super) headers: Vec<PathBuf>,
    /// The files that options or `#line` name, by absolute path.
    pub(super) named: Vec<PathBuf>,
    pub(crate) observations: Observations,
    /// Whether the text is all that the compiler will read of the headers, and the preprocessor had
    /// nothing to say.
    pub(super) is_faithful: bool,
}

/// A compile without its outputs.
pub(crate) struct Source<'a> {
    pub(crate) context: &'a Context<'a>,
    /// A driver with the options for its preprocessor, or clang's `-cc1` with no action.
    pub(crate) command: &'a Command,
    pub(crate) arguments: &'a Arguments,
}

/// What one run of the preprocessor gave.
struct Run {
    summary: Summary,
    headers: Vec<PathBuf>,
    is_silent: bool,
}

impl Source<'_> {
    /// The inputs, or the reason that the result must not be stored. The source is preprocessed into
    /// `text`. A `depfile` is written too, given its options and its path.
    pub(crate) fn inputs(
        &self,
        text: &Path,
        depfile: Option<(&[String], &Path)>,
    ) -> Result<Result<Inputs, String>, Stop> {
        let context = self.context;
        let Some(mut run) = self.preprocess(text, depfile, None)? else {
            return Ok(Err(depfile::UNREADABLE.into()));
        };
        let is_gcc = context.host_dialect() == Dialect::Gcc;
        if run.summary.changes_target && is_gcc && self.arguments.kind.language() == "c" {
            return Ok(Err(
                "the preprocessor does not show what follows `#pragma GCC target`".into(),
            ));
        }
        let mut observer = Observer::since(context.cache(), context.started);
        (context.search_path).observe(&mut observer, &[self.command], &run.headers);
        let is_precompiled = |it: &Path| {
            PRECOMPILED
                .iter()
                .any(|end| it.extension() == Some(end.as_ref()))
        };
        let has_precompiled = observer.files().any(is_precompiled);
        // gcc takes a precompiled header that is out of date, after which it may include other files.
        if has_precompiled && is_gcc {
            let text = text.with_extension("precompiled");
            let Some(other) = self.preprocess(&text, None, Some("-fpch-preprocess"))? else {
                return Ok(Err(depfile::UNREADABLE.into()));
            };
            (context.search_path).observe(&mut observer, &[self.command], &other.headers);
            run.summary.literals.volatile = run
                .summary
                .literals
                .volatile
                .or(other.summary.literals.volatile);
        }
        let named = self.observe_named(&run.summary, &mut observer);
        let assembly = matches!(self.arguments.kind, SourceKind::Assembly { .. });
        if assembly {
            run.summary.literals.take_assembly(&fs_err::read(text)?);
        }
        let is_header = matches!(self.arguments.kind, SourceKind::Header(_));
        let observations = run.summary.literals.observations().and(observer.finish());
        Ok(observations.map(|observations| Inputs {
            is_faithful: run.is_silent
                && !has_precompiled
                && !is_header
                && !self.arguments.has("-include-pch"),
            summary: run.summary,
            headers: run.headers,
            named,
            observations,
        }))
    }

    /// `None` if the preprocessor fails.
    fn preprocess(
        &self,
        text: &Path,
        depfile: Option<(&[String], &Path)>,
        option: Option<&str>,
    ) -> Result<Option<Run>, Stop> {
        let (context, directory) = (self.context, &self.command.directory);
        let mut headers = vec![directory.join(&self.arguments.source)];
        let (mut is_silent, mut listing) = (true, headers[0].clone());
        if self.arguments.kind.is_preprocessed_here() {
            let own_list = text.with_extension("d");
            let own = [OsString::from("-MD"), "-MF".into(), own_list.clone().into()];
            let (options, list) = match depfile {
                Some((options, list)) => (options.iter().map(OsString::from).collect(), list),
                None => (own.to_vec(), &*own_list),
            };
            listing = text.with_added_extension("macros");
            let command = self.command.clone().args(options).args(option);
            let output = mark_clock(context, command.arg(macros::LIST_OPTION), &listing)?;
            let listed = depfile::headers(list, directory, context.scratch);
            let Some(listed) = listed.filter(|_| output.status.success()) else {
                return Ok(None);
            };
            headers.extend(listed);
            is_silent = output == Output::default();
        }
        let summary = Summary::read(&listing, text, directory)?;
        // `-MMD` lists no system header.
        let included = summary
            .included
            .iter()
            .filter(|_| self.arguments.kind.is_preprocessed_here());
        headers.extend(included.map(|file| directory.join(file)));
        let mut seen = HashSet::new();
        headers.retain(|file| seen.insert(file.as_os_str().to_owned()));
        Ok(Some(Run {
            summary,
            headers,
            is_silent,
        }))
    }

    fn observe_named(&self, summary: &Summary, observer: &mut Observer<'_>) -> Vec<PathBuf> {
        let directory = &self.command.directory;
        let mut named = named_files::candidates(self.arguments, directory);
        // Messages quote the lines of a file that `#line` names.
        let is_new = |name: &&PathBuf| !observer.has_read(&directory.join(name));
        named.extend(summary.named.iter().filter(is_new).cloned());
        named.retain(|name| observer.probe(directory, name) && directory.join(name).is_file());
        let named = Vec::from_iter(named.iter().map(|name| directory.join(name)));
        named.iter().for_each(|file| observer.read(file));
        named
    }
}

/// Preprocesses `source` into `text`, with each use of the time marked.
pub(super) fn mark_clock(
    context: &Context<'_>,
    source: Command,
    text: &Path,
) -> Result<Output, Stop> {
    let is_gcc = context.host_dialect() == Dialect::Gcc;
    // clang before 16 ignores the variable.
    let is_fixed = is_gcc && source.variable("SOURCE_DATE_EPOCH").is_some();
    let marks = literals::clock_options(is_fixed, &source.args);
    let is_clang_driver = !is_gcc && source.args.first().is_none_or(|first| first != "-cc1");
    let marked = (source.args(marks).arg("-Wno-builtin-macro-redefined"))
        .args(is_clang_driver.then_some("-Qunused-arguments"))
        .args(["-E", "-o"]);
    let marked = response_file::shorten(marked.arg(text), &text.with_added_extension("args"))?;
    Ok(context
        .job
        .execute(&Action::new(stages::PREPROCESS, marked))?)
}
