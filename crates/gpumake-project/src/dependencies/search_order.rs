//! Orders the folders in which the linker and the loader search.
//!
//! One dependency's folder, such as a conda environment's, may hold another copy of a second dependency's
//! library. The second one's folder must then come first.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Platform;
use indexmap::IndexSet;

use super::Found;

/// The folders of these libraries that must precede others, in order. There are usually none.
pub(crate) fn leading_folders<'a>(found: &[&'a Found], platform: Platform) -> Vec<&'a Path> {
    let searched = |it: &&'a Found| {
        it.linked_folders()
            .chain(it.run_paths.iter().map(|it| &**it))
    };
    let folders = IndexSet::<&Path>::from_iter(found.iter().flat_map(searched));
    if folders.len() < 2 {
        return Vec::new();
    }
    let mut precedes = Vec::new();
    for (file, names) in found.iter().flat_map(|it| libraries(it, platform)) {
        let Some(&own) = file.parent().and_then(|it| folders.get(it)) else {
            continue;
        };
        let has_another = |folder: &&&Path| {
            let is_another = |name: &PathBuf| {
                let copy = folder.join(name).canonicalize().ok();
                copy.is_some() && copy != own.join(name).canonicalize().ok()
            };
            names.iter().any(is_another)
        };
        precedes.extend(
            folders
                .iter()
                .filter(has_another)
                .map(|&other| (own, other)),
        );
    }
    let mut order = Vec::new();
    while let Some(&(first, _)) = precedes.first() {
        let mut earlier = precedes.iter().map(|&(earlier, _)| earlier);
        // Where two folders each hide a library of the other, no order is right.
        let next = earlier.find(|it| precedes.iter().all(|(_, later)| later != it));
        let next = next.unwrap_or(first);
        precedes.retain(|&(earlier, _)| earlier != next);
        order.push(next);
    }
    order
}

/// Each library's file, and the names under which the linker or the loader looks for it.
fn libraries(found: &Found, platform: Platform) -> impl Iterator<Item = (PathBuf, Vec<PathBuf>)> {
    found.link_flags.iter().filter_map(move |flag| {
        let Some(name) = flag.strip_prefix("-l") else {
            let file = Some(Path::new(flag)).filter(|it| it.is_absolute())?;
            return Some((file.to_owned(), sonames(file)));
        };
        let mut names = Vec::from_iter(platform.library_files(name).map(PathBuf::from));
        let in_folder = |folder: &Path| {
            names
                .iter()
                .map(|it| folder.join(it))
                .find(|it| it.is_file())
        };
        let file = found.linked_folders().find_map(in_folder)?;
        names.extend(sonames(&file));
        Some((file, names))
    })
}

/// What a shared library's SONAME may be: for `libz.so.1.3`, that or `libz.so.1` or `libz.so`.
fn sonames(library: &Path) -> Vec<PathBuf> {
    let real = library.canonicalize().unwrap_or_default();
    let shorter = |name: &PathBuf| name.extension().and(name.file_stem()).map(PathBuf::from);
    let names = std::iter::successors(real.file_name().map(PathBuf::from), shorter);
    names
        .filter(|it| it.to_string_lossy().contains(".so"))
        .collect()
}
