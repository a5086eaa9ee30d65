//! Where a build puts its files.

use std::path::{Component, Path, PathBuf};

use gpumake_engine::Command;

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// The output folder's name, beside the manifest.
pub(crate) const DEFAULT_FOLDER: &str = "gpumake-out";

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

    /// Has a program of this build load the build's shared libraries. Its run path loses to
    /// `LD_LIBRARY_PATH`, which may hold an installed copy of them.
    pub fn with_own_libraries(&self, command: Command) -> Command {
        let is_own = Path::new(&command.program).starts_with(self.folder());
        let inherited = command.variable(LIBRARY_PATH);
        let Some(others) = inherited.filter(|folders| is_own && !folders.is_empty()) else {
            return command;
        };
        let own = self.root.join(self.libraries()).into_os_string();
        command.with_variable(LIBRARY_PATH, [own, others].join(":".as_ref()))
    }

    /// The folder of all profiles, as commands name it.
    pub(crate) fn output(&self) -> &Path {
        &self.output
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
}

/// A path that no compiler takes for a flag or for a file of flags.
pub(crate) fn as_argument(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes().first() {
        Some(b'-' | b'@') => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}

/// Every path that an argument could name: itself, or a part as in `--data=a,b` and `@flags`.
pub(crate) fn paths_in(argument: &str) -> impl Iterator<Item = &str> {
    let value = argument.split_once('=').map(|(_, value)| value);
    let parts = argument.split([',', '=', '@']);
    let others = value.into_iter().chain(parts);
    std::iter::once(argument).chain(others.filter(move |part| part.len() < argument.len()))
}
