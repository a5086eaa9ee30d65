//! Renumbers the lines in PTX that was made with `-lineinfo`.
//!
//! ```text
//! .loc  1 12 5, function_name $L__info_string0, inlined_at 2 30 9
//! .file 1 "/project/k.cu"
//! ```

use std::collections::HashMap;
use std::path::Path;

use super::alignment::Renumbering;
use crate::formats::text;

/// The words that a file's number and a line's number follow.
const POSITION_STARTS: [&str; 2] = [".loc", "inlined_at"];

/// The PTX with its new lines. `None` if it has a line that has gone, or lines anywhere else.
pub(super) fn renumber(ptx: &str, renumbering: &Renumbering, directory: &Path) -> Option<String> {
    let mut files = HashMap::new();
    for line in ptx.lines().filter(|line| first_word(line) == ".file") {
        let (start, quoted) = line.split_once('"')?;
        let path = directory.join(text::unescape_path(quoted.strip_suffix('"')?.as_bytes()));
        files.insert(start.split_whitespace().nth(1)?, renumbering.of_file(&path));
    }
    let (mut renumbered, mut in_assembly) = (String::with_capacity(ptx.len()), false);
    for line in ptx.split_inclusive('\n') {
        match first_word(line) {
            // The user's own directives must stay as they are, and may be spelled in any way.
            _ if in_assembly && (line.contains(".loc ") || line.contains(".loc\t")) => return None,
            ".section" if line.contains(".debug_info") || line.contains(".debug_line") => {
                return None;
            }
            ".loc" => {
                renumbered += &renumber_positions(line, |file, line| files.get(file)?(line))?;
                continue;
            }
            "//" if line.trim_end().ends_with(" inline asm") => {
                in_assembly = line.contains("begin")
            }
            _ => {}
        }
        renumbered += line;
    }
    Some(renumbered)
}

fn renumber_positions(line: &str, new: impl Fn(&str, usize) -> Option<usize>) -> Option<String> {
    let (mut renumbered, mut before) = (String::new(), ["", ""]);
    for piece in line.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        // Line 0 marks code that has no one position.
        if POSITION_STARTS.contains(&before[0]) && word != "0" {
            renumbered += &new(before[1], word.parse().ok()?)?.to_string();
            renumbered += &piece[word.len()..];
        } else {
            renumbered += piece;
        }
        if !word.is_empty() {
            before = [before[1], word];
        }
    }
    Some(renumbered)
}

fn first_word(line: &str) -> &str {
    line.split_ascii_whitespace().next().unwrap_or_default()
}
