//! Which files an installation has, and where each comes from.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::interface::Package;
use super::superseded::LibraryFiles;
use super::{cmake, pkg_config};
use crate::Configured;
use crate::build::linker;
use crate::manifest::Mistake;
use crate::plan::BuildStepId;
use crate::scope::DEFAULT_VERSION;
use crate::target::{Linkage, TargetId};

pub(super) enum Contents {
    Built {
        step: BuildStepId,
        executable: bool,
    },
    Text(String),
    /// Written after the library's files, because it records their hashes.
    PkgConfig(String, LibraryFiles),
    Link(String),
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
            libraries: libraries.to_string_lossy().into_owned(),
        };
        let (mut files, mut interfaces, mut programs) = (IndexMap::new(), Vec::new(), Vec::new());
        for (id, target) in self.targets.iter().filter(|(_, target)| target.installed) {
            self.check_needs_are_installed(id)?;
            if target.library().is_some() {
                self.check_link_flags(id)?;
                files.extend(self.library_files(id, libraries));
                for (path, step) in self.header_files(id) {
                    let executable = false;
                    files.insert(path, Contents::Built { step, executable });
                }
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
                platform: package.platform,
                library: interface.name.clone(),
                names: names.cloned().collect(),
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
        Some((Path::new("bin").join(&*self.targets[id].name), contents))
    }

    fn library_files(&self, id: TargetId, folder: &Path) -> Vec<(PathBuf, Contents)> {
        let (names, product) = (self.file_names(id), self.plan.product(id));
        let executable = self.targets[id].linkage() == Some(Linkage::Shared);
        let built = |step| Contents::Built { step, executable };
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
