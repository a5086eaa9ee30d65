//! Finds the code in which the optimiser's warnings may be hidden: by a pragma, or for inline assembly,
//! by being in a system header.
//!
//! The IR shows neither. So a result that was silent is reused only if the code within such a pragma's
//! reach is the same, and so is the assembly outside system headers.

use std::io;
use std::path::Path;

use gpumake_engine::{Digest, Hasher, search};

use crate::formats::text::{self, Marker, Position};

/// The starts of the options, after `-W` or `-R`, for the messages that come after the front end.
const OPTIONS: [&str; 10] = [
    "attribute-warning",
    "backend-plugin",
    "everything",
    "frame-larger-than",
    "inline-asm",
    "linker-warnings",
    "misexpect",
    "pass",
    "remark-backend-plugin",
    "source-mgr",
];

/// Whether `text` has the name of such an option after `before`.
pub(super) fn names_option(text: &[u8], before: &str) -> bool {
    search::find_all(text, before).any(|at| {
        let rest = &text[at + before.len()..];
        let name = rest.strip_prefix(b"W").or(rest.strip_prefix(b"R"));
        name.is_some_and(|name| OPTIONS.iter().any(|it| name.starts_with(it.as_bytes())))
    })
}

/// A hash of the `preprocessed` source from each such pragma to the `pop` that ends its reach, and of
/// the user's lines with assembly.
pub(super) fn hash(preprocessed: &Path) -> io::Result<Digest> {
    let (mut hasher, mut depth, mut since) = (Hasher::default(), 0_usize, None);
    let mut next = Position::default();
    text::for_each_source_line(preprocessed, |line| {
        if let Some(marker) = Marker::read(line) {
            next.follow(&marker);
            return Ok(());
        }
        let pragma = line.trim_ascii().strip_prefix(b"#pragma ");
        match pragma.filter(|it| search::contains(it, " diagnostic ")) {
            Some(pragma) if pragma.ends_with(b" push") => depth += 1,
            Some(pragma) if pragma.ends_with(b" pop") && depth > 0 => {
                since = since.filter(|since| *since < depth);
                depth -= 1;
            }
            Some(pragma) if names_option(pragma, "\"-") => since = since.or(Some(depth)),
            _ => {}
        }
        let counts = since.is_some() || (!next.is_system && search::contains(line, "asm"));
        if counts && !line.trim_ascii().is_empty() {
            hasher.add(line);
        }
        Ok(())
    })?;
    Ok(hasher.finish())
}
