//! Hashes the host code that cudafe++ generates, leaving out what cannot change the assembly.

use std::io;
use std::path::Path;

use gpumake_engine::{Digest, Hasher, search};

use crate::formats::text::{self, Marker};

/// A macro that every file defines from its module id, and so from its path. Few use it.
const NAMESPACE: &str = "_NV_ANON_NAMESPACE";
const DEFINES_NAMESPACE: &str = "#define _NV_ANON_NAMESPACE ";

/// A hash of generated code without its layout or the device functions' bodies, which cudafe++
/// leaves under `#if 0`. `None` if the layout could be part of the result.
pub(super) fn hash_code(files: &[impl AsRef<Path>]) -> io::Result<Option<Digest>> {
    let mut hasher = Hasher::default();
    let (mut skipped_depth, mut in_system_header, mut needs_layout) = (0_u32, false, false);
    let (mut definition, mut is_used) = (Vec::new(), false);
    for file in files {
        text::for_each_line(file.as_ref(), |line| {
            needs_layout |= opens_raw_string(line);
            if line == b"#if 0" || (skipped_depth > 0 && line.starts_with(b"#if")) {
                skipped_depth += 1;
            } else if skipped_depth > 0 {
                needs_layout |= line.starts_with(b"#el");
                skipped_depth -= u32::from(line.starts_with(b"#endif"));
            } else if let Some(marker) = Marker::read(line) {
                in_system_header = marker.name.map_or(in_system_header, |_| marker.is_system());
            } else if line.starts_with(DEFINES_NAMESPACE.as_bytes()) {
                definition.extend_from_slice(line);
            } else if !line.trim_ascii().is_empty() {
                is_used |= search::contains(line, NAMESPACE) && !only_tests(line);
                needs_layout |= text::uses_source_location(line);
                // A system header has no warnings.
                hasher.add([u8::from(in_system_header)]);
                hasher.add(line);
            }
            Ok(())
        })?;
    }
    if is_used {
        hasher.add(definition);
    }
    Ok((!needs_layout).then(|| hasher.finish()))
}

fn only_tests(line: &[u8]) -> bool {
    line.starts_with(b"#ifdef ") || line.starts_with(b"#undef ")
}

/// Whether a raw string, whose lines could look like anything, may begin on this line.
fn opens_raw_string(line: &[u8]) -> bool {
    search::find_all(line, "R\"").any(|start| {
        let mut delimiter = line[start + 2..]
            .iter()
            .take(17)
            .take_while(|byte| !b" )\"".contains(byte));
        delimiter.any(|byte| *byte == b'(')
    })
}
