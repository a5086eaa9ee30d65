//! A project on disk: its manifest, and what the user asks of it.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gpumake_toolchain::arch::ArchList;
use gpumake_toolchain::text;

use crate::layout::{DEFAULT_FOLDER, Layout};
use crate::manifest::{FILE_NAME, Manifest, ManifestFiles, Mistake};
use crate::unrecorded::UnrecordedInputs;
use crate::{Error, Setting, output_folder};

/// The profile that is built unless another is asked for.
const DEFAULT_PROFILE: &str = "release";

/// What the user asks of a project, beyond its manifest.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The project's folder. Without one, it is the nearest at or above the current folder.
    pub directory: Option<PathBuf>,
    /// The profile, if not the default.
    pub profile: Option<String>,
    /// Architectures, in place of the manifest's.
    pub archs: Option<ArchList>,
    /// The output folder, in place of `gpumake-out` beside the manifest.
    pub out_dir: Option<PathBuf>,
    /// A part of the output folder for this build alone, in place of the platform's.
    pub part: Option<String>,
    /// Values for options.
    pub settings: Vec<Setting>,
    /// Whether to download nothing.
    pub offline: bool,
    /// The dependencies to pin anew: those named, or with no names, all.
    pub update: Option<Vec<String>>,
    /// The triple to build for, if not this machine's.
    pub target: Option<String>,
    /// The root of the target's headers and libraries.
    pub sysroot: Option<PathBuf>,
    /// Whether to compile kernel by kernel, whatever the manifest says.
    pub incremental: bool,
    /// Whether `gpumake watch` asks, which is incremental unless the manifest says otherwise.
    pub is_watched: bool,
}

impl Request {
    /// The name of the chosen profile.
    pub(crate) fn profile(&self) -> &str {
        self.profile.as_deref().unwrap_or(DEFAULT_PROFILE)
    }

    /// The build's folders. This reads no manifest.
    pub fn layout(&self) -> Result<Layout, Error> {
        let root = self.find_root()?;
        let mut names = self.profile.iter().chain(&self.target).chain(&self.part);
        if let Some(name) = names.find(|name| !is_folder_name(name)) {
            return Err(Error::NotAName(name.clone()));
        }
        let output = match &self.out_dir {
            Some(folder) => folder_to_make(folder)?,
            None => root.join(DEFAULT_FOLDER),
        };
        let triple = self.part.as_deref().or(self.target.as_deref());
        Ok(Layout::new(&root, &output, triple, self.profile()))
    }

    /// Removes the output folder, or only the part of it for the requested profile or platform.
    /// Returns the path, if anything was there.
    pub fn clean(&self) -> Result<Option<PathBuf>, Error> {
        let folder = self.layout()?.output_folder();
        let mut part = folder.clone();
        part.extend(self.target.iter().chain(&self.profile));
        Ok(output_folder::clean(&folder, &part)?.then_some(part))
    }

    fn find_root(&self) -> Result<PathBuf, Error> {
        let has_manifest = |folder: &&Path| folder.join(FILE_NAME).is_file();
        match &self.directory {
            Some(folder) if has_manifest(&folder.as_path()) => {
                Ok(gpumake_engine::sys::paths::real(folder)?)
            }
            Some(folder) => Err(Error::NoManifest(folder.clone())),
            None => {
                let current = std::env::current_dir()?;
                let root = current.ancestors().find(has_manifest).map(Path::to_owned);
                root.ok_or(Error::NoManifest(current))
            }
        }
    }
}

/// Whether a name is one path component that stays inside the output folder.
fn is_folder_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(std::path::is_separator)
}

/// The absolute path of a folder that a flag names. A shell leaves `~` as it is after `=`, and a
/// folder of that name is dangerous to remove.
pub(crate) fn folder_to_make(written: &Path) -> Result<PathBuf, Error> {
    if written.starts_with("~") {
        return Err(Error::Tilde(written.to_owned()));
    }
    Ok(std::path::absolute(written)?)
}

/// A manifest that has been read.
#[derive(Debug)]
pub struct Project {
    /// What the user asked for.
    pub(crate) request: Request,
    /// The project's root and its output folders.
    pub layout: Layout,
    pub(crate) files: ManifestFiles,
    /// The manifest, as it is written.
    pub(crate) manifest: Manifest,
    unrecorded: Mutex<UnrecordedInputs>,
}

impl Project {
    /// Finds and parses the manifest.
    pub fn load(mut request: Request) -> Result<Self, Error> {
        let layout = request.layout()?;
        let (path, files) = (layout.root().join(FILE_NAME), ManifestFiles::default());
        let text = fs_err::read_to_string(&path).map_err(Error::Unreadable)?;
        let manifest = parse(&files, &path, &text).map_err(|mistake| files.locate(mistake))?;
        let not_text = |error| files.locate(Mistake::unlocated(error));
        if let Some(sysroot) = &mut request.sysroot {
            if !sysroot.is_dir() {
                let message = format!("the sysroot `{}` is not a folder", sysroot.display());
                return Err(files.locate(Mistake::unlocated(message)).into());
            }
            *sysroot = std::path::absolute(&sysroot)?;
            text::require("the sysroot", sysroot).map_err(not_text)?;
        }
        text::require("the output folder", &layout.output).map_err(not_text)?;
        Ok(Self {
            request,
            layout,
            files,
            manifest,
            unrecorded: Mutex::default(),
        })
    }

    /// Under `gpumake watch`, adds to what that is to follow.
    pub(crate) fn note_for_watch(&self, note: impl FnOnce(&mut UnrecordedInputs)) {
        if self.request.is_watched {
            note(
                &mut self
                    .unrecorded
                    .lock()
                    .expect("no holder of this lock panics"),
            );
        }
    }

    /// Hands those notes to `gpumake watch`.
    pub(crate) fn tell_watch(&self) {
        self.note_for_watch(|inputs| inputs.save(&self.layout));
    }

    /// Gives a mistake its file, line and column.
    pub fn locate(&self, mistake: Mistake) -> Error {
        self.files.locate(mistake).into()
    }

    /// Parses the manifest of the dependency in `folder`.
    pub(crate) fn manifest_in(&self, folder: &Path) -> Result<Manifest, Mistake> {
        let path = folder.join(FILE_NAME);
        let text = fs_err::read_to_string(&path).map_err(Mistake::unlocated)?;
        parse(&self.files, &path, &text)
    }
}

/// Messages name a manifest below the current folder by its path from there.
fn parse(files: &ManifestFiles, path: &Path, text: &str) -> Result<Manifest, Mistake> {
    let current = std::env::current_dir().unwrap_or_default();
    Manifest::parse(&files.add(path.strip_prefix(current).unwrap_or(path), text))
}
