//! Inlines a source's local includes, so that it compiles at run time without any files.
//!
//! Nothing else is preprocessed, since the program still defines macros when it builds the source.
//! So an include inside an `#if` is inlined too, and stays inside that `#if`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, search};

use super::error::{COUNT_LIMIT, DEPTH_LIMIT, EmbedError, SIZE_LIMIT};
use super::line_markers::{Numbering, name_of};
use crate::directives::{Directive, Header, directives, has_guard};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Whether a file includes itself again is known only at run time, so it is inlined this many levels deep.
const MOST_OPEN_COPIES: usize = 3;

const OPENCL_EXTENSIONS: [&str; 3] = ["cl", "clcpp", "opencl"];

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
        source,
        folders,
        root,
        result: Inlined::default(),
        open: Vec::new(),
        count: 0,
        size: 0,
        tests_through_macro: false,
        named_for_macros: BTreeSet::new(),
    };
    let name = name_of(
        source,
        root,
        source.file_name().unwrap_or_default().as_ref(),
    );
    inliner.copy(source, &name, false)?;
    inliner.check_tests_through_macros()?;
    Ok(inliner.result)
}

pub(super) fn is_opencl(file: &Path) -> bool {
    (OPENCL_EXTENSIONS.iter()).any(|&known| file.extension() == Some(known.as_ref()))
}

struct Inliner<'a> {
    source: &'a Path,
    folders: &'a [PathBuf],
    root: &'a Path,
    result: Inlined,
    /// The files being copied, outermost first, and whether a second inclusion of each is sure to be empty.
    open: Vec<(PathBuf, bool)>,
    count: usize,
    size: usize,
    /// Whether macros spell the header of some `__has_include`.
    tests_through_macro: bool,
    /// Each name that such a macro could get, whether it is in quotes, and the file that has it.
    named_for_macros: BTreeSet<(PathBuf, bool, PathBuf)>,
}

/// The file that an include names, and what `#line` markers call it.
struct Included {
    path: PathBuf,
    name: PathBuf,
}

