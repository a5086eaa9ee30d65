//! Where a build puts its files, and the marker by which gpumake knows a folder as its own.

use std::path::{Component, Path, PathBuf};

use crate::Error;

/// The output folder's name, beside the manifest.
pub(crate) const DEFAULT_FOLDER: &str = "gpumake-out";

const MARKER: &str = ".gpumake-output";
const MARKER_TEXT: &str = "gpumake output folder, version 1. `gpumake clean` removes it whole.\n";

/// The folders of one build. Those below the project's root are relative to it, as commands run
/// there: objects then hold no absolute path, and a copy of the project shares their cache entries.
#[derive(Clone, Debug)]
pub struct Layout {
    root: PathBuf,
    output: PathBuf,
    profile: PathBuf,
}

impl Layout {
    /// `root` and `output` are absolute.
    pub(crate) fn new(root: &Path, output: &Path, triple: Option<&str>, profile: &str) -> Self {
        let output = as_argument(output.strip_prefix(root).unwrap_or(output));
        Self {
            root: root.to_owned(),
            profile: output.join(triple.unwrap_or_default()).join(profile),
            output,
        }
    }

    /// The manifest's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The absolute folder of the chosen profile and target.
    pub fn folder(&self) -> PathBuf {
        self.root.join(&self.profile)
    }

    /// The absolute folder that holds all profiles.
    pub fn output_folder(&self) -> PathBuf {
        self.root.join(&self.output)
    }

    pub(crate) fn programs(&self) -> PathBuf {
        self.profile.join("bin")
    }

    pub(crate) fn libraries(&self) -> PathBuf {
        self.profile.join("lib")
    }

    pub(crate) fn headers(&self) -> PathBuf {
        self.profile.join("include")
    }

    /// Files that are linked anew to be installed.
    pub(crate) fn staging(&self) -> PathBuf {
        self.profile.join("staging")
    }

    pub(crate) fn generated(&self, target: &str) -> PathBuf {
        self.profile.join("generated").join(target)
    }

    pub(crate) fn objects(&self, target: &str) -> PathBuf {
        self.profile.join("objects").join(target)
    }

    pub(crate) fn compile_commands(&self) -> PathBuf {
        self.output.join("compile_commands.json")
    }

    /// The object of a source. It keeps the source's folders and ending, so no two are the same.
    pub(crate) fn object(&self, objects: &Path, source: &Path) -> PathBuf {
        let mut object =
            PathBuf::with_capacity(objects.as_os_str().len() + source.as_os_str().len() + 8);
        object.push(objects);
        let below = source
            .strip_prefix(&self.profile)
            .inspect(|_| object.push("+output"));
        for part in below.unwrap_or(source).components() {
            match part {
                Component::Normal(name) => object.push(name),
                Component::ParentDir => object.push("+parent"),
                Component::RootDir | Component::Prefix(_) => object.push("+root"),
                Component::CurDir => {}
            }
        }
        object.as_mut_os_string().push(".o");
        object
    }

    /// Makes the output folder. One that holds other files is refused, as `clean` would take them.
    pub(crate) fn claim(&self) -> Result<(), Error> {
        let folder = self.output_folder();
        if !is_output_folder(&folder) {
            fs_err::create_dir_all(&folder)?;
            // Another gpumake may be claiming it too, and writes the marker first.
            if fs_err::read_dir(&folder)?.next().is_some() && !is_output_folder(&folder) {
                return Err(Error::ForeignFolder(folder));
            }
            fs_err::write(folder.join(MARKER), MARKER_TEXT)?;
            fs_err::write(folder.join(".gitignore"), "*\n")?;
        }
        Ok(fs_err::create_dir_all(self.folder())?)
    }
}

/// Whether gpumake made this folder for its outputs.
pub(crate) fn is_output_folder(folder: &Path) -> bool {
    folder.join(MARKER).is_file()
}

/// Removes an output folder, and says whether there was one.
pub(crate) fn remove_output_folder(folder: &Path) -> Result<bool, Error> {
    if !folder.exists() {
        return Ok(false);
    }
    if !is_output_folder(folder) {
        return Err(Error::ForeignFolder(folder.to_owned()));
    }
    // The marker goes last, so that a removal that fails halfway can be tried again.
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs_err::remove_dir_all(entry.path())?;
        } else if entry.file_name() != MARKER {
            fs_err::remove_file(entry.path())?;
        }
    }
    fs_err::remove_file(folder.join(MARKER))?;
    if !folder.is_symlink() {
        fs_err::remove_dir(folder)?;
    }
    Ok(true)
}

/// A path that no compiler takes for a flag or for a file of flags.
pub(crate) fn as_argument(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes().first() {
        Some(b'-' | b'@') => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}
