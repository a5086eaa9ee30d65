//! Hashes the host code that cudafe++ generates, leaving out what cannot change the assembly.

use std::io;
use std::path::Path;

use gpumake_engine::{Digest, Hasher, search};

use crate::formats::text::{self, Marker, Position};

/// A macro that every file defines from its module id, and so from its path. Few use it.
const NAMESPACE: &str = "_NV_ANON_NAMESPACE";
const DEFINES_NAMESPACE: &str = "#define _NV_ANON_NAMESPACE ";

/// A hash of generated code without the device functions' bodies, which cudafe++ leaves under `#if 0`.
pub(super) struct CodeHash {
    pub(super) digest: Digest,
    /// Whether the files and lines of the code count too.
    pub(super) has_positions: bool,
}

/// Positions count only if the compiler `records_lines`, or the code asks for one. `None` if the
/// compiler may read a part of what is under `#if 0`.
pub(super) fn hash_code(
    files: &[impl AsRef<Path>],
    records_lines: bool,
) -> io::Result<Option<CodeHash>> {
    let (mut code, mut positions) = (Hasher::default(), Hasher::default());
    let (mut skipped_depth, mut next, mut has_else) = (0_u32, Position::default(), false);
    let (mut definition, mut is_used, mut has_positions) =
        (Vec::new(), records_lines, records_lines);
    for file in files {
        let mut since_marker = 0;
        text::for_each_source_line(file.as_ref(), |line| {
            since_marker += text::span(line);
            if line == b"#if 0" || (skipped_depth > 0 && line.starts_with(b"#if")) {
                skipped_depth += 1;
            } else if skipped_depth > 0 {
                has_else |= line.starts_with(b"#el");
                skipped_depth -= u32::from(line.starts_with(b"#endif"));
            } else if let Some(marker) = Marker::read(line) {
                next.follow(&marker);
                positions.add(line);
                since_marker = 0;
            } else if line.starts_with(DEFINES_NAMESPACE.as_bytes()) {
                definition.extend_from_slice(line);
            } else if !line.trim_ascii().is_empty() {
                is_used |= search::contains(line, NAMESPACE) && !only_tests(line);
                has_positions |= text::uses_source_location(line);
                // A system header has no warnings.
                code.add([u8::from(next.is_system)]);
                code.add(line);
                positions.add(since_marker.to_le_bytes());
            }
            Ok(())
        })?;
    }
    if is_used {
        code.add(definition);
    }
    if has_positions {
        code.add(positions.finish().as_bytes());
    }
    let digest = code.finish();
    Ok((!has_else).then_some(CodeHash {
        digest,
        has_positions,
    }))
}

fn only_tests(line: &[u8]) -> bool {
    line.starts_with(b"#ifdef ") || line.starts_with(b"#undef ")
}
