//! Tells make and Ninja which files a header was made from.

use std::path::{Path, PathBuf};

use gpumake_engine::write_atomically;

use super::EmbedError;

/// Writes a rule for make or Ninja by which `header` depends on the files that were read for it.
pub fn write_depfile(depfile: &Path, header: &Path, read: &[PathBuf]) -> Result<(), EmbedError> {
    let mut text = [escape_for_make(header), b":".to_vec()].concat();
    for path in read {
        text.extend([b" \\\n  ".to_vec(), escape_for_make(path)].concat());
    }
    text.push(b'\n');
    // With no rule of its own, a file that has been deleted would stop make.
    for path in read {
        text.extend([escape_for_make(path), b":\n".to_vec()].concat());
    }
    Ok(write_atomically(depfile, text)?)
}

fn escape_for_make(path: &Path) -> Vec<u8> {
    let mut word = Vec::new();
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'$' => word.push(b'$'),
            b' ' | b'#' => word.push(b'\\'),
            _ => {}
        }
        word.push(byte);
    }
    word
}
