//! The real machine: its compilers, toolkit and libraries, each looked for only when it is needed.

mod assumption;
mod cmake;
mod libraries;
mod scripts;
mod toolkit;

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpumake_engine::with_causes;
use gpumake_engine::{Command, Engine};
use gpumake_fetch::{Checkouts, Source};
use gpumake_toolchain::arch::{ArchError, ArchList};
use gpumake_toolchain::clang::{Clang, ClangError, Rocm};
use gpumake_toolchain::commands::GpuClang;
use gpumake_toolchain::host::{HostCompiler, HostError, HostRequest};
use gpumake_toolchain::toolkit::Toolkit;
use gpumake_toolchain::{Dialect, Environment, Notify, Platform, Version, flags};

use crate::Project;
use crate::cuda_compiler::CudaCompiler;
use crate::dependencies::{Finder, Found, Origin, Search};
use crate::downloads::{Downloads, Policy};
use crate::glob::Glob;
use crate::machine::Machine;
use crate::manifest::{ArchText, Located, Manifest, Mistake, Offset, Text};
use crate::python::{Interpreter, Torch};
use assumption::Assumption;
pub(crate) use assumption::GpuSources;
pub(crate) use scripts::GeneratorProgram;
pub(crate) use toolkit::CURAND_HEADER;

/// The tools that build one project.
pub(crate) struct Tools<'a> {
    pub(crate) project: &'a Project,
    pub(crate) engine: &'a Engine,
    pub(crate) notify: Notify<'a>,
    side: Side,
    pub(crate) environment: Environment<'a>,
    required: RequiredVersions,
    host: OnceCell<Result<HostCompiler, Mistake>>,
    toolkit: OnceCell<Result<Toolkit, Mistake>>,
    cuda_clang: OnceCell<Result<Clang, Mistake>>,
    rocm: OnceCell<Result<Rocm, Mistake>>,
    /// It is set as soon as the manifest's options are known.
    pub(crate) cuda_compiler: Cell<CudaCompiler>,
    /// So are these, if the manifest has such lists.
    pub(crate) cuda_archs: OnceCell<Located<ArchText>>,
    pub(crate) hip_archs: OnceCell<Located<ArchText>>,
    pub(crate) assumption: Assumption,
    /// Whether the toolkit is missing only because its download is postponed.
    awaits_toolkit: Cell<bool>,
    python: OnceCell<Result<Interpreter, Mistake>>,
    finder: Finder<'a>,
    pub(crate) downloads: Downloads<'a>,
}

/// [`ArchList::choose`], or its like for HIP.
type ChooseArchs =
    fn(Option<ArchList>, Option<ArchList>, &Environment<'_>) -> Result<ArchList, ArchError>;

/// Which machine the tools build for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    /// The one that the user asks for.
    Target,
    /// This one, during a cross build.
    BuildMachine,
}

/// The versions that the manifest asks for.
struct RequiredVersions {
    toolkit: Option<Located<Version>>,
    gcc: Option<Located<Version>>,
    clang: Option<Located<Version>>,
    msvc: Option<Located<Version>>,
    nvcc: Option<Located<Version>>,
}

impl<'a> Tools<'a> {
    pub(crate) fn new(
        project: &'a Project,
        engine: &'a Engine,
        notify: Notify<'a>,
        side: Side,
        policy: Policy,
    ) -> Result<Self, Mistake> {
        let manifest = &project.manifest;
        let minimum = &manifest.project.minimum_compiler;
        let required = RequiredVersions {
            toolkit: version(manifest.cuda.toolkit.as_ref())?,
            gcc: version(minimum.gcc.as_ref())?,
            clang: version(minimum.clang.as_ref())?,
            msvc: version(minimum.msvc.as_ref())?,
            nvcc: version(minimum.nvcc.as_ref())?,
        };
        let checkouts = Checkouts::new(engine.cache_folder());
        Ok(Self {
            project,
            engine,
            notify,
            side,
            environment: match side {
                Side::Target => Environment::new(engine),
                Side::BuildMachine => Environment::new(engine).for_build_machine(),
            },
            required,
            host: OnceCell::new(),
            toolkit: OnceCell::new(),
            cuda_clang: OnceCell::new(),
            rocm: OnceCell::new(),
            cuda_compiler: Cell::default(),
            cuda_archs: OnceCell::new(),
            hip_archs: OnceCell::new(),
            assumption: Assumption::default(),
            awaits_toolkit: Cell::new(false),
            python: OnceCell::new(),
            finder: Finder::new(engine.cache(), project.layout.root()),
            downloads: Downloads::new(project, checkouts, notify, policy),
        })
    }

    /// The folders that these tools build into.
    pub(crate) fn layout(&self) -> crate::Layout {
        match self.side {
            Side::Target => self.project.layout.clone(),
            Side::BuildMachine => self.project.layout.for_build_machine(),
        }
    }

