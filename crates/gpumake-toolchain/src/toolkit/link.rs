//! What a host linker needs in order to use NVIDIA's libraries, in every layout.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::layout::loaded_from;
use super::places::{Held, Place};
use super::{Layout, Library, LinkKind, Toolkit, ToolkitError, stub};
use crate::host::HostCompiler;
use crate::{Environment, Notify, Platform};

/// A library's file. Wheels have no plain `.so` names, so libraries are linked by path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkFile {
    /// The absolute path.
    pub path: PathBuf,
    /// How it is linked.
    pub kind: LinkKind,
}

/// Libraries to link, and how to obtain those that the toolkit lacks.
#[derive(Clone, Copy)]
pub struct LinkRequest<'a> {
    /// The libraries, in link order. Those that they need are added, except for the runtime.
    pub libraries: &'a [Library],
    /// The compiler that links, which decides the processor.
    pub host: &'a HostCompiler,
    /// A folder in which to build what the toolkit lacks, such as stubs for the driver's libraries.
    pub scratch: &'a Path,
    /// Whether a toolkit that gpumake installed may get further wheels.
    pub may_download: bool,
}

/// What it takes to use some libraries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkInputs {
    /// The libraries, in link order.
    pub files: Vec<LinkFile>,
    /// The folders of their headers that neither nvcc nor the host compiler searches by itself.
    pub includes: Vec<PathBuf>,
    /// The platform that they are for.
    pub platform: Platform,
    system_libraries: Vec<&'static str>,
    run_paths: Vec<PathBuf>,
}

impl Toolkit {
    /// Finds, and if allowed installs, each of the libraries. Once they exist, no process starts.
    pub fn link(
        &self,
        request: LinkRequest<'_>,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<LinkInputs, ToolkitError> {
        let standard = Place::standard(request.host);
        let mut inputs = LinkInputs {
            files: Vec::new(),
            includes: Vec::new(),
            platform: request.host.platform(),
            system_libraries: Vec::new(),
            run_paths: Vec::new(),
        };
        let mut libraries = Library::with_needs(request.libraries);
        libraries.retain(|library| library.is_used_on(inputs.platform));
        for library in libraries {
            let mut held = self.obtain(library, request, environment, notify)?;
            held.include.take_if(|folder| *folder == self.include);
            inputs.add(library, held, &standard);
        }
        Ok(inputs)
    }

    /// The library's file for the processor that `host` builds for, if the toolkit has it now.
    pub fn library(&self, library: Library, host: &HostCompiler) -> Option<PathBuf> {
        (self.own_place(host.processor())).file(library, host.platform())
    }

    fn obtain(
        &self,
        library: Library,
        request: LinkRequest<'_>,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<Held, ToolkitError> {
        let host = request.host;
        let wheel_serves = library.is_in_wheel && (host.is_native() || library.is_portable());
        let mut held = self.search(library, host, environment);
        if held.is_none() && self.layout == Layout::Gpumake && request.may_download && wheel_serves
        {
            self.add_libraries(&[library], environment, notify)?;
            held = self.search(library, host, environment);
        }
        let mut held = held.ok_or_else(|| self.missing(library, host))?;
        let is_made = library.is_made_from_headers(host.platform());
        if is_made && self.layout == Layout::Gpumake {
            held.files.retain(|file| stub::is_current(file));
        }
        let folder = format!("cuda-{}-{}", self.version, host.processor());
        let folder = request.scratch.join(folder);
        let made = match held.files.first() {
            None if is_made => {
                let include = held.include.as_ref().unwrap_or(&self.include);
                stub::build(library, include, host, &folder.join("stubs"))?
            }
            Some(file) if library.needs_device_link(file, host.platform()) => {
                self.device_link_of(file, &folder, host, environment)?
            }
            _ => return Ok(held),
        };
        held.files.push(made);
        Ok(held)
    }
}

impl LinkInputs {
    /// The names for `-l` of the system libraries that the files need.
    pub fn system_libraries(&self) -> &[&'static str] {
        &self.system_libraries
    }

    /// The folders in which the program must look for libraries when it starts.
    pub fn run_paths(&self) -> Vec<&Path> {
        self.run_paths.iter().map(PathBuf::as_path).collect()
    }

    /// The arguments for the linker, after the objects: files, system libraries and run paths.
    pub fn args(&self) -> Vec<OsString> {
        let mut args = Vec::from_iter(self.files.iter().map(|file| OsString::from(&file.path)));
        for name in self.system_libraries() {
            let flag = self.platform.library_flag(name);
            args.push(self.platform.link_argument(&flag).into());
        }
        for folder in self.run_paths() {
            args.extend(self.platform.run_path_flags(folder));
        }
        args
    }

    /// The `standard` folders get no flags, since naming them would put them before all others.
    fn add(&mut self, library: Library, held: Held, standard: &Place) {
        let include = held.include.filter(|folder| !standard.has_folder(folder));
        add_new(&mut self.includes, include);
        let platform = self.platform;
        let system = library.system.iter().copied();
        add_new(
            &mut self.system_libraries,
            system.filter(|name| platform.has_system_library(name)),
        );
        let kind = library.kind;
        if kind == LinkKind::Shared {
            let folders = held.files.iter().filter_map(|file| file.parent());
            let own = folders.filter(|folder| !standard.has_folder(folder));
            add_new(
                &mut self.run_paths,
                own.flat_map(|folder| loaded_from(folder, platform)),
            );
        }
        (self.files).extend(held.files.into_iter().map(|path| LinkFile { path, kind }));
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
