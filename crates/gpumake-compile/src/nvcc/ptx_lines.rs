//! The source positions in PTX that was made with `-lineinfo`.
//!
//! ```text
//! .loc  1 12 5, function_name $L__info_string0, inlined_at 2 30 9
//! .file 1 "/project/k.cu"
//! ```

use std::collections::HashMap;

/// A file's number, and a line of it.
pub(super) type Position = (usize, usize);

/// The words that a position follows.
const POSITION_STARTS: [&str; 2] = [".loc", "inlined_at"];

/// The name of each file by its number, still escaped.
pub(super) fn files(ptx: &str) -> Option<HashMap<usize, &str>> {
    let directives = ptx.lines().filter(|line| first_word(line) == ".file");
    let plain = directives.map(|line| file_of(line.as_bytes()).filter(|_| line.ends_with('"')));
    plain
        .map(|file| file.and_then(|(number, name)| Some((number, str::from_utf8(name).ok()?))))
        .collect()
}

/// The number and the escaped name in a `.file` directive, which may go on with a time and a size.
pub(super) fn file_of(line: &[u8]) -> Option<(usize, &[u8])> {
    let operands = line.trim_ascii_start().strip_prefix(b".file")?;
    let is_quote = |byte: &u8| *byte == b'"';
    let (open, close) = (
        operands.iter().position(is_quote)?,
        operands.iter().rposition(is_quote)?,
    );
    let number = str::from_utf8(&operands[..open])
        .ok()?
        .trim()
        .parse()
        .ok()?;
    Some((number, operands.get(open + 1..close)?))
}

/// The PTX with each position changed. `None` if one cannot be, or if it has lines anywhere else.
pub(super) fn rewrite(
    ptx: &str,
    mut change: impl FnMut(Position) -> Option<Position>,
) -> Option<String> {
    let (mut rewritten, mut in_assembly) = (String::with_capacity(ptx.len()), false);
    for line in ptx.split_inclusive('\n') {
        match first_word(line) {
            // The user's own directives must stay as they are, and may be spelled in any way.
            _ if in_assembly && (line.contains(".loc ") || line.contains(".loc\t")) => return None,
            ".section" if line.contains(".debug_info") || line.contains(".debug_line") => {
                return None;
            }
            ".loc" => {
                rewrite_directive(line, &mut change, &mut rewritten)?;
                continue;
            }
            "//" if line.trim_end().ends_with(" inline asm") => {
                in_assembly = line.contains("begin")
            }
            _ => {}
        }
        rewritten += line;
    }
    Some(rewritten)
}

fn rewrite_directive(
    line: &str,
    mut change: impl FnMut(Position) -> Option<Position>,
    rewritten: &mut String,
) -> Option<()> {
    let mut pieces = line.split_inclusive(char::is_whitespace);
    while let Some(piece) = pieces.next() {
        *rewritten += piece;
        if POSITION_STARTS.contains(&piece.trim_end()) {
            let mut number = || pieces.next()?.trim_end().parse().ok();
            let (file, line) = change((number()?, number()?))?;
            *rewritten += &format!("{file} {line} ");
        }
    }
    Some(())
}

fn first_word(line: &str) -> &str {
    line.split_ascii_whitespace().next().unwrap_or_default()
}