impl Inliner<'_> {
    /// `name` is what `#line` markers call the file.
    fn copy(&mut self, file: &Path, name: &Path, is_conditional: bool) -> Result<(), EmbedError> {
        let contents = fs_err::read(file)?;
        let text = contents.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&contents);
        self.result.read.insert(file.to_owned());
        let (directives, mut numbering) = (directives(text), Numbering::new(name));
        let is_guarded = has_guard(&directives);
        let starts_with_once = directives.first().is_some_and(Directive::is_pragma_once);
        self.enter(file, text.len(), is_guarded || starts_with_once)?;
        // The macro takes the place of `#pragma once`, which may be under a condition.
        let guard = (self.open.len() > 1 && directives.iter().any(Directive::is_pragma_once))
            .then(|| format!("GPUMAKE_ONCE_{:.16}", Digest::of(text).to_string()));
        guard
            .iter()
            .for_each(|guard| self.write(format!("#ifndef {guard}\n")));
        if self.open.len() > 1 {
            self.write(numbering.marker(1));
        } else if is_opencl(file) && !text.is_empty() {
            // A program may put the text after a string of its own that ends within a line.
            self.write(format!("\n{}", numbering.marker(1)));
        }
        let (mut copied, mut depth) = (0, -i32::from(is_guarded));
        let mut has_inlined = false;
        for directive in &directives {
            let keyword = directive.keyword.as_str();
            depth += directive.depth_change();
            let is_conditional = is_conditional || depth > 0;
            for span in self.true_include_tests(directive, text, (file, name)) {
                let breaks = "\\\n".repeat(search::find_all(&text[span.clone()], "\n").count());
                self.write([&text[copied..span.start], b"1 ", breaks.as_bytes()].concat());
                copied = span.end;
            }
            if let Some(included) = self.find(directive, (file, name), is_conditional)? {
                self.write(&text[copied..directive.span.start]);
                self.include(&included, is_conditional)?;
                self.write(format!("\n{}", numbering.marker(directive.next_line)));
                (copied, has_inlined) = (directive.line_end, true);
            } else if let Some(guard) = guard.as_ref().filter(|_| directive.is_pragma_once()) {
                self.write(&text[copied..directive.span.start]);
                let breaks = search::find_all(&text[directive.span.clone()], "\n").count();
                self.write(format!(
                    "#define {guard}\n{}",
                    numbering.marker(directive.line + breaks)
                ));
                copied = directive.span.end;
            } else if keyword == "line" && depth <= 0 {
                numbering.follow(directive, text);
            } else if has_inlined
                && (keyword == "endif" || keyword.starts_with("el"))
                && directive.line_end < text.len()
            {
                // In a branch that it skips, the compiler counts inlined lines but ignores markers.
                self.write(&text[copied..directive.line_end]);
                self.write(numbering.marker(directive.next_line));
                copied = directive.line_end;
            }
        }
        self.write(&text[copied..]);
        // A line that is continued must not take the next marker.
        if self.open.len() > 1 && text.trim_ascii_end().ends_with(b"\\") {
            self.write("\n");
        }
        if guard.is_some() {
            self.write("\n#endif");
        }
        self.open.pop();
        Ok(())
    }

    /// Where a directive asks `__has_include` for a file that is found, which is not there at run time. Any
    /// other header may be the compiler's own.
    fn true_include_tests(
        &mut self,
        directive: &Directive,
        text: &[u8],
        includer: (&Path, &Path),
    ) -> Vec<Range<usize>> {
        let mut spans = Vec::<Range<usize>>::new();
        for (span, header) in directive.include_tests(text) {
            self.tests_through_macro |= header.is_none();
            let is_apart = spans.last().is_none_or(|last| last.end <= span.start);
            if let Some(found) = header
                .filter(|_| is_apart)
                .and_then(|it| self.search(it, includer))
            {
                self.result.read.insert(found.path);
                spans.push(span);
            }
        }
        for (at, (name, is_local)) in directive.header_names(text) {
            if !spans.iter().any(|span| span.contains(&at)) {
                (self.named_for_macros).insert((name.to_owned(), is_local, includer.0.to_owned()));
            }
        }
        spans
    }

    /// Refuses a source in which a macro could hand `__has_include` the name of a file that is found.
    fn check_tests_through_macros(&mut self) -> Result<(), EmbedError> {
        if self.tests_through_macro {
            for (name, is_local, includer) in std::mem::take(&mut self.named_for_macros) {
                if self
                    .search((&name, is_local), (&includer, &includer))
                    .is_some()
                {
                    return Err(EmbedError::TestThroughMacro(name));
                }
            }
        }
        Ok(())
    }

    fn include(&mut self, included: &Included, is_conditional: bool) -> Result<(), EmbedError> {
        let real = fs_err::canonicalize(&included.path)?;
        let copies = Vec::from_iter(self.open.iter().filter(|(file, _)| *file == real));
        match copies.first() {
            Some((_, true)) => {}
            _ if copies.len() < MOST_OPEN_COPIES => {
                self.copy(&included.path, &included.name, is_conditional)?
            }
            _ => self.write(format!(
                "#error gpumake inlines a file in itself only {MOST_OPEN_COPIES} levels deep"
            )),
        }
        Ok(())
    }

    fn enter(&mut self, file: &Path, size: usize, is_once: bool) -> Result<(), EmbedError> {
        if !self.open.is_empty() {
            self.count += 1;
            self.size += size;
        }
        self.open.push((fs_err::canonicalize(file)?, is_once));
        if self.open.len() > DEPTH_LIMIT || self.count > COUNT_LIMIT || self.size > SIZE_LIMIT {
            return Err(EmbedError::TooLarge(self.source.to_owned()));
        }
        Ok(())
    }

    /// The file that a directive includes. A conditional include may be missing.
    fn find(
        &mut self,
        directive: &Directive,
        (includer, includer_name): (&Path, &Path),
        is_conditional: bool,
    ) -> Result<Option<Included>, EmbedError> {
        let Some((name, is_local)) = directive.included() else {
            return Ok(None);
        };
        let found = self.search((name, is_local), (includer, includer_name));
        if found.is_none() && is_local && !is_conditional {
            return Err(EmbedError::MissingInclude {
                name: name.display().to_string(),
                file: includer.strip_prefix(self.root).unwrap_or(includer).into(),
                line: directive.line,
            });
        }
        Ok(found)
    }

    fn search(
        &mut self,
        (name, is_local): Header<'_>,
        (includer, includer_name): (&Path, &Path),
    ) -> Option<Included> {
        // Each folder, and what markers call it if it is outside the root.
        let beside = (includer.parent().zip(includer_name.parent())).filter(|_| is_local);
        let others = self.folders.iter().map(|it| (it.as_path(), Path::new("")));
        for (folder, folder_name) in beside.into_iter().chain(others) {
            let path = folder.join(name);
            if path.is_file() {
                let name = name_of(&path, self.root, &folder_name.join(name));
                return Some(Included { path, name });
            }
            self.result.absent.insert(path);
        }
        None
    }

    fn write(&mut self, text: impl AsRef<[u8]>) {
        self.result.text.extend_from_slice(text.as_ref());
    }
}
