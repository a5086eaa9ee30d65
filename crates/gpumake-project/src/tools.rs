//! The real machine: its compilers, toolkit and libraries, each looked for only when it is needed.

use std::cell::OnceCell;
use std::path::PathBuf;

use gpumake_engine::Engine;
use gpumake_toolchain::arch::{ArchList, Archs};
use gpumake_toolchain::host::{HostCompiler, HostRequest};
use gpumake_toolchain::toolkit::{Library, LinkRequest, Toolkit, ToolkitError};
use gpumake_toolchain::{Environment, Notify, Version};

use crate::Project;
use crate::dependencies::{Finder, Folders, Found, Search};
use crate::error::with_causes;
use crate::machine::{CompilerIdentity, Machine};
use crate::manifest::{ArchText, Located, Mistake, Text};

/// The tools that build one project.
pub(crate) struct Tools<'a> {
    project: &'a Project,
    engine: &'a Engine,
    notify: Notify<'a>,
    pub(crate) environment: Environment<'a>,
    wanted: Wanted,
    host: OnceCell<Result<HostCompiler, Mistake>>,
    toolkit: OnceCell<Result<Toolkit, Mistake>>,
    finder: Finder<'a>,
}

/// The versions that the manifest asks for.
struct Wanted {
    toolkit: Option<Located<Version>>,
    gcc: Option<Located<Version>>,
    clang: Option<Located<Version>>,
    nvcc: Option<Located<Version>>,
}

impl<'a> Tools<'a> {
    pub(crate) fn new(
        project: &'a Project,
        engine: &'a Engine,
        notify: Notify<'a>,
    ) -> Result<Self, Mistake> {
        let manifest = project.manifest();
        let minimum = &manifest.project.minimum_compiler;
        let wanted = Wanted {
            toolkit: version(manifest.cuda.toolkit.as_ref())?,
            gcc: version(minimum.gcc.as_ref())?,
            clang: version(minimum.clang.as_ref())?,
            nvcc: version(minimum.nvcc.as_ref())?,
        };
        Ok(Self {
            project,
            engine,
            notify,
            environment: Environment::new(engine),
            wanted,
            host: OnceCell::new(),
            toolkit: OnceCell::new(),
            finder: Finder::new(engine.cache(), project.layout().root()),
        })
    }

    /// The compiler of C and C++ sources, which also links.
    pub(crate) fn host(&self) -> Result<&HostCompiler, Mistake> {
        let host = self.host.get_or_init(|| self.choose_host(None, false));
        host.as_ref().map_err(Mistake::clone)
    }

    /// nvcc's host compiler: the same one, unless the toolkit refuses it or a variable says so.
    pub(crate) fn cuda_host(&self, allow_unsupported: bool) -> Result<HostCompiler, Mistake> {
        self.choose_host(Some(self.toolkit()?), allow_unsupported)
    }

    /// The toolkit, which is installed if the manifest names one that is not here.
    pub(crate) fn toolkit(&self) -> Result<&Toolkit, Mistake> {
        let toolkit = self.toolkit.get_or_init(|| {
            let may_install = self.wanted.toolkit.is_some() && !self.project.request().offline;
            let offset = self.wanted.toolkit.as_ref().map(|wanted| wanted.offset);
            let toolkit = self
                .find_toolkit(may_install)
                .map_err(|error| Mistake::of_machine(with_causes(&error)).at(offset))?;
            match &self.wanted.nvcc {
                Some(oldest) if toolkit.version() < oldest.value => {
                    let message = format!(
                        "the project needs CUDA {oldest} or later, not {}",
                        toolkit.version()
                    );
                    Err(Mistake::of_machine(message).at(oldest.offset).hint(
                        "get one with `gpumake toolkit install`, or name one in GPUMAKE_CUDA",
                    ))
                }
                _ => Ok(toolkit),
            }
        });
        toolkit.as_ref().map_err(Mistake::clone)
    }

    /// The build's architectures, given the manifest's list.
    pub(crate) fn archs(&self, written: Option<&Located<ArchText>>) -> Result<Archs, Mistake> {
        let own = written.map(arch_list).transpose()?;
        let chosen = ArchList::choose(
            self.project.request().archs.clone(),
            own.clone(),
            &self.environment,
        );
        let chosen = chosen.map_err(Mistake::unlocated)?;
        let offset = written
            .filter(|_| own.as_ref() == Some(&chosen))
            .map(|written| written.offset);
        let archs = chosen.resolve(self.toolkit()?, &self.environment, self.notify);
        archs.map_err(|error| Mistake::unlocated(error).at(offset))
    }

    /// What a list stands for by itself.
    pub(crate) fn own_archs(&self, written: &Located<ArchText>) -> Result<Archs, Mistake> {
        let archs = arch_list(written)?.resolve(self.toolkit()?, &self.environment, self.notify);
        archs.map_err(|error| written.mistake(error.to_string()))
    }

