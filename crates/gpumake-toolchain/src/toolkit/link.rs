//! What a host linker needs in order to use the toolkit's libraries, in every layout.

use std::env::consts::ARCH;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::layout::target_folders;
use super::{Layout, Library, LinkKind, Toolkit, ToolkitError, stub};
use crate::folder::entries;
use crate::host::HostCompiler;
use crate::{Environment, Notify, Platform, flags};

/// The system libraries that the static runtime calls.
const STATIC_RUNTIME_NEEDS: [&str; 3] = ["rt", "pthread", "dl"];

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
    /// The libraries, in link order.
    pub libraries: &'a [Library],
    /// The compiler that links, which decides the processor.
    pub host: &'a HostCompiler,
    /// A folder in which to build the driver's stub library, if the toolkit has none.
    pub scratch: &'a Path,
    /// Whether a toolkit that gpumake installed may get further wheels.
    pub may_download: bool,
}

/// The files for a link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkInputs {
    /// The toolkit's libraries, in link order.
    pub files: Vec<LinkFile>,
    /// The platform that they are for.
    pub platform: Platform,
}

impl Toolkit {
    /// Finds, and if allowed installs, each of the libraries. Once they exist, no process starts.
    pub fn link(
        &self,
        request: LinkRequest<'_>,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<LinkInputs, ToolkitError> {
        let mut files = Vec::new();
        for &library in request.libraries {
            let path = match self.library(library, request.host) {
                Some(path) => path,
                None => self.obtain(library, request, environment, notify)?,
            };
            let kind = library.kind;
            files.push(LinkFile { path, kind });
        }
        let platform = request.host.platform();
        Ok(LinkInputs { files, platform })
    }

    /// The library's file for the processor that `host` builds for, if the toolkit has it now.
    pub fn library(&self, library: Library, host: &HostCompiler) -> Option<PathBuf> {
        let folders = self.layout.library_folders(&self.root, host.processor());
        let (platform, stem) = (host.platform(), library.stem);
        let versioned = |folder| entries(folder, &platform.versioned_library(stem, "")).into_iter();
        folders.iter().find_map(|folder| match library.kind {
            LinkKind::Static => existing(folder.join(platform.static_library(stem))),
            LinkKind::Stub => existing(folder.join("stubs").join(platform.shared_library(stem))),
            LinkKind::Shared => existing(folder.join(platform.shared_library(stem)))
                .or_else(|| versioned(folder).next()),
        })
    }

    /// The arguments that make nvcc use `host`, for a compile or a device link.
    pub fn host_args(&self, host: &HostCompiler) -> Vec<OsString> {
        let mut args = Vec::new();
        if !host.is_in_nvcc_flags {
            args.extend(["-ccbin".into(), host.cxx().into()]);
        }
        args.extend(host.args().iter().map(|arg| flags::for_host(arg).into()));
        let has_target = |processor| {
            target_folders(&self.root, processor)
                .into_iter()
                .find(|folder| folder.is_dir())
        };
        // nvcc finds no headers if the toolkit has no folder for the target. The headers for this
        // machine are the same, so it is given those.
        if let (None, Some(own)) = (has_target(host.processor()), has_target(ARCH)) {
            let name = own.file_name().unwrap_or_default();
            args.extend(["--target-directory".into(), name.into()]);
        }
        args
    }

    fn obtain(
        &self,
        library: Library,
        request: LinkRequest<'_>,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<PathBuf, ToolkitError> {
        let host = request.host;
        if library.kind == LinkKind::Stub {
            let folder = format!("cuda-{}-{}", self.version, host.processor());
            return stub::build(self, host, &request.scratch.join(folder).join("stubs"));
        }
        if self.layout == Layout::Gpumake && request.may_download && host.processor() == ARCH {
            self.add_wheel(library.wheel, library.stem, environment, notify)?;
        }
        self.library(library, host)
            .ok_or_else(|| ToolkitError::MissingLibrary {
                root: self.root.clone(),
                library: library.name,
                triple: host.triple.clone(),
                hint: self.how_to_add(library, host),
            })
    }

    fn how_to_add(&self, library: Library, host: &HostCompiler) -> String {
        let release = self.version.release();
        match self.layout {
            _ if host.processor() != ARCH => "objects and static libraries need none; to link programs, \
                                              install NVIDIA's cross packages, such as cuda-cross-sbsa".to_owned(),
            Layout::Gpumake => "allow downloads, and gpumake installs it".to_owned(),
            Layout::Pip => format!("add it with `pip install 'cuda-toolkit[{}]=={release}.*'`", library.wheel),
            Layout::Conda => format!("add it with `conda install -c conda-forge {} cuda-version={release}`", library.conda),
            Layout::Debian => "add it with `apt install nvidia-cuda-dev`".to_owned(),
            Layout::System => format!("add NVIDIA's package {}-{}", library.conda, release.to_string().replace('.', "-")),
        }
    }
}

impl LinkInputs {
    /// The names for `-l` of the system libraries that the files need.
    pub fn system_libraries(&self) -> &'static [&'static str] {
        let has_archive = self.files.iter().any(|file| file.kind == LinkKind::Static);
        if has_archive {
            &STATIC_RUNTIME_NEEDS
        } else {
            &[]
        }
    }

    /// The folders in which the program must look for libraries when it starts.
    pub fn run_paths(&self) -> Vec<&Path> {
        let files = self.files.iter();
        let shared = files.filter(|file| file.kind == LinkKind::Shared);
        let mut folders: Vec<_> = shared.filter_map(|file| file.path.parent()).collect();
        folders.dedup();
        folders
    }

    /// The arguments for gcc or clang, after the objects: files, system libraries and run paths.
    pub fn args(&self) -> Vec<OsString> {
        let mut args = Vec::from_iter(self.files.iter().map(|file| OsString::from(&file.path)));
        for name in self.system_libraries() {
            args.push(self.platform.library_flag(name).into());
        }
        for folder in self.run_paths() {
            args.extend(self.platform.run_path_flags(folder));
        }
        args
    }
}

fn existing(path: PathBuf) -> Option<PathBuf> {
    path.is_file().then_some(path)
}
