//! Orders the folders in which the linker and the loader search.
//!
//! A folder of one dependency or of the user's flags, such as a conda environment's, may hold another copy
//! of a second dependency's library. The second one's folder must then come first.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Platform;
use indexmap::IndexSet;

use super::Found;

/// What one link needs so that each of its dependencies gets its own libraries.
#[derive(Default)]
pub(crate) struct SearchOrder {
    /// The folders to name before all others. There are usually none.
    pub(crate) leading: Found,
    /// One for each library that a copy hides in any order.
    pub(crate) warnings: Vec<String>,
}

/// A library, and another folder that has a copy of it.
struct Clash<'a> {
    library: PathBuf,
    other: &'a Path,
}

impl Clash<'_> {
    fn own(&self) -> &Path {
        self.library.parent().expect("it is a file")
    }

    fn warning(&self) -> String {
        let (library, other) = (self.library.display(), self.other.display());
        format!(
            "a copy in {other} may be linked or loaded in place of {library}\n\
             hint: take that library from that folder's prefix, or keep the folder out of the link"
        )
    }
}

impl SearchOrder {
    /// `system` has the folders that the linker searches by itself. They stay last, since they hold a copy
    /// of nearly everything. `foreign` has those that the user adds to the search.
    pub(crate) fn of(
        found: &[&Found],
        (system, foreign): (&[PathBuf], &[PathBuf]),
        platform: Platform,
    ) -> Self {
        let linked = IndexSet::<&Path>::from_iter(found.iter().flat_map(|it| it.linked_folders()));
        let loaded = found.iter().flat_map(|it| &it.run_paths);
        let loaded = IndexSet::<&Path>::from_iter(loaded.map(PathBuf::as_path));
        let own = &linked | &loaded;
        let mut folders = own.clone();
        folders.extend(foreign.iter().map(PathBuf::as_path));
        if folders.is_empty() {
            return Self::default();
        }
        let libraries = found.iter().flat_map(|it| libraries(it, system, platform));
        let clashes = libraries.flat_map(|(library, names)| clashes(library, &names, &folders));
        let (mut open, mut hidden): (Vec<_>, _) = clashes.partition(|it| own.contains(it.own()));

        let mut leading = Found::default();
        while let Some(first) = open.first() {
            let is_free = |folder: &&Path| open.iter().all(|it| it.other != *folder);
            let next = open.iter().map(Clash::own).find(is_free);
            let next = next.unwrap_or(first.own()).to_owned();
            open.retain(|it| it.own() != next);
            // There are some only if two folders each hold a copy of the other's library.
            hidden.extend(open.extract_if(.., |it| it.other == next));
            if linked.contains(&*next) {
                leading.link_flags.push(platform.library_folder_flag(&next));
            }
            if loaded.contains(&*next) {
                leading.run_paths.push(next);
            }
        }
        let warnings = hidden.iter().map(Clash::warning).collect();
        Self { leading, warnings }
    }
}

/// Every folder that a linker's flags name, as `-L` and `-Wl,-rpath` do in their many spellings.
pub(crate) fn folders_in(flags: &[String], root: &Path) -> Vec<PathBuf> {
    let words = flags.iter().flat_map(|flag| flag.split([',', '=', ':']));
    let words = words.map(|word| word.strip_prefix("-L").unwrap_or(word));
    let paths = words.filter(|it| !it.is_empty()).map(|it| root.join(it));
    paths.filter(|path| path.is_dir()).collect()
}

/// Whether a folder of `first` has another copy of a library of `second`.
pub(super) fn hides_library(first: &Found, second: &Found, platform: Platform) -> bool {
    let loaded = first.run_paths.iter().map(PathBuf::as_path);
    let folders = IndexSet::from_iter(first.linked_folders().chain(loaded));
    !folders.is_empty()
        && libraries(second, &[], platform)
            .any(|(it, names)| !clashes(it, &names, &folders).is_empty())
}

/// The static libraries that the linker takes for a dependency.
pub(crate) fn archives(
    found: &Found,
    system: &[PathBuf],
    platform: Platform,
) -> impl Iterator<Item = PathBuf> {
    let files = libraries(found, system, platform).map(|(file, _)| file);
    files.filter(|it| it.extension() == Some("a".as_ref()))
}

fn clashes<'a>(
    library: PathBuf,
    names: &[PathBuf],
    folders: &IndexSet<&'a Path>,
) -> Vec<Clash<'a>> {
    let is_copy = |folder: &Path, name: &PathBuf| {
        let copy = folder.join(name).canonicalize().ok();
        copy.is_some() && copy != library.with_file_name(name).canonicalize().ok()
    };
    let others = (folders.iter()).filter(|folder| names.iter().any(|name| is_copy(folder, name)));
    let clash = |&other| Clash {
        library: library.clone(),
        other,
    };
    others.map(clash).collect()
}

/// Each library's file, and the names under which the linker or the loader looks for it.
fn libraries(
    found: &Found,
    system: &[PathBuf],
    platform: Platform,
) -> impl Iterator<Item = (PathBuf, Vec<PathBuf>)> {
    found.link_flags.iter().filter_map(move |flag| {
        let Some(name) = flag.strip_prefix("-l") else {
            let file = Some(Path::new(flag)).filter(|it| it.is_absolute() && it.is_file())?;
            return Some((file.to_owned(), sonames(file)));
        };
        let mut names = match name.strip_prefix(':') {
            Some(file) => vec![PathBuf::from(file)],
            None => Vec::from_iter(platform.library_files(name).map(PathBuf::from)),
        };
        let in_folder = |folder: &Path| {
            let mut files = names.iter().map(|it| folder.join(it));
            files.find(|it| it.is_file())
        };
        let system = system.iter().map(PathBuf::as_path);
        let file = found.linked_folders().chain(system).find_map(in_folder)?;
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
