//! The libraries that are installed on the machine: the toolkit's, ROCm's and all others.

use gpumake_engine::with_causes;
use gpumake_toolchain::toolkit::{Layout, Library, LinkRequest};

use super::{Tools, blame_for_clang};
use crate::dependencies::{Folders, Found, Informant, Search, find_mpi};
use crate::downloads::Policy;
use crate::manifest::{CudaRuntime, Mistake};

impl Tools<'_> {
    /// What the machine has for `search`.
    pub(super) fn find_installed(&self, search: &Search) -> Result<Option<Found>, Mistake> {
        if let Some(library) = search.toolkit {
            return self.find_in_toolkit(library, search.optional);
        }
        if let Some(name) = search.rocm {
            return match self.rocm_library(name) {
                Err(_) if search.optional => Ok(None),
                found => found.map(Some),
            };
        }
        let folders = self.folders()?;
        match &search.informant {
            Some(Informant::Cmake(package)) => self.find_package(package, &search.prefixes),
            Some(Informant::Mpi) => {
                find_mpi(search, &folders, self.project.layout.root()).map_err(Mistake::of_machine)
            }
            None => (self.finder.find(search, &folders))
                .map_err(|error| Mistake::of_machine(format!("cannot run pkg-config: {error}"))),
        }
    }

    /// A library of the toolkit, which is downloaded or made if that is allowed and it is missing.
    pub(crate) fn toolkit_library(
        &self,
        library: Library,
        may_download: bool,
    ) -> Result<Found, Mistake> {
        let toolkit = self.toolkit()?;
        let request = LinkRequest {
            libraries: &[library],
            host: self.host()?,
            scratch: &self.engine.cache_folder().personal("stubs"),
            may_download: may_download && self.downloads.policy() == Policy::Download,
        };
        let inputs = toolkit.link(request, &self.environment, self.notify);
        let inputs = inputs.map_err(|error| Mistake::of_machine(with_causes(&error)))?;
        let mut found = Found::in_toolkit(toolkit, library, &inputs);
        if library.needs_runtime() {
            found.runtime = self.runtime().transpose()?.map(Box::new);
        }
        Ok(found)
    }

    /// The runtime that `[cuda] runtime` chooses.
    pub(crate) fn runtime(&self) -> Option<Result<Found, Mistake>> {
        let library = match self.project.manifest.cuda.runtime.unwrap_or_default() {
            CudaRuntime::Static => Library::CUDART,
            CudaRuntime::Shared => Library::CUDART_SHARED,
            CudaRuntime::None => return None,
        };
        Some(self.toolkit_library(library, true))
    }

    /// A library of ROCm, by its name for `-l`.
    pub(crate) fn rocm_library(&self, name: &str) -> Result<Found, Mistake> {
        Found::in_rocm(self.rocm()?, name).map_err(blame_for_clang)
    }

    /// A library of the toolkit. One whose download is postponed has no flags.
    pub(super) fn find_in_toolkit(
        &self,
        library: Library,
        optional: bool,
    ) -> Result<Option<Found>, Mistake> {
        let can_grow = || (self.toolkit()).is_ok_and(|it| it.layout() == Layout::Gpumake);
        match self.toolkit_library(library, !optional) {
            Ok(found) => Ok(Some(found)),
            Err(_) if optional => Ok(None),
            Err(_) if self.awaits_toolkit.get() || (can_grow() && self.downloads.postpone()) => {
                Ok(Some(Found::default()))
            }
            Err(mistake) => Err(mistake),
        }
    }

    pub(crate) fn folders(&self) -> Result<Folders<'_>, Mistake> {
        Ok(Folders {
            environment: &self.environment,
            host: self.host()?,
            sysroot: self.target().1,
        })
    }
}
