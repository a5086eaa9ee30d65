//! Where the symbolic links on the way to a folder lead.
//!
//! That can decide a result although every file is the same: a compiler drops an include folder that
//! is another's twin, and gcc names a system header by its real path.

use std::path::{Component, Path};

use crate::sys::paths;
use crate::{Digest, Hasher};

/// A hash of the part in which a folder's real path differs from `path`. The start and the end that
/// both have are left out, so a checkout with the same links has the same hash wherever it is.
pub(super) fn detour(path: &Path) -> Option<Digest> {
    let real = paths::real(path).ok().filter(|real| real.is_dir())?;
    let (mut named, real) = (Vec::new(), Vec::from_iter(real.components()));
    for part in path.components() {
        match part {
            Component::ParentDir if named.len() > 1 => _ = named.pop(),
            _ => named.push(part),
        }
    }
    let start = named.iter().zip(&real).take_while(|(a, b)| a == b).count();
    let (named, real) = (&named[start..], &real[start..]);
    let ends = named.iter().rev().zip(real.iter().rev());
    let end = ends.take_while(|(a, b)| a == b).count();
    let mut hasher = Hasher::default();
    for parts in [named, real] {
        let middle = &parts[..parts.len() - end];
        hasher.add(middle.len().to_le_bytes());
        (middle.iter()).for_each(|part| hasher.add(part.as_os_str().as_encoded_bytes()));
    }
    Some(hasher.finish())
}
