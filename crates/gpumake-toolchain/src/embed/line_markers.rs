//! The `#line` markers by which a compiler's messages name the user's files.
//!
//! They end up in the program, so they hold no path of the build machine.

use std::path::{Component, Path, PathBuf};

use crate::c_syntax::string_literal;
use crate::directives::Directive;
use crate::plain_path::without_dots;

/// What a marker calls a file: its path from `root`, if it is below that. Any other file is known by
/// how it was `written`, or only by its last part if that is absolute.
pub(super) fn name_of(file: &Path, root: &Path, written: &Path) -> PathBuf {
    let from_root = file.strip_prefix(root).ok().map(without_dots);
    let is_below = |path: &PathBuf| matches!(path.components().next(), Some(Component::Normal(_)));
    from_root
        .filter(is_below)
        .unwrap_or_else(|| match written.is_absolute() {
            true => file.file_name().unwrap_or_default().into(),
            false => without_dots(written),
        })
}

/// The name and the line numbers that a compiler would give one file.
pub(super) struct Numbering {
    /// As a string literal.
    name: String,
    /// A line of the file, and its number. They differ after the file's own `#line`.
    anchor: (usize, usize),
}

impl Numbering {
    pub(super) fn new(name: &Path) -> Self {
        Self {
            name: string_literal(name.as_os_str().as_encoded_bytes()),
            anchor: (1, 1),
        }
    }

    /// Takes over what a `#line 7` or a `# 7` in the file's `text` says, unless macros spell it.
    pub(super) fn follow(&mut self, directive: &Directive, text: &[u8]) {
        let (written, end) = match directive.keyword.as_str() {
            "line" => (
                String::from_utf8_lossy(&directive.argument),
                directive.span.end,
            ),
            number => (number.into(), directive.keyword_start + number.len()),
        };
        let Ok(number) = written.parse::<u32>() else {
            return;
        };
        self.anchor = (directive.next_line, number as usize);
        let rest = String::from_utf8_lossy(&text[end..directive.line_end]);
        let quoted = rest.trim_start().strip_prefix('"');
        if let Some((name, _)) = quoted.and_then(|it| it.split_once('"'))
            && !name.ends_with('\\')
        {
            self.name = format!("\"{name}\"");
        }
    }

    /// The marker to put before a line of the file.
    pub(super) fn marker(&self, line: usize) -> String {
        let (anchor, number) = self.anchor;
        format!("#line {} {}\n", number + (line - anchor), self.name)
    }
}
