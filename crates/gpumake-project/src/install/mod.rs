//! Installs libraries, headers and programs, with the files by which other builds find them.
//!
//! Every path that an installed file holds into the prefix is relative to that file, so the prefix
//! can be moved.

mod cmake;
mod interface;
mod pkg_config;

use std::path::{Component, Path, PathBuf};

use gpumake_engine::{Engine, copy_atomically, write_atomically};
use gpumake_toolchain::Notify;
use indexmap::IndexMap;

use interface::Interface;

use crate::manifest::Mistake;
use crate::plan::{Reach, StepId, shared_names};
use crate::scope::DEFAULT_VERSION;
use crate::target::{Linkage, TargetId};
use crate::{Configured, Error, Goals, Progress, Project, Summary, unix};

/// Where to install.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The folder that gets `bin`, `include` and the library folder.
    pub prefix: PathBuf,
    /// The library folder's path below the prefix, such as `lib64`.
    pub libraries: PathBuf,
    /// A folder to put in front of the prefix, for packagers.
    pub staging_root: Option<PathBuf>,
}

/// A project that has been planned to be installed.
pub struct Installation<'a> {
    configured: Configured<'a>,
    goals: Goals,
    root: PathBuf,
    /// Each file, by its path below the prefix.
    files: IndexMap<PathBuf, Contents>,
}

enum Contents {
    Built { step: StepId, executable: bool },
    Text(String),
    Link(String),
}

/// What the package files say of the project as a whole.
struct Package<'a> {
    name: &'a str,
    version: &'a str,
    description: Option<&'a str>,
    /// The library folder's path below the prefix, of plain characters.
    libraries: String,
}

impl Package<'_> {
    /// The way to the prefix from a folder that is `depth` below the library folder.
    fn way_up(&self, depth: usize) -> String {
        "/..".repeat(depth + self.libraries.split('/').count())
    }
}

impl Project {
    /// Plans the build and the installation. Nothing is built or written.
    pub fn installation<'a>(
        &'a self,
        destination: &Destination,
        engine: &'a Engine,
        notify: Notify<'a>,
    ) -> Result<Installation<'a>, Error> {
        let locate = |mistake| self.locate(mistake);
        let prefix = std::path::absolute(&destination.prefix)?;
        let libraries = library_folder(&destination.libraries, &prefix).map_err(locate)?;
        let configured = Configured::new(self, engine, notify, Some(&libraries)).map_err(locate)?;
        let files = configured.installed_files(&libraries).map_err(locate)?;
        let goals = configured.goals_for(files.values().filter_map(|contents| match contents {
            Contents::Built { step, .. } => Some(*step),
            Contents::Text(_) | Contents::Link(_) => None,
        }))?;
        let root = match &destination.staging_root {
            Some(staging) => staging.join(prefix.components().skip(1).collect::<PathBuf>()),
            None => prefix,
        };
        Ok(Installation {
            configured,
            goals,
            root,
            files,
        })
    }
}

impl<'a> Installation<'a> {
    /// The project, as it is planned.
    pub fn configured(&self) -> &Configured<'a> {
        &self.configured
    }

    /// Builds, and if no step fails, installs. It gives the paths of the installed files.
    pub fn run(
        &self,
        keep_going: bool,
        progress: &dyn Progress,
    ) -> Result<(Summary, Vec<PathBuf>), Error> {
        let build = self.configured.builder();
        let lock = build.lock(self.configured.notify)?;
        let summary = build.run(&lock, &self.goals.0, keep_going, progress)?;
        let files = self.files.iter().filter(|_| summary.failed.is_empty());
        let installed = files
            .map(|(path, contents)| self.write(path, contents))
            .collect::<Result<_, _>>()?;
        Ok((summary, installed))
    }

    /// Files are replaced and never written into, so a running program keeps its old libraries.
    fn write(&self, below_prefix: &Path, contents: &Contents) -> Result<PathBuf, Error> {
        let path = self.root.join(below_prefix);
        fs_err::create_dir_all(path.parent().unwrap_or(&self.root))?;
        match contents {
            Contents::Built { step, executable } => {
                let built = self.configured.plan.step(*step).output();
                copy_atomically(self.configured.project.layout().root().join(built), &path)?;
                unix::make_public(&path, *executable)?;
            }
            Contents::Text(text) => {
                write_atomically(&path, text)?;
                unix::make_public(&path, false)?;
            }
            Contents::Link(target) => unix::replace_link(&path, target.as_ref())?,
        }
        Ok(path)
    }
}

impl Configured<'_> {
    fn installed_files(&self, libraries: &Path) -> Result<IndexMap<PathBuf, Contents>, Mistake> {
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
            files.insert(path, Contents::Text(pkg_config::file(&package, interface)));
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
    fn device_linked_name(&self, id: TargetId) -> Option<String> {
        let staged = self.plan.product(id).staged;
        staged.map(|_| format!("lib{}.dlink", self.targets[id].name))
    }

    /// A library's file, and then its links. One made of headers alone has none.
    fn file_names(&self, id: TargetId) -> Vec<String> {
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

    fn header_files(&self, id: TargetId) -> impl Iterator<Item = (PathBuf, Contents)> {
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

/// The name goes into a run path, a pkg-config file and CMake code, so it must be plain.
fn library_folder(written: &Path, prefix: &Path) -> Result<PathBuf, Mistake> {
    let folder: PathBuf = written
        .strip_prefix(prefix)
        .unwrap_or(written)
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect();
    let is_plain = |part: Component<'_>| {
        let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte);
        matches!(part, Component::Normal(name) if name.as_encoded_bytes().iter().all(is_letter))
    };
    if folder.components().next().is_some() && folder.components().all(is_plain) {
        return Ok(folder);
    }
    Err(Mistake::unplaced(format!(
        "`{}` cannot be the library folder",
        written.display()
    ))
    .hint("give a plain path below the prefix, such as lib64 or lib/x86_64-linux-gnu"))
}
