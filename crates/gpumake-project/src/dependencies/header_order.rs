//! Orders dependencies for the compiler, so that each one's headers go with the library that is linked.

use std::path::Path;

use gpumake_toolchain::Platform;

use super::Found;
use super::search_order::hides_library;

/// `found` in its own order, except that none comes before one of which it has another copy.
pub(crate) fn in_header_order(mut found: Vec<&Found>, platform: Platform) -> Vec<&Found> {
    let mut ordered = Vec::new();
    while !found.is_empty() {
        let hides = |first: &Found, second: &Found| {
            first != second
                && (hides_header(first, second) || hides_library(first, second, platform))
        };
        let is_free = |first: &&Found| !found.iter().any(|second| hides(first, second));
        let next = found.iter().position(is_free).unwrap_or(0);
        ordered.push(found.remove(next));
    }
    ordered
}

fn hides_header(first: &Found, second: &Found) -> bool {
    let copy_in = |found: &Found| {
        let in_folder = |folder: &Path| folder.join(second.header.as_ref()?).canonicalize().ok();
        found.include_folders().find_map(in_folder)
    };
    (copy_in(second)).is_some_and(|own| copy_in(first).is_some_and(|other| other != own))
}
