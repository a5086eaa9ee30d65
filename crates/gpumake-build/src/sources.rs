//! Lists the sources in the files and folders that a build names.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;

use crate::Build;
use crate::builder::Selection;
use crate::cargo::Cargo;
use crate::error::{Failure, Fallible};

#[derive(Debug)]
pub(crate) struct Source {
    /// Absolute.
    pub(crate) path: PathBuf,
    pub(crate) language: Language,
    /// Its own list of architectures.
    pub(crate) archs: Option<String>,
}

/// The build's sources, each once and in one of `languages`. Cargo watches their folders, where a
/// new header can hide another.
pub(crate) fn list(build: &Build, languages: &[Language], cargo: &Cargo) -> Fallible<Vec<Source>> {
    let mut sources: Vec<Source> = Vec::new();
    for selection in &build.sources {
        let selected = match selection {
            Selection::File { path, archs } => vec![Source {
                archs: archs.clone(),
                ..named_file(path, languages, &cargo.root)?
            }],
            Selection::Folder(folder) => kernels_in(folder, languages, &cargo.root)?,
        };
        for source in selected {
            match sources.iter_mut().find(|known| known.path == source.path) {
                Some(known) => known.archs = source.archs.or(known.archs.take()),
                None => sources.push(source),
            }
        }
    }
    if sources.is_empty() {
        let hint = "add some, as with `.folder(\"kernels\")`";
        return Err(Failure::setting("the build has no sources", hint));
    }
    let includes = build.includes.iter().map(|folder| cargo.root.join(folder));
    // Cargo takes a missing folder for a changed one, so a folder that may appear is not watched.
    includes
        .filter(|folder| folder.is_dir())
        .for_each(|folder| cargo.watch(&folder));
    for source in &sources {
        cargo.watch(&source.path);
        cargo.watch(source.path.parent().unwrap_or(&source.path));
    }
    Ok(sources)
}

impl Source {
    fn in_one_of(languages: &[Language], path: PathBuf) -> Option<Self> {
        Some(Self {
            language: Language::of(&path).filter(|language| languages.contains(language))?,
            path,
            archs: None,
        })
    }
}

fn named_file(path: &Path, languages: &[Language], root: &Path) -> Fallible<Source> {
    if !root.join(path).is_file() {
        let problem = format!("there is no file {}", path.display());
        let hint = "relative paths start at the crate's root";
        return Err(Failure::setting(problem, hint));
    }
    Source::in_one_of(languages, root.join(path)).ok_or_else(|| {
        let hint = "`modules` takes .cu, .cl, .clcpp and .opencl files; `library` takes .cu, .c, .cc, .cpp and .cxx";
        Failure::setting(format!("cannot build {}", path.display()), hint)
    })
}

fn kernels_in(folder: &Path, languages: &[Language], root: &Path) -> Fallible<Vec<Source>> {
    let mut kernels = Vec::new();
    for entry in fs_err::read_dir(root.join(folder))? {
        let entry = entry?;
        // Editors keep hidden files, such as `.#kernel.cu`, beside those that are open.
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            kernels.extend(Source::in_one_of(languages, entry.path()));
        }
    }
    kernels.retain(|source| !source.language.is_host());
    kernels.sort_by(|one, other| one.path.cmp(&other.path));
    if kernels.is_empty() {
        let problem = format!("the folder {} has no kernel sources", folder.display());
        let hint = "subfolders are not searched, so name each";
        return Err(Failure::setting(problem, hint));
    }
    Ok(kernels)
}
