//! Where a linked file looks for shared libraries when it is loaded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::planner::Planner;
use crate::dependencies::Found;

/// Where a linked file will be.
pub(super) enum Site {
    /// On this machine, with this relative path from its folder to the project's shared libraries.
    Machine(PathBuf),
    /// In a wheel, with this relative path from its folder to the top. It then has only relative
    /// run paths, into its own wheel and into those that are installed beside it.
    Wheel(PathBuf),
}

/// The folder of a wheel that holds the project's shared libraries.
pub(crate) fn bundled_libraries(project: &str) -> PathBuf {
    format!("{project}.libs").into()
}

/// The relative path from a file's folder to the folder at which `file` starts.
pub(super) fn to_top(file: &Path) -> PathBuf {
    file.components().skip(1).map(|_| "..").collect()
}

impl Planner<'_> {
    /// The run paths of a file that is linked with `found`, and perhaps with the project's own
    /// shared libraries.
    pub(super) fn run_paths(
        &self,
        site: &Site,
        loads_own: bool,
        found: &[&Found],
    ) -> IndexSet<OsString> {
        let from_origin = |relative: &Path| {
            let parts = Path::new(self.platform.origin()).iter().chain(relative);
            parts.collect::<PathBuf>().into_os_string()
        };
        match site {
            Site::Machine(libraries) => {
                let others = found.iter().flat_map(|found| &found.run_paths);
                let own = loads_own.then(|| from_origin(libraries));
                own.into_iter().chain(others.map(Into::into)).collect()
            }
            Site::Wheel(top) => {
                let own = loads_own.then(|| bundled_libraries(self.inputs.project));
                let wheels = found.iter().flat_map(|found| &found.wheels);
                let folders = own.into_iter().chain(wheels.map(|it| (&it.folder).into()));
                folders.map(|it| from_origin(&top.join(it))).collect()
            }
        }
    }
}
