//! Where a build puts its files.

use std::path::{Component, Path, PathBuf};

use gpumake_engine::Command;
use gpumake_toolchain::Platform;
use gpumake_toolchain::commands::as_argument;

/// The output folder's name, beside the manifest.
pub(crate) const DEFAULT_FOLDER: &str = "gpumake-out";

/// The folders of one build. Those below the project's root are relative to it, and commands run
/// there. Objects then hold no absolute path, so a copy of the project shares their cache entries.
#[derive(Clone, Debug)]
pub struct Layout {
    root: PathBuf,
    /// The folder of all profiles, as commands name it.
    pub(crate) output: PathBuf,
    profile: PathBuf,
    external: PathBuf,
    /// Whether the build is for a `--target`.
    pub(crate) is_cross: bool,
}

impl Layout {
    /// `root` and `output` are absolute.
    pub(crate) fn new(root: &Path, output: &Path, triple: Option<&str>, profile: &str) -> Self {
        let output = as_argument(output.strip_prefix(root).unwrap_or(output));
        let profile = output.join(triple.unwrap_or_default()).join(profile);
        Self {
            root: root.to_owned(),
            external: profile.join(".external"),
            is_cross: triple.is_some(),
            profile,
            output,
        }
    }

    /// The folders of the programs that the build itself runs. A cross build keeps them apart.
    pub(crate) fn for_build_machine(&self) -> Self {
        let mut layout = self.clone();
        if std::mem::take(&mut layout.is_cross) {
            layout.profile.push("native");
        }
        layout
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

    /// Makes the programs of this build that `command` runs load the build's shared libraries. `LD_LIBRARY_PATH` overrides
    /// the program's run path, and may lead to an installed copy of them.
    pub fn with_own_libraries(&self, command: Command) -> Command {
        let variable = Platform::NATIVE.library_path_variable();
        let inherited = command.variable(variable);
        let Some(others) = inherited.filter(|folders| !folders.is_empty()) else {
            return command;
        };
        let own = self.root.join(self.libraries()).into_os_string();
        command.with_variable(
            variable,
            [own, others].join(Platform::NATIVE.path_separator().as_ref()),
        )
    }

    /// The file of the [`BuildState`](gpumake_engine::BuildState).
    pub fn state_file(&self) -> PathBuf {
        self.folder().join(".gpumake-state")
    }

    /// The file with the last watched command's [`UnrecordedInputs`](crate::UnrecordedInputs).
    pub fn unrecorded_file(&self) -> PathBuf {
        self.folder().join(".gpumake-watch")
    }

    /// The absolute folder of the programs.
    pub(crate) fn bin(&self) -> PathBuf {
        self.root.join(self.programs())
    }

    pub(crate) fn programs(&self) -> PathBuf {
        self.profile.join("bin")
    }

    pub(crate) fn libraries(&self) -> PathBuf {
        self.profile.join("lib")
    }

    /// The folder of the headers to install. Each dependency has one of its own.
    pub(crate) fn headers(&self, dependency: Option<&str>) -> PathBuf {
        match dependency {
            None => self.profile.join("include"),
            Some(name) => self.staging().join("include").join(name),
        }
    }

    /// The folder of the Python modules, each below the folders of its packages.
    pub(crate) fn python(&self) -> PathBuf {
        self.profile.join("python")
    }

    /// The folder of the symbolic links through which commands reach fetched dependencies and
    /// Python's packages. Commands and `__FILE__` then hold no path of this machine. The folder
    /// is hidden, or pytest and its like would follow the links and take those files for the project's.
    pub(crate) fn external(&self) -> PathBuf {
        self.external.clone()
    }

    /// The folder for files that are linked again in order to be installed.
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

    /// A source's object, without its extension. It keeps the source's folders and extension, so
    /// that no two sources share one.
    pub(crate) fn object_stem(&self, objects: &Path, source: &Path) -> PathBuf {
        let mut object = objects.to_owned();
        let below = source
            .strip_prefix(&self.profile)
            .inspect(|_| object.push("+output"));
        for part in below.unwrap_or(source).components() {
            match part {
                Component::Normal(name) => object.push(name),
                Component::ParentDir => object.push("+parent"),
                Component::RootDir => object.push("+root"),
                Component::Prefix(drive) => {
                    let name = drive.as_os_str().to_string_lossy();
                    object.push(format!("+{}", name.replace([':', '\\', '/', '?'], "+")));
                }
                Component::CurDir => {}
            }
        }
        object
    }
}
