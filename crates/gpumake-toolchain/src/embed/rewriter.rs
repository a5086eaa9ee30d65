//! Copies one file around its inlined includes, so that each of its lines keeps its number.

use std::ops::Range;
use std::path::Path;

use gpumake_engine::search;

use super::line_markers::Numbering;
use crate::directives::{ConditionPart, Directive, Source};

pub(super) struct Rewriter<'a> {
    text: &'a [u8],
    /// What is copied. Its offsets are those of `text`.
    written: &'a [u8],
    /// How much of the text is copied or left out.
    done: usize,
    numbering: Numbering,
    /// Whether it has an include guard of its own.
    is_guarded: bool,
    /// The macro that takes the place of `#pragma once`, which may be under a condition.
    guard: Option<String>,
    /// For each open `#if`, how many more were opened in place of its `#elif`s.
    conditions: Vec<usize>,
    /// Whether lines were added. In a branch that it skips, the compiler counts them but ignores markers.
    has_grown: bool,
}

impl<'a> Rewriter<'a> {
    /// `name` is what markers call the file.
    pub(super) fn new(
        source: &'a Source,
        name: &Path,
        is_guarded: bool,
        guard: Option<String>,
    ) -> Self {
        Self {
            is_guarded,
            text: source.text(),
            written: &source.written,
            done: 0,
            numbering: Numbering::new(name),
            guard,
            conditions: Vec::new(),
            has_grown: false,
        }
    }

    /// Whether a condition is open, other than an include guard.
    pub(super) fn is_conditional(&self) -> bool {
        self.conditions.len() > usize::from(self.is_guarded)
    }

    /// Starts a line, since a program may put the text after a string of its own that ends within one.
    pub(super) fn start(&self, output: &mut Vec<u8>) {
        if let Some(guard) = &self.guard {
            output.extend(format!("#ifndef {guard}").bytes());
        }
        self.mark(1, output);
    }

    /// Copies up to an include, whose file follows.
    pub(super) fn leave_out(&mut self, include: &Directive, output: &mut Vec<u8>) {
        self.replace(include.span.start..include.line_end, "", output);
    }

    /// Goes on after that file.
    pub(super) fn resume(&mut self, include: &Directive, output: &mut Vec<u8>) {
        self.has_grown = true;
        self.mark(include.next_line, output);
    }

    /// Copies any other directive, with `1` for each of its `true_tests`.
    pub(super) fn keep(
        &mut self,
        directive: &Directive,
        true_tests: &[Range<usize>],
        output: &mut Vec<u8>,
    ) {
        let is_conditional = self.is_conditional();
        if self.has_grown && directive.keyword.starts_with("elif") {
            self.split_elif(directive, output);
        }
        for span in true_tests {
            self.replace(
                span.clone(),
                &format!("1 {}", "\\\n".repeat(self.lines(span))),
                output,
            );
        }
        match directive.condition_part() {
            Some(ConditionPart::Start) => self.conditions.push(0),
            Some(ConditionPart::End) => {
                let added = self.conditions.pop().unwrap_or_default();
                let start = directive.span.start;
                self.replace(start..start, &"#endif\n".repeat(added), output);
                self.mark_after(directive, output);
            }
            Some(ConditionPart::Branch) => self.mark_after(directive, output),
            _ if directive.is_pragma_once() => self.define_guard(directive, output),
            _ if is_conditional => {}
            _ => self.numbering.follow(directive, self.text),
        }
    }

    pub(super) fn finish(mut self, is_included: bool, output: &mut Vec<u8>) {
        self.replace(self.text.len()..self.text.len(), "", output);
        // A line that is continued must not take the next marker.
        if is_included && self.text.trim_ascii_end().ends_with(b"\\") {
            output.push(b'\n');
        }
        if self.guard.is_some() {
            output.extend(b"\n#endif");
        }
    }

    /// Makes it `#else` and `#if`, so that a marker comes before its condition.
    fn split_elif(&mut self, elif: &Directive, output: &mut Vec<u8>) {
        let Some(added) = self.conditions.last_mut() else {
            return;
        };
        *added += 1;
        let span = elif.span.start..elif.keyword_start + "el".len();
        let marker = self.numbering.marker(elif.line + self.lines(&span));
        self.replace(span, &format!("#else\n{marker}#"), output);
    }

    fn define_guard(&mut self, once: &Directive, output: &mut Vec<u8>) {
        if let Some(guard) = &self.guard {
            self.replace(once.span.clone(), &format!("#define {guard}"), output);
            self.mark(once.line + self.lines(&once.span), output);
            self.has_grown = true;
        }
    }

    fn mark_after(&mut self, directive: &Directive, output: &mut Vec<u8>) {
        let end = directive.line_end;
        if self.has_grown && end < self.text.len() {
            self.replace(
                end..end,
                &self.numbering.marker(directive.next_line),
                output,
            );
        }
    }

    fn mark(&self, line: usize, output: &mut Vec<u8>) {
        output.push(b'\n');
        output.extend(self.numbering.marker(line).bytes());
    }

    fn replace(&mut self, span: Range<usize>, new: &str, output: &mut Vec<u8>) {
        output.extend(&self.written[self.done..span.start]);
        output.extend(new.bytes());
        self.done = span.end;
    }

    /// How many lines end in a part of the text.
    fn lines(&self, span: &Range<usize>) -> usize {
        search::find_all(&self.text[span.clone()], "\n").count()
    }
}
