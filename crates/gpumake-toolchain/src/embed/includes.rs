//! Inlines a source's local includes, so that it compiles at run time without any files.
//!
//! Nothing else is preprocessed, since the program still defines macros when it builds the source.
//! So an include inside an `#if` is inlined too, and stays inside that `#if`.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use gpumake_engine::Digest;

use super::error::{COUNT_LIMIT, DEPTH_LIMIT, EmbedError, SIZE_LIMIT};
use super::header_search::{File, HeaderSearch};
use super::macro_headers::MacroHeaders;
use super::rewriter::Rewriter;
use crate::Language;
use crate::c_syntax::has_word;
use crate::directives::{Directive, directives, has_guard, read_source};

/// Whether a file includes itself again is known only at run time, so it is inlined this many levels deep.
const MOST_OPEN_COPIES: usize = 3;

/// A source with its includes inlined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inlined {
    /// The text. Without includes, it is the file's own, after a marker that names an OpenCL file.
    pub text: Vec<u8>,
    /// Every file that was read, the source too.
    pub read: BTreeSet<PathBuf>,
    /// Every path that was searched and held no file. Creating a file there changes the text.
    pub absent: BTreeSet<PathBuf>,
}

/// Reads `source`, and inlines each include that is found beside its includer or in `folders`.
/// Messages name files by their paths from `root`, which is empty for the working folder.
pub fn inline_includes(
    source: &Path,
    folders: &[PathBuf],
    root: &Path,
) -> Result<Inlined, EmbedError> {
    let mut inliner = Inliner {
        search: HeaderSearch::new(folders, root),
        macros: MacroHeaders::default(),
        open: Vec::new(),
        once_only: HashMap::new(),
        count: 0,
        size: 0,
        text: Vec::new(),
    };
    let file = inliner.search.source(source);
    inliner.copy(&file, false)?;
    inliner.macros.check(&mut inliner.search)?;
    if inliner.count > 0 && has_word(&inliner.text, "__INCLUDE_LEVEL__") {
        return Err(EmbedError::IncludeLevel(source.to_owned()));
    }
    Ok(Inlined {
        text: inliner.text,
        read: inliner.search.found,
        absent: inliner.search.absent,
    })
}

struct Inliner<'a> {
    search: HeaderSearch<'a>,
    macros: MacroHeaders,
    /// The files being copied, outermost first, and whether a second inclusion of each is sure to be empty.
    open: Vec<(PathBuf, bool)>,
    /// The files with `#pragma once` by their contents, each with its number among those.
    once_only: HashMap<Digest, HashMap<PathBuf, usize>>,
    count: usize,
    size: usize,
    text: Vec<u8>,
}

impl Inliner<'_> {
    fn copy(&mut self, file: &File, is_conditional: bool) -> Result<(), EmbedError> {
        let (source, real) = (read_source(&file.path)?, fs_err::canonicalize(&file.path)?);
        let text = source.text();
        let (directives, is_included) = (directives(text), !self.open.is_empty());
        let is_guarded = has_guard(&directives);
        let starts_with_once = directives.first().is_some_and(Directive::is_pragma_once);
        self.enter(&real, text.len(), is_guarded || starts_with_once)?;
        self.macros.add_file(file);

        let has_once = is_included && directives.iter().any(Directive::is_pragma_once);
        let guard = has_once.then(|| self.guard_for(real, text));
        let mut rewriter = Rewriter::new(&source, &file.name, is_guarded, guard);
        if is_included || (Language::of(&file.path) == Some(Language::OpenCl) && !text.is_empty()) {
            rewriter.start(&mut self.text);
        }
        for directive in &directives {
            let is_conditional = is_conditional || rewriter.is_conditional();
            if let Some(included) = self.included(directive, file, is_conditional)? {
                rewriter.leave_out(directive, &mut self.text);
                self.include(&included, is_conditional)?;
                rewriter.resume(directive, &mut self.text);
            } else {
                let true_tests = self.true_include_tests(directive, text, file);
                rewriter.keep(directive, &true_tests, &mut self.text);
            }
        }
        rewriter.finish(is_included, &mut self.text);
        self.open.pop();
        Ok(())
    }

    fn enter(&mut self, real: &Path, size: usize, is_once: bool) -> Result<(), EmbedError> {
        if !self.open.is_empty() {
            self.count += 1;
            self.size += size;
        }
        self.open.push((real.to_owned(), is_once));
        if self.open.len() > DEPTH_LIMIT || self.count > COUNT_LIMIT || self.size > SIZE_LIMIT {
            return Err(EmbedError::TooLarge(self.open.swap_remove(0).0));
        }
        Ok(())
    }

    /// The macro that stands for a file's `#pragma once`. It comes from the contents, so that it also holds
    /// among sources that a program joins. Files with equal contents may still include different ones.
    fn guard_for(&mut self, real: PathBuf, text: &[u8]) -> String {
        let digest = Digest::of(text);
        let alike = self.once_only.entry(digest).or_default();
        let count = alike.len();
        let number = alike.entry(real).or_insert(count);
        format!("GPUMAKE_ONCE_{:.16}_{number}", digest.to_string())
    }

    /// The file that a directive includes. A conditional include may be missing.
    fn included(
        &mut self,
        directive: &Directive,
        includer: &File,
        is_conditional: bool,
    ) -> Result<Option<File>, EmbedError> {
        let Some(header) = directive.included() else {
            self.macros.are_used |= directive.is_include();
            return Ok(None);
        };
        let found = self.search.find(header, includer);
        if found.is_none() && header.is_quoted && !header.is_next && !is_conditional {
            let file = &includer.path;
            return Err(EmbedError::MissingInclude {
                name: header.name.display().to_string(),
                file: file.strip_prefix(self.search.root).unwrap_or(file).into(),
                line: directive.line,
            });
        }
        Ok(found)
    }

    fn include(&mut self, file: &File, is_conditional: bool) -> Result<(), EmbedError> {
        let real = fs_err::canonicalize(&file.path)?;
        let copies = Vec::from_iter(self.open.iter().filter(|(open, _)| *open == real));
        match copies.first() {
            Some((_, true)) => {}
            _ if copies.len() < MOST_OPEN_COPIES => self.copy(file, is_conditional)?,
            _ => self.text.extend(
                format!(
                    "#error gpumake inlines a file in itself only {MOST_OPEN_COPIES} levels deep"
                )
                .bytes(),
            ),
        }
        Ok(())
    }

    /// Where a directive asks `__has_include` for a file that is found, which is not there at run time. Any
    /// other header may be the compiler's own.
    fn true_include_tests(
        &mut self,
        directive: &Directive,
        text: &[u8],
        includer: &File,
    ) -> Vec<Range<usize>> {
        let (mut found, mut literal) = (Vec::new(), Vec::<Range<usize>>::new());
        for (span, header) in directive.include_tests(text) {
            let Some(header) = header else {
                self.macros.are_used = true;
                continue;
            };
            if literal.last().is_none_or(|last| last.end <= span.start) {
                found.extend(self.search.find(header, includer).map(|_| span.clone()));
                literal.push(span);
            }
        }
        self.macros.add_directive(directive, text, &literal);
        found
    }
}
