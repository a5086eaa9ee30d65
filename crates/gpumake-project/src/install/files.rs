//! Which files an installation has, and where each comes from.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::interface::Package;
use super::superseded::LibraryFiles;
use super::{cmake, pkg_config};
use crate::Configured;
use crate::build::linker;
use crate::manifest::Mistake;
use crate::plan::{BuildStepId, Work};
use crate::scope::DEFAULT_VERSION;
use crate::target::{Linkage, TargetId};

pub(super) enum Contents {
    Built {
        step: BuildStepId,
        executable: bool,
    },
    /// The import library of the DLL that this step links.
    ImportLibrary {
        step: BuildStepId,
    },
    Text(String),
    /// Written after the library's files, because it records their hashes.
    PkgConfig(String, LibraryFiles),
    Link(String),
}

impl Contents {
    fn plain(step: BuildStepId) -> Self {
        let executable = false;
        Self::Built { step, executable }
    }
}

impl Configured<'_> {
    pub(super) fn installed_files(
        &self,
        libraries: &Path,
    ) -> Result<IndexMap<PathBuf, Contents>, Mistake> {
        let project = &self.project.manifest.project;
        let package = Package {
            platform: self.toolset.host.platform,
            name: &project.name,
            version: (project.version.as_ref()).map_or(DEFAULT_VERSION, |version| version),
            description: project.description.as_ref().map(|text| text.as_str()),
            libraries: (libraries.to_string_lossy()).replace(std::path::MAIN_SEPARATOR, "/"),
        };
        let (mut files, mut interfaces, mut programs) = (IndexMap::new(), Vec::new(), Vec::new());
        for (id, target) in self.targets.iter().filter(|(_, target)| target.installed) {
            self.check_needs_are_installed(id)?;
            let mut own = Vec::new();
            if target.library().is_some() {
                self.check_link_flags(id)?;
                // A dependency of headers alone has nothing that its users must link.
                if target.owner.is_some() && self.file_names(id).is_empty() {
                    continue;
                }
                own.extend(self.library_files(id, libraries));
                own.extend(
                    self.header_files(id)
                        .map(|(path, step)| (path, Contents::plain(step))),
                );
                interfaces.push(self.interface(id)?);
            } else if let Some(program) = self.program_file(id) {
                own.extend([program].into_iter().chain(self.data_files(id)));
                programs.push((
                    target.name.as_str(),
                    package.platform.program(target.file_stem()),
                ));
            }
            for (path, contents) in own {
                if files
                    .get(&path)
                    .is_some_and(|other| !self.is_same(other, &contents))
                {
                    let message = format!(
                        "two different files would be installed as `{}`",
                        path.display()
                    );
                    return Err(target.name.mistake(message));
                }
                files.insert(path, contents);
            }
        }
        for interface in &interfaces {
            // A dependency's own installation has the module of its plain name.
            let module = match interface.is_of_dependency {
                true => format!("{}-{}", package.name, interface.own.name),
                false => interface.own.name.clone(),
            };
            let path = libraries.join(format!("pkgconfig/{module}.pc"));
            let names = interface.files.iter().chain(&interface.own.device_linked);
            let own = LibraryFiles {
                platform: package.platform,
                library: interface.own.file_stem.clone(),
                names: names.cloned().collect(),
                is_of_dependency: interface.is_of_dependency,
            };
            let text = pkg_config::file(&package, interface);
            files.insert(path, Contents::PkgConfig(text, own));
        }
        if !interfaces.is_empty() {
            let folder = libraries.join("cmake").join(package.name);
            let texts = cmake::files(&package, &interfaces, &programs);
            files.extend(texts.map(|(name, text)| (folder.join(name), Contents::Text(text))));
        }
        Ok(files)
    }

    fn program_file(&self, id: TargetId) -> Option<(PathBuf, Contents)> {
        let product = self.plan.product(id);
        let contents = Contents::Built {
            step: product.staged.or(product.file)?,
            executable: true,
        };
        Some((
            Path::new("bin").join(self.file_of(id).file_name()?),
            contents,
        ))
    }

    /// A program looks for its data beside itself, wherever it is.
    fn data_files(&self, id: TargetId) -> impl Iterator<Item = (PathBuf, Contents)> {
        let folder = self.project.layout.programs();
        self.plan.product(id).data.iter().filter_map(move |&step| {
            let name = self.plan.step(step).output().strip_prefix(&folder).ok()?;
            Some((Path::new("bin").join(name), Contents::plain(step)))
        })
    }

    /// Whether both are one built file, or copies of one file.
    fn is_same(&self, one: &Contents, other: &Contents) -> bool {
        let origin = |contents: &Contents| match contents {
            Contents::Built { step, .. } => Some(match &self.plan.step(*step).work {
                Work::Copy(source) => source.as_path(),
                _ => self.plan.step(*step).output(),
            }),
            _ => None,
        };
        origin(one).is_some_and(|one| Some(one) == origin(other))
    }

    fn library_files(&self, id: TargetId, folder: &Path) -> Vec<(PathBuf, Contents)> {
        let (names, product) = (self.file_names(id), self.plan.product(id));
        let executable = self.targets[id].linkage() == Some(Linkage::Shared);
        let built = |step| Contents::Built { step, executable };
        if let Some((dll, step)) = self.dll_name(id).zip(product.file) {
            let import_library = (folder.join(&names[0]), Contents::ImportLibrary { step });
            return vec![(Path::new("bin").join(dll), built(step)), import_library];
        }
        let links = names.iter().map(|name| Contents::Link(name.clone()));
        let contents = product.file.map(built).into_iter().chain(links);
        let files = names.iter().cloned().zip(contents);
        let device_linked = self.device_linked_name(id).zip(product.staged.map(built));
        files
            .chain(device_linked)
            .map(|(name, contents)| (folder.join(name), contents))
            .collect()
    }

    /// A static library's link flags are used in its users' folders, where a relative path is not
    /// found.
    fn check_link_flags(&self, id: TargetId) -> Result<(), Mistake> {
        let written = self.passed_link_flags(id);
        let flags: Vec<&str> = written.iter().map(|flag| flag.as_str()).collect();
        let Some(path) = linker::first_relative_path(&flags, self.project.layout.root()) else {
            return Ok(());
        };
        let name = &self.targets[id].name;
        let blamed = written.iter().find(|flag| flag.contains(path));
        let message = format!("the users of `{name}` get this flag, and would not find `{path}`");
        Err(blamed.unwrap_or(&name).mistake(message).hint(
            "declare a library under [dependencies], or give the flag only to a shared library, with `when`",
        ))
    }

    /// Refuses to install something that could not be loaded or linked afterwards.
    fn check_needs_are_installed(&self, id: TargetId) -> Result<(), Mistake> {
        let targets = &self.targets;
        let mut needed = targets.loaded_with(id).chain(targets.linked_after(id));
        let is_missing =
            |&used: &TargetId| !targets[used].installed && !self.file_names(used).is_empty();
        let Some(missing) = needed.find(is_missing) else {
            return Ok(());
        };
        let (user, missing) = (&targets[id].name, &targets[missing].name);
        let message = format!("`{user}` is installed and needs `{missing}`, which is not");
        let hint = format!("install `{missing}` too, or make it an object library");
        Err(missing.mistake(message).hint(hint))
    }
}