    /// The triple and the sysroot that are asked for.
    fn target(&self) -> (Option<&str>, Option<&Path>) {
        let request = &self.project.request;
        match self.side {
            Side::Target => (request.target.as_deref(), request.sysroot.as_deref()),
            Side::BuildMachine => (None, None),
        }
    }

    /// The compiler of C and C++ sources, which also links.
    pub(crate) fn host(&self) -> Result<&HostCompiler, Mistake> {
        let host = self.host.get_or_init(|| self.choose_host(None, false));
        host.as_ref().map_err(Mistake::clone)
    }

    /// nvcc's host compiler. It differs from [`Self::host`] only if the toolkit refuses that one,
    /// or a variable names another. For a platform that nvcc refuses it is this machine's, which
    /// serves to compile device code alone.
    pub(crate) fn cuda_host(&self, allow_unsupported: bool) -> Result<HostCompiler, Mistake> {
        self.choose_host(Some(self.toolkit()?), allow_unsupported)
    }

    /// ROCm, which gpumake never installs.
    pub(crate) fn rocm(&self) -> Result<&Rocm, Mistake> {
        let find = || {
            self.require_native_linux("HIP")?;
            Rocm::find(&self.environment).map_err(blame_for_clang)
        };
        self.rocm.get_or_init(find).as_ref().map_err(Mistake::clone)
    }

    /// ROCm's clang, its device libraries, and the start of its commands.
    pub(crate) fn hip_clang(&self) -> Result<(Clang, PathBuf, GpuClang), Mistake> {
        let (rocm, environment) = (self.rocm()?, &self.environment);
        let clang = rocm.clang(environment).map_err(blame_for_clang)?;
        let libraries = (rocm.device_libraries(&clang, environment)).map_err(blame_for_clang)?;
        let commands = GpuClang::for_hip(&clang, rocm, &libraries, |it| self.command(it));
        Ok((clang, libraries, commands))
    }

    /// Refuses a build for another system, for which clang's runtimes are not known.
    pub(crate) fn require_native_linux(&self, what: &str) -> Result<(), Mistake> {
        if self.platform() == Platform::Linux && self.host()?.is_native() {
            return Ok(());
        }
        let message = format!("gpumake builds {what} only on Linux, and for the same processor");
        Err(Mistake::of_machine(message).hint("leave it out of this build with an `if`"))
    }

    /// The list that `choose` takes for the build, and its location if it is the manifest's.
    pub(crate) fn chosen_archs(
        &self,
        written: Option<&Located<ArchText>>,
        choose: ChooseArchs,
    ) -> Result<(ArchList, Option<Offset>), Mistake> {
        let own = written.map(|written| written.parse()).transpose()?;
        let requested = self.project.request.archs.clone();
        let chosen = choose(requested, own.clone(), &self.environment);
        let chosen = chosen.map_err(Mistake::unlocated)?;
        let offset = written
            .filter(|_| own.as_ref() == Some(&chosen))
            .map(|written| written.offset);
        Ok((chosen, offset))
    }

    /// A command that runs in the project's root.
    pub(crate) fn command(&self, program: &Path) -> Command {
        Command::new(program, self.project.layout.root())
    }

    /// The flags in some variables of the environment.
    pub(crate) fn flags_in(&self, variables: &[&str]) -> Result<Vec<String>, Mistake> {
        let mut all = Vec::new();
        for variable in variables {
            let flags = flags::in_variable(variable, &self.environment, Dialect::OF_SHELL);
            all.extend(flags.map_err(Mistake::unlocated)?);
        }
        Ok(all)
    }

    /// A program on `PATH`, or at a path from the project's root.
    pub(crate) fn program(&self, name: &str) -> Option<PathBuf> {
        let root = self.project.layout.root();
        which::which_in(name, self.environment.get("PATH"), root).ok()
    }

    fn choose_host(
        &self,
        toolkit: Option<&Toolkit>,
        allow_unsupported: bool,
    ) -> Result<HostCompiler, Mistake> {
        let (target, sysroot) = match toolkit {
            Some(_) if self.platform() != Platform::NATIVE => (None, None),
            _ => self.target(),
        };
        let minimum = |dialect| match dialect {
            Dialect::Gcc => self.required.gcc.as_ref(),
            Dialect::Clang => self.required.clang.as_ref(),
            Dialect::Msvc => self.required.msvc.as_ref(),
        };
        let request = HostRequest {
            toolkit,
            allow_unsupported,
            minimum_gcc: minimum(Dialect::Gcc).map(|minimum| minimum.value),
            minimum_clang: minimum(Dialect::Clang).map(|minimum| minimum.value),
            minimum_msvc: minimum(Dialect::Msvc).map(|minimum| minimum.value),
            target,
            sysroot,
        };
        HostCompiler::choose(&request, &self.environment).map_err(|error| {
            let minimum = match error {
                HostError::BadTarget(_) | HostError::MsvcSysroot => {
                    return Mistake::unlocated(error);
                }
                HostError::NoneFits { too_old, .. } => too_old.and_then(minimum),
                _ => None,
            };
            Mistake::of_machine(with_causes(&error)).at(minimum.map(|version| version.offset))
        })
    }
}

