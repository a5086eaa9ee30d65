//! The files that options have the compiler read: lists, precompiled headers and profiles.

use std::path::{Path, PathBuf};

use super::arguments::Arguments;
use super::options::Role;

/// The options that read a profile, and those whose value says where it is.
const USES_PROFILE: [&str; 3] = [
    "-fprofile-use",
    "-fprofile-instr-use",
    "-fbranch-probabilities",
];
const PLACES_PROFILE: [&str; 3] = ["-fprofile-use", "-fprofile-instr-use", "-fprofile-dir="];

/// The options with which a program writes counts, and those whose value says where.
const WRITES_COUNTS: [&str; 5] = [
    "--coverage",
    "-coverage",
    "-ftest-coverage",
    "-fprofile-arcs",
    "-fprofile-generate",
];
const PLACES_COUNTS: [&str; 2] = ["-fprofile-generate", "-fprofile-dir="];

/// Every path from `directory` at which the compiler may look for such a file.
pub(super) fn candidates(arguments: &Arguments, directory: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(
        arguments
            .with_role(Role::Reads)
            .map(|it| (&it.value).into()),
    );
    if USES_PROFILE.iter().any(|start| arguments.has(start)) {
        paths.extend(profiles(arguments, &PLACES_PROFILE, directory));
    }
    paths
}

/// Whether a run of the object's last build has left counts. Depending on its release and options, gcc
/// deletes those, or gives the object a new stamp so that the next run does.
pub(super) fn has_old_counts(arguments: &Arguments, directory: &Path) -> bool {
    let is_counts =
        |it: &PathBuf| it.extension() == Some("gcda".as_ref()) && directory.join(it).exists();
    WRITES_COUNTS.iter().any(|start| arguments.has(start))
        && profiles(arguments, &PLACES_COUNTS, directory)
            .iter()
            .any(is_counts)
}

/// Every path that a profile may have, with `options` for its place.
fn profiles(arguments: &Arguments, options: &[&str], directory: &Path) -> Vec<PathBuf> {
    let places = options.iter().flat_map(|it| arguments.values(it));
    let (names, mut paths) = (profile_names(arguments, directory), Vec::new());
    for place in places.chain([""]).map(Path::new) {
        paths.extend(place.file_name().map(|_| place.to_owned()));
        // gcc joins even an absolute name to the folder.
        let below = |name: &PathBuf| place.join(name.strip_prefix("/").unwrap_or(name));
        paths.extend(names.iter().map(below).chain(names.clone()));
    }
    paths
}

/// clang has one profile. gcc names one after each object, and in a folder of profiles after the
/// object's whole path, with `#` for `/` and `^` for `..`.
fn profile_names(arguments: &Arguments, directory: &Path) -> Vec<PathBuf> {
    let own = arguments.output().with_extension("gcda");
    let whole = directory.join(&own).display().to_string();
    let prefixes = arguments.values("-fprofile-prefix-path=").chain([""]);
    let rests = prefixes.filter_map(|prefix| whole.strip_prefix(prefix));
    let rests = rests.flat_map(|rest| [rest, rest.trim_start_matches('/')]);
    let mangle = |rest: &str| {
        let parts = rest.split('/').map(|it| if it == ".." { "^" } else { it });
        PathBuf::from(Vec::from_iter(parts).join("#"))
    };
    rests
        .map(mangle)
        .chain([own, "default.profdata".into()])
        .collect()
}
