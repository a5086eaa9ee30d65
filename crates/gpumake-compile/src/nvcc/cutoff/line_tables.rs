//! Renumbers the lines in PTX that was made with `-lineinfo`.

use std::collections::HashMap;
use std::path::Path;

use super::alignment::Renumbering;
use crate::formats::text;
use crate::nvcc::ptx_lines;

/// The PTX with its new lines. `None` if it has a line that has gone, or lines anywhere else.
pub(super) fn renumber(ptx: &str, renumbering: &Renumbering, directory: &Path) -> Option<String> {
    let mut files = HashMap::new();
    for (number, name) in ptx_lines::files(ptx)? {
        let path = directory.join(text::unescape_path(name.as_bytes()));
        files.insert(number, renumbering.of_file(&path));
    }
    ptx_lines::rewrite(ptx, |(file, line)| match line {
        // It marks code that has no one position.
        0 => Some((file, 0)),
        _ => Some((file, files.get(&file)?(line)?)),
    })
}
