//! What the manifests of one build have declared together: the project's, and its dependencies'.
//!
//! All names are in one table. Those of a dependency's manifest are `DEPENDENCY/NAME`. A dependency
//! with files keeps its plain name whichever manifest declares it, so it is built only once.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gpumake_engine::sys::files::HAS_SYMLINKS;
use gpumake_fetch::Source;
use indexmap::IndexMap;

use crate::layout::Layout;
use crate::machine::Machine;
use crate::manifest::{Manifest, Text};
use crate::scope::Setting;
use crate::target::{LeftOut, Run, Target};

/// A target whose `uses` are still names.
pub(super) type Declared = Target<NamedUse>;

/// A test, a benchmark or a task whose program and `uses` are still names.
pub(super) type DeclaredRun = Run<Text, NamedUse>;

/// An entry of `uses`, by name.
#[derive(Debug)]
pub(super) struct NamedUse {
    /// The first of these that the build has is used.
    pub(super) names: Vec<Text>,
    /// Whether the target is left out if the build has none of them.
    pub(super) needed: bool,
    pub(super) public: bool,
}

impl NamedUse {
    pub(super) fn needed(name: Text) -> Self {
        Self {
            names: vec![name],
            needed: true,
            public: false,
        }
    }

    pub(super) fn public(name: Text) -> Self {
        Self {
            public: true,
            ..Self::needed(name)
        }
    }
}

/// Where a dependency's files are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Fetched(Source),
    /// A folder, by its canonical path.
    Folder(PathBuf),
}

/// A dependency with files, as the first manifest to name it has declared it.
#[derive(PartialEq)]
pub(super) struct Taken {
    pub(super) location: Location,
    pub(super) options: Vec<Setting>,
    /// Its `include`, `sources`, `uses`, `targets` and `defines`.
    pub(super) lists: Vec<Vec<Text>>,
}

pub(super) struct Workspace<'a, 'm> {
    /// The project's own manifest.
    pub(super) top: &'a Manifest,
    pub(super) layout: &'a Layout,
    /// The chosen profile, and the built-in one that it inherits from.
    pub(super) profiles: [&'a str; 2],
    pub(super) machine: Rc<dyn Machine + 'm>,
    pub(super) targets: Vec<Declared>,
    /// The names that the project's own manifest declares. Other targets count only if they are used.
    pub(super) own: Vec<Text>,
    pub(super) runs: Vec<DeclaredRun>,
    pub(super) left_out: Vec<LeftOut>,
    /// The file name of each program, with the executables that are left out.
    pub(super) programs: IndexMap<String, String>,
    /// For each dependency that is missing, and each target left out of one, the reason.
    pub(super) missing: HashMap<String, String>,
    pub(super) taken: IndexMap<String, Taken>,
    /// The dependencies whose download is postponed, and whose targets are therefore not known.
    pub(super) unfetched: HashSet<String>,
    pub(super) links: IndexMap<PathBuf, PathBuf>,
    pub(super) skips_dependencies: bool,
}

impl<'a, 'm> Workspace<'a, 'm> {
    pub(super) fn new(
        top: &'a Manifest,
        layout: &'a Layout,
        profiles: [&'a str; 2],
        machine: Rc<dyn Machine + 'm>,
    ) -> Self {
        Self {
            top,
            layout,
            profiles,
            machine,
            targets: Vec::new(),
            own: Vec::new(),
            runs: Vec::new(),
            left_out: Vec::new(),
            programs: IndexMap::new(),
            missing: HashMap::new(),
            taken: IndexMap::new(),
            unfetched: HashSet::new(),
            links: IndexMap::new(),
            skips_dependencies: false,
        }
    }

    /// The path by which commands reach `folder`, which has no stable path of its own. Without
    /// symbolic links they name the folder itself.
    pub(super) fn link(&mut self, name: &str, folder: &Path) -> PathBuf {
        if !HAS_SYMLINKS {
            return folder.to_owned();
        }
        let link = self.layout.external().join(name);
        self.links.insert(link.clone(), folder.to_owned());
        link
    }
}

/// The dependency in a name such as `common/util`, or else the whole name.
pub(super) fn first_part(name: &str) -> &str {
    name.split('/').next().unwrap_or_default()
}
