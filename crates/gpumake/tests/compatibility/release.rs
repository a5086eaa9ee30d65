//! The folders in `releases`. Each has a `project` in that release's manifest format, and what the
//! release has `written` for it. Once a version is out, its folder never changes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::support::Sandbox;
use crate::{baseline, cache, names, tuning};

pub(crate) struct Release {
    folder: PathBuf,
}

impl Release {
    pub(crate) fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<Release>> = LazyLock::new(|| {
            Release::this().ensure_written();
            let folders = fs::read_dir(releases())
                .unwrap()
                .map(|it| it.unwrap().path());
            folders.map(|folder| Release { folder }).collect()
        });
        &ALL
    }

    fn this() -> Self {
        let folder = releases().join(env!("CARGO_PKG_VERSION"));
        Self { folder }
    }

    /// Whether its keys are another version's, as all are once a wrong result has been mended.
    pub(crate) fn is_earlier(&self) -> bool {
        let own = gpumake_engine::KEY_VERSION.strip_suffix("+0");
        own.is_none_or(|own| !self.folder.ends_with(own))
    }

    /// A sandbox with a copy of its project.
    pub(crate) fn project(&self) -> Sandbox {
        println!("reading {}", self.folder.display());
        let sandbox = Sandbox::new();
        sandbox.copy(&self.folder.join("project"), "");
        sandbox
    }

    pub(crate) fn written(&self, name: &str) -> PathBuf {
        self.folder.join("written").join(name)
    }

    fn ensure_written(&self) {
        if self.written("").exists() {
            return;
        }
        assert!(
            std::env::var_os("UPDATE_EXPECT").is_some(),
            "{} is missing; docs/stability.md says how to write it",
            self.written("").display()
        );
        let draft = tempfile::tempdir_in(&self.folder).unwrap();
        baseline::write(self, draft.path());
        cache::write(self, draft.path());
        names::write(self, draft.path());
        tuning::write(self, draft.path());
        fs::rename(draft.keep(), self.written("")).unwrap();
    }
}

fn releases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compatibility/releases")
}

/// What gpumake prints for the words of `line`. It must succeed.
#[track_caller]
pub(crate) fn printed(sandbox: &Sandbox, line: &str) -> String {
    let result = sandbox
        .gpumake(&[])
        .args(line.split(' '))
        .assert()
        .success();
    String::from_utf8_lossy(&result.get_output().stdout).into_owned()
}
