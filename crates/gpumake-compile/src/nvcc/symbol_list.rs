//! Names some kernels or declarations in an explanation.

use gpumake_toolchain::binary::demangle;

use super::device_c::TEMPORARY;

/// How many are named, and how much of each name is shown.
const NAMES_SHOWN: usize = 3;
const NAME_LENGTH: usize = 120;

pub(super) fn describe(symbols: &[impl AsRef<str>]) -> String {
    let mut names = Vec::from_iter(symbols.iter().take(NAMES_SHOWN).map(|it| name(it.as_ref())));
    if symbols.len() > NAMES_SHOWN {
        names.push(format!("and {} more", symbols.len() - NAMES_SHOWN));
    }
    names.join(", ")
}

pub(super) fn name(symbol: &str) -> String {
    let name = demangle(symbol);
    match name.char_indices().nth(NAME_LENGTH) {
        _ if symbol.starts_with(TEMPORARY) => "a literal".to_owned(),
        Some((end, _)) => format!("`{}…`", &name[..end]),
        None => format!("`{name}`"),
    }
}
