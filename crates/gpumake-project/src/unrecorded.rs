//! What a command depended on that the build's state does not record, for `gpumake watch`. The state has
//! only the inputs of the steps that succeeded.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gpumake_engine::{Digest, write_atomically};
use gpumake_fetch::LockFile;
use gpumake_toolchain::directives;
use gpumake_toolchain::flags::include_options;
use serde::{Deserialize, Serialize};

use crate::glob::Glob;
use crate::plan::{BuildStep, Work};
use crate::{Layout, output_folder};

/// The inputs of resolving the manifest, and of the steps that failed. All paths are absolute.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct UnrecordedInputs {
    /// The folders of `path` dependencies and of globs, and the manifest's paths that are missing.
    pub folders: BTreeSet<PathBuf>,
    /// The files that describe installed dependencies, and those that a failed step may have read or
    /// looked for.
    pub files: BTreeSet<PathBuf>,
    pub(crate) globs: BTreeSet<Glob>,
    /// The lock file, as the command last read or wrote it.
    pins: Option<Digest>,
}

impl UnrecordedInputs {
    /// Those of the last watched command.
    pub fn load(layout: &Layout) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(layout.unrecorded_file()).ok()?).ok()
    }

    /// The lock file's name, if another program has changed that since.
    pub fn changed_lock_file(&self, layout: &Layout) -> Option<&'static Path> {
        (pins(layout) != self.pins).then_some(Path::new(LockFile::NAME))
    }

    /// Whether a glob of the manifest matches the file with this real path.
    pub fn has_glob_for(&self, file: &Path) -> bool {
        self.globs.iter().any(|glob| glob.matches(file))
    }

    pub(crate) fn note_lock_file(&mut self, layout: &Layout) {
        self.pins = pins(layout);
    }

    pub(crate) fn note_failure(&mut self, step: &BuildStep, root: &Path) {
        let command = step.command();
        let args = Vec::from_iter(
            command
                .iter()
                .flat_map(|it| it.args.iter().filter_map(|arg| arg.to_str())),
        );
        let names = (include_options::find(&args).map(|it| it.folder)).chain(args.iter().copied());
        let paths = names.map(|name| root.join(name)).filter(|it| it.exists());
        let (mut folders, files): (Vec<_>, _) = paths.partition(|it| it.is_dir());
        let sources = match &step.work {
            Work::Compile { .. } => files,
            Work::Inline {
                source,
                folders: own,
            } => {
                folders.extend(own.iter().map(|it| root.join(it)));
                vec![root.join(source)]
            }
            _ => return self.files.extend(files),
        };
        (self.files).extend(
            sources
                .iter()
                .flat_map(|it| directives::reachable(it, &folders)),
        );
    }

    /// A failure is left for the build to report, which needs the same folder.
    pub(crate) fn save(&self, layout: &Layout) {
        if output_folder::claim(&layout.output_folder()).is_ok()
            && std::fs::create_dir_all(layout.folder()).is_ok()
            && let Ok(text) = serde_json::to_vec(self)
        {
            _ = write_atomically(layout.unrecorded_file(), text);
        }
    }
}

fn pins(layout: &Layout) -> Option<Digest> {
    Digest::of_file(layout.root().join(LockFile::NAME)).ok()
}
