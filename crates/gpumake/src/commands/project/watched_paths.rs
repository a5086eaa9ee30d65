//! The folders and files that `gpumake watch` follows, and the system's watches for them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Context;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

/// They are those of all builds so far, each by the real path of its folder.
pub(super) struct WatchedPaths {
    watcher: RecommendedWatcher,
    /// The project's folder, and those of its dependencies. They are watched whole.
    roots: Vec<PathBuf>,
    /// The files that were read or looked for, and the symbolic links on the way to them.
    inputs: HashSet<PathBuf>,
    /// The folders above any of those, whether or not they exist.
    ancestors: HashSet<PathBuf>,
    /// The folders with an input that exists.
    parents: HashSet<PathBuf>,
}

impl WatchedPaths {
    pub(super) fn new(mut watcher: RecommendedWatcher, root: &Path) -> anyhow::Result<Self> {
        (watcher.watch(root, RecursiveMode::Recursive))
            .with_context(|| format!("cannot watch {}", root.display()))?;
        Ok(Self {
            watcher,
            roots: vec![root.to_owned()],
            inputs: HashSet::new(),
            ancestors: HashSet::new(),
            parents: HashSet::new(),
        })
    }

    pub(super) fn add_root(&mut self, folder: &Path) {
        self.add_input(folder);
        let root = resolved(folder);
        if self.below_root(&root).is_none() {
            self.roots.push(root.clone());
            self.watch(&root);
        }
    }

    /// Gives the paths that were not watched before.
    pub(super) fn add_input(&mut self, path: &Path) -> Vec<PathBuf> {
        let mut paths = BTreeSet::from([resolved(path)]);
        if !paths.contains(path) {
            add_links(path, &mut paths);
        }
        paths.retain(|it| self.inputs.insert(it.clone()));
        for input in &paths {
            (self.parents).extend(
                input
                    .parent()
                    .filter(|_| input.is_file())
                    .map(Path::to_owned),
            );
            for folder in input.ancestors().skip(1) {
                if self.ancestors.insert(folder.to_owned()) {
                    self.watch(folder);
                }
            }
        }
        (paths
            .into_iter()
            .filter(|it| !it.starts_with(&self.roots[0])))
        .collect()
    }

    /// Renews the watches at and below `path`, which has appeared or been replaced.
    pub(super) fn renew(&mut self, path: &Path) {
        let folders = self.ancestors.iter().chain(&self.roots);
        let folders = BTreeSet::from_iter(folders.filter(|it| it.starts_with(path)).cloned());
        folders.iter().for_each(|folder| self.watch(folder));
    }

    /// Whether `path` is an input, or a folder on the way to one.
    pub(super) fn leads_to_input(&self, path: &Path) -> bool {
        self.inputs.contains(path) || self.ancestors.contains(path)
    }

    pub(super) fn is_beside_an_input(&self, path: &Path) -> bool {
        path.parent().is_some_and(|it| self.parents.contains(it))
    }

    /// The first root that holds `path`, and its path from there.
    pub(super) fn below_root<'a>(&self, path: &'a Path) -> Option<(&Path, &'a Path)> {
        (self.roots.iter()).find_map(|root| Some((root.as_path(), path.strip_prefix(root).ok()?)))
    }

    pub(super) fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.iter()
    }

    fn watch(&mut self, folder: &Path) {
        let mode = match self.below_root(folder) {
            Some((root, _)) if root == folder => RecursiveMode::Recursive,
            Some(_) => return,
            None => RecursiveMode::NonRecursive,
        };
        // A folder that is missing or cannot be watched is no reason to stop.
        _ = self.watcher.watch(folder, mode);
    }
}

/// `path` without links, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let real = |part: &Path| {
        let mut real = part.canonicalize().ok()?;
        real.extend(path.strip_prefix(part).ok()?);
        Some(real)
    };
    path.ancestors().find_map(real).unwrap_or(path.to_owned())
}

/// Adds the symbolic links on the way to `path`, each by the real path of its folder.
fn add_links(path: &Path, links: &mut BTreeSet<PathBuf>) {
    for link in path.ancestors() {
        if let Ok(target) = link.read_link()
            && let Some((folder, name)) = link.parent().zip(link.file_name())
            && let Ok(folder) = folder.canonicalize()
            && links.insert(folder.join(name))
        {
            add_links(&folder.join(target), links);
        }
    }
}