    /// The part of a source's list that serves the build's architectures.
    pub(crate) fn shared_archs(
        &self,
        written: &Located<ArchText>,
        build: &Archs,
    ) -> Result<Option<Archs>, Mistake> {
        let shared =
            arch_list(written)?.intersect(build, self.toolkit()?, &self.environment, self.notify);
        shared.map_err(|error| written.mistake(error.to_string()))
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
            may_download: may_download && !self.project.request().offline,
        };
        let linkage = toolkit.link(request, &self.environment, self.notify);
        let linkage = linkage.map_err(|error| Mistake::of_machine(with_causes(&error)))?;
        Ok(Found::in_toolkit(toolkit, library, &linkage))
    }

    /// A program on `PATH`, or at a path from the project's root.
    pub(crate) fn program(&self, name: &str) -> Option<PathBuf> {
        let root = self.project.layout().root();
        which::which_in(name, self.environment.get("PATH"), root).ok()
    }

    /// The nvcc for a device link that optimises.
    pub(crate) fn lto_nvcc(&self) -> Result<PathBuf, Mistake> {
        let views = self.engine.cache_folder().personal("views");
        self.toolkit()?
            .nvcc_for_lto(&views)
            .map_err(Mistake::of_machine)
    }

    fn find_toolkit(&self, may_install: bool) -> Result<Toolkit, ToolkitError> {
        let wanted = self.wanted.toolkit.as_ref().map(|wanted| wanted.value);
        let find = if may_install {
            Toolkit::find_or_install
        } else {
            Toolkit::find
        };
        find(wanted, &self.environment, self.notify)
    }

    /// Whether [`Self::toolkit`] has one to give, or should fail for a reason worth telling.
    fn has_toolkit(&self) -> bool {
        let is_promised = self.wanted.toolkit.is_some() && !self.project.request().offline;
        is_promised || self.toolkit().is_ok()
    }

    fn choose_host(
        &self,
        toolkit: Option<&Toolkit>,
        allow_unsupported: bool,
    ) -> Result<HostCompiler, Mistake> {
        let asked = self.project.request();
        let request = HostRequest {
            toolkit,
            allow_unsupported,
            minimum_gcc: self.wanted.gcc.as_ref().map(|oldest| oldest.value),
            minimum_clang: self.wanted.clang.as_ref().map(|oldest| oldest.value),
            target: asked.target.as_deref(),
            sysroot: asked.sysroot.as_deref(),
        };
        HostCompiler::choose(&request, &self.environment).map_err(|error| {
            let message = with_causes(&error);
            let minimums = [("gcc", &self.wanted.gcc), ("clang", &self.wanted.clang)];
            let unmet = minimums
                .into_iter()
                .find(|(family, _)| message.contains(&format!("needs {family}")));
            let offset = unmet.and_then(|(_, oldest)| Some(oldest.as_ref()?.offset));
            match error {
                gpumake_toolchain::host::HostError::BadTarget(_) => Mistake::unlocated(message),
                _ => Mistake::of_machine(message).at(offset),
            }
        })
    }

    fn folders(&self) -> Result<Folders<'_>, Mistake> {
        Ok(Folders {
            environment: &self.environment,
            processor: self.host()?.processor(),
            sysroot: self.project.request().sysroot.as_deref(),
        })
    }
}

impl Machine for Tools<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
    }

    fn compiler(&self) -> Result<CompilerIdentity, Mistake> {
        let host = self.host()?;
        Ok(CompilerIdentity {
            dialect: host.dialect(),
            version: host.version().to_string(),
        })
    }

    fn cuda_version(&self) -> Result<Option<String>, Mistake> {
        let toolkit = self.has_toolkit().then(|| self.toolkit()).transpose()?;
        Ok(toolkit.map(|toolkit| toolkit.version().to_string()))
    }

    fn find(&self, search: &Search) -> Result<Option<Found>, Mistake> {
        if let Some(library) = search.toolkit {
            return match self.toolkit_library(library, !search.optional) {
                Err(_) if search.optional => Ok(None),
                outcome => outcome.map(Some),
            };
        }
        let found = self.finder.find(search, &self.folders()?);
        found.map_err(|error| Mistake::of_machine(format!("cannot run pkg-config: {error}")))
    }
}

/// Reads an architecture list of the manifest. This takes no toolkit.
pub(crate) fn arch_list(written: &Located<ArchText>) -> Result<ArchList, Mistake> {
    written
        .0
        .parse::<ArchList>()
        .map_err(|error| written.mistake(error.to_string()))
}

fn version(written: Option<&Text>) -> Result<Option<Located<Version>>, Mistake> {
    let parse = |text: &Text| match text.trim().parse::<Version>() {
        Ok(version) => Ok(text.with(version)),
        Err(error) => Err(text.mistake(error.to_string())),
    };
    written.map(parse).transpose()
}