impl Machine for Tools<'_> {
    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }

    fn platform(&self) -> Platform {
        match self.target().0 {
            Some(triple) => Platform::of_triple(triple).unwrap_or(Platform::NATIVE),
            // Only Windows has two platforms, between which the compiler decides.
            None if Platform::NATIVE == Platform::Linux => Platform::Linux,
            None => (self.host()).map_or(Platform::NATIVE, HostCompiler::platform),
        }
    }

    fn compiler(&self) -> Result<(Dialect, Version), Mistake> {
        let host = self.host()?;
        Ok((host.dialect(), host.version()))
    }

    fn cuda_version(&self) -> Result<Option<Version>, Mistake> {
        let wanted = self.required.toolkit.as_ref().map(|wanted| wanted.value);
        match self.toolkit() {
            Err(_) if self.cuda_compiler.get() == CudaCompiler::Hip => Ok(None),
            Err(_) if self.awaits_toolkit.get() => Ok(wanted),
            // A missing toolkit is an error only if gpumake has failed to install it.
            Err(_) if wanted.is_none() || self.project.request.offline => Ok(None),
            toolkit => Ok(Some(toolkit?.version())),
        }
    }

    fn cuda_compiler(&self) -> CudaCompiler {
        self.cuda_compiler.get()
    }

    fn hip_version(&self) -> Option<Version> {
        self.rocm().ok().map(Rocm::version)
    }

    fn find(&self, search: &Search) -> Result<Option<Found>, Mistake> {
        let mut found = self.find_installed(search);
        if let Ok(Some(found)) = &mut found {
            found.header.clone_from(&search.header);
            for (_, other) in &mut found.other_types {
                other.header.clone_from(&search.header);
            }
            (self.project).note_for_watch(|inputs| inputs.files.extend(found.read_from.clone()));
        }
        match found {
            // Most dependencies are the target's alone, and no generator needs them.
            Ok(None) | Err(_) if self.side == Side::BuildMachine && !search.optional => {
                Ok(Some(Found {
                    origin: Origin::Absent,
                    ..Found::default()
                }))
            }
            found => found,
        }
    }

    fn fetch(&self, name: &Text, source: &Source) -> Result<Option<PathBuf>, Mistake> {
        self.downloads.fetch(name, source)
    }

    fn inline_options_files(&self, flags: &[String]) -> Option<Vec<String>> {
        let layout = &self.project.layout;
        let (flags, files) = gpumake_compile::inline_options_files(flags, layout.root())?;
        // The build may be about to write such a file anew.
        let is_made = files
            .iter()
            .any(|it| it.starts_with(layout.output_folder()));
        (self.project)
            .note_for_watch(|inputs| inputs.files.extend(files.into_iter().filter(|_| !is_made)));
        (!is_made).then_some(flags)
    }

    fn note_folder(&self, folder: PathBuf) {
        (self.project).note_for_watch(|inputs| _ = inputs.folders.insert(folder));
    }

    fn note_glob(&self, glob: Glob) {
        (self.project).note_for_watch(|inputs| _ = inputs.globs.insert(glob));
    }

    fn manifest(&self, folder: &Path) -> Result<Manifest, Mistake> {
        self.project.manifest_in(folder)
    }

    fn python(&self) -> Result<Option<&Interpreter>, Mistake> {
        let is_for_target = self.side == Side::Target;
        if !is_for_target || self.platform() != Platform::Linux || !self.host()?.is_native() {
            return Ok(None);
        }
        let ask = || Interpreter::active(&self.environment, self.project.layout.root());
        let python = self.python.get_or_init(ask).as_ref();
        python.map(Some).map_err(Mistake::clone)
    }

    fn torch(&self, python: &Interpreter, folder: &Path) -> Result<Torch, Mistake> {
        python.torch(folder, self.engine.cache(), self.project.layout.root())
    }
}

/// Blames the machine, unless the build asks for something that clang cannot do.
pub(crate) fn blame_for_clang(error: ClangError) -> Mistake {
    match error {
        ClangError::Unsupported { .. } => Mistake::unlocated(error),
        _ => Mistake::of_machine(with_causes(&error)),
    }
}

fn version(written: Option<&Text>) -> Result<Option<Located<Version>>, Mistake> {
    let parse = |text: &Text| match text.trim().parse::<Version>() {
        Ok(version) => Ok(text.with(version)),
        Err(error) => Err(text.mistake(error.to_string())),
    };
    written.map(parse).transpose()
}
