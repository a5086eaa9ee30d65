//! Which files an installation has, and where each comes from.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::superseded::LibraryFiles;
use super::{Package, cmake, pkg_config};
use crate::Configured;
use crate::build::linker;
use crate::manifest::Mistake;
use crate::plan::{BuildStepId, Reach, shared_names};
use crate::scope::DEFAULT_VERSION;
use crate::target::{Linkage, TargetId};

pub(super) enum Contents {
    Built {
        step: BuildStepId,
        executable: bool,
    },
    Text(String),
    /// It comes after the library's files, which it records.
    PkgConfig(String, LibraryFiles),
    Link(String),
}

impl Configured<'_> {
    pub(super) fn installed_files(
        &self,
        libraries: &Path,
    ) -> Result<IndexMap<PathBuf, Contents>, Mistake> {
        let project = &self.project.manifest().project;
        let package = Package {
            name: &project.name,
            version: project
                .version
                .as_ref()
                .map_or(DEFAULT_VERSION, |version| version),
            description: project.description.as_ref().map(|text| text.as_str()),
            libraries: libraries.to_string_lossy().into_owned(),
        };
        let (mut files, mut interfaces, mut programs) = (IndexMap::new(), Vec::new(), Vec::new());
        for (id, target) in self.targets.iter().filter(|(_, target)| target.installed) {
            self.check_needs_are_installed(id)?;
            if target.library().is_some() {
                self.check_link_flags(id)?;
                files.extend(self.library_files(id, libraries));
                files.extend(self.header_files(id));
                interfaces.push(self.interface(id)?);
            } else if let Some((path, contents)) = self.program_file(id) {
                files.insert(path, contents);
                programs.push(target.name.as_str());
            }
        }
        for interface in &interfaces {
            let path = libraries.join(format!("pkgconfig/{}.pc", interface.name));
            let names = interface.files.iter().chain(&interface.device_linked);
            let own = LibraryFiles {
                library: interface.name.clone(),
                names: names.cloned().collect(),
            };
            files.insert(
                path,
                Contents::PkgConfig(pkg_config::file(&package, interface), own),
            );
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
        Some((Path::new("bin").join(&*self.targets[id].name), contents))
    }

    fn library_files(&self, id: TargetId, folder: &Path) -> Vec<(PathBuf, Contents)> {
        let (names, product) = (self.file_names(id), self.plan.product(id));
        let executable = self.targets[id].linkage() == Some(Linkage::Shared);
        let built = |step| Contents::Built { step, executable };
        let links = names.iter().map(|name| Contents::Link(name.clone()));
        let files = names
            .iter()
            .cloned()
            .zip(product.file.map(built).into_iter().chain(links));
        let device_linked = self.device_linked_name(id).zip(product.staged.map(built));
        files
            .chain(device_linked)
            .map(|(name, contents)| (folder.join(name), contents))
            .collect()
    }

    /// The archive with a static library's device code linked. Linkers take it, but its ending keeps
    /// it from nvlink, so it serves only users who have no device link of their own.
    pub(super) fn device_linked_name(&self, id: TargetId) -> Option<String> {
        let staged = self.plan.product(id).staged;
        staged.map(|_| format!("lib{}.dlink", self.targets[id].name))
    }

    /// A library's file, and then its links. One made of headers alone has none.
    pub(super) fn file_names(&self, id: TargetId) -> Vec<String> {
        let target = &self.targets[id];
        match target
            .library()
            .filter(|_| self.plan.product(id).file.is_some())
        {
            Some(library) if library.linkage == Linkage::Shared => {
                shared_names(&target.name, library)
            }
            Some(_) => vec![format!("lib{}.a", target.name)],
            None => Vec::new(),
        }
    }

    pub(super) fn header_files(&self, id: TargetId) -> impl Iterator<Item = (PathBuf, Contents)> {
        let owners = std::iter::once(id).chain(Reach(&self.targets).public(id));
        let folder = self.project.layout().headers();
        owners
            .flat_map(|owner| &self.plan.product(owner).headers)
            .filter_map(move |&step| {
                let name = self.plan.step(step).output().strip_prefix(&folder).ok()?;
                Some((
                    Path::new("include").join(name),
                    Contents::Built {
                        step,
                        executable: false,
                    },
                ))
            })
    }

    /// A static library's link flags run in its users' folders, where a relative path names nothing.
    fn check_link_flags(&self, id: TargetId) -> Result<(), Mistake> {
        let written = self.passed_link_flags(id);
        let flags: Vec<&str> = written.iter().map(|flag| flag.as_str()).collect();
        let Some(path) = linker::first_relative_path(&flags, self.project.layout().root()) else {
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
        let reach = Reach(&self.targets);
        let loaded = reach
            .all(id)
            .into_iter()
            .filter(|&other| self.targets[other].linkage() == Some(Linkage::Shared));
        let mut needed = loaded.chain(reach.linked_after(id));
        match needed
            .find(|&other| !self.targets[other].installed && !self.file_names(other).is_empty())
        {
            Some(other) => {
                let (user, other) = (&self.targets[id].name, &self.targets[other].name);
                Err(other
                    .mistake(format!(
                        "`{user}` is installed and needs `{other}`, which is not"
                    ))
                    .hint(format!(
                        "install `{other}` too, or make it an object library"
                    )))
            }
            None => Ok(()),
        }
    }
}
