//! Reads linker scripts.

use std::path::PathBuf;

use gpumake_engine::search::find_all;
use gpumake_engine::sys::paths::from_bytes;

/// The folders of a linker script's `SEARCH_DIR` commands.
pub(super) fn search_dirs(script: &[u8]) -> Vec<PathBuf> {
    const COMMAND: &str = "SEARCH_DIR";
    let folder = |start: usize| {
        let rest = &script[start + COMMAND.len()..];
        let rest = &rest[rest.iter().position(|&byte| byte == b'(')? + 1..];
        let name = match rest.trim_ascii_start() {
            [b'"', quoted @ ..] => quoted.split(|&byte| byte == b'"').next(),
            bare => (bare.split(|&byte| byte == b')' || byte.is_ascii_whitespace())).next(),
        };
        Some(from_bytes(name?).to_owned())
    };
    find_all(script, COMMAND).filter_map(folder).collect()
}
