//! All that planning needs to know of the machine, as plain data.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;

use gpumake_toolchain::arch::Archs;
use gpumake_toolchain::toolkit::Library;
use gpumake_toolchain::{Dialect, Language, flags};

use crate::dependencies::{Found, toolkit_includes};
use crate::manifest::{ArchText, CudaRuntime, Located, Mistake};
use crate::resolve::Profile;
use crate::target::{EmbedFormat, Kind, Target, Targets};
use crate::tools::Tools;

/// The host's tools, and the flags that the environment gives them.
#[derive(Debug, Default)]
pub(crate) struct Toolset {
    pub(crate) c: HostDriver,
    pub(crate) cxx: HostDriver,
    pub(crate) archiver: PathBuf,
    /// `LDFLAGS`.
    pub(crate) link_flags: Vec<String>,
    /// The programs of `[[generate]]` commands that this machine has.
    pub(crate) generators: HashMap<String, PathBuf>,
    /// Absent if no source is CUDA.
    pub(crate) cuda: Option<CudaToolset>,
}

/// The program that compiles and links one language.
#[derive(Debug, Default)]
pub(crate) struct HostDriver {
    pub(crate) program: PathBuf,
    /// For every call: the other words of `CC` or `CXX`, the target and the sysroot.
    pub(crate) args: Vec<String>,
    /// `CPPFLAGS`, and `CFLAGS` or `CXXFLAGS`.
    pub(crate) flags: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct CudaToolset {
    pub(crate) root: PathBuf,
    pub(crate) nvcc: PathBuf,
    /// The nvcc of a device link that optimises, if the project has one.
    pub(crate) lto_nvcc: Option<PathBuf>,
    /// The arguments that choose nvcc's host compiler.
    pub(crate) host_args: Vec<OsString>,
    pub(crate) dialect: Dialect,
    pub(crate) device_link_args: Vec<OsString>,
    /// The flags with which the host compiler finds the toolkit's headers.
    pub(crate) includes: Vec<String>,
    /// `CUDAFLAGS`.
    pub(crate) flags: Vec<String>,
    pub(crate) archs: Archs,
    /// What each embed's own list stands for.
    pub(crate) embed_archs: HashMap<String, Archs>,
    /// The part of each source's own list that the build has, if any.
    pub(crate) source_archs: HashMap<String, Option<Archs>>,
    /// A cross toolkit may lack the runtimes, which matters only to links.
    pub(crate) runtime: Option<Result<Found, Mistake>>,
    pub(crate) device_runtime: Result<Found, Mistake>,
}

impl Toolset {
    pub(crate) fn gather(
        tools: &Tools<'_>,
        targets: &Targets,
        profile: &Profile,
        archs: Option<&Located<ArchText>>,
        runtime: CudaRuntime,
    ) -> Result<Self, Mistake> {
        let host = tools.host()?;
        let has_cuda = targets.all.iter().any(compiles_cuda);
        let cuda = has_cuda.then(|| CudaToolset::gather(tools, targets, profile, archs, runtime));
        Ok(Self {
            c: HostDriver {
                program: host.cc().to_owned(),
                args: host.cc_args().to_vec(),
                flags: ambient(tools, &["CPPFLAGS", "CFLAGS"])?,
            },
            cxx: HostDriver {
                program: host.cxx().to_owned(),
                args: host.args().to_vec(),
                flags: ambient(tools, &["CPPFLAGS", "CXXFLAGS"])?,
            },
            archiver: (tools.environment.get("AR").map(PathBuf::from))
                .unwrap_or_else(|| host.tool("ar", &tools.environment)),
            link_flags: ambient(tools, &["LDFLAGS"])?,
            generators: generators(tools, targets),
            cuda: cuda.transpose()?,
        })
    }

    /// CUDA's host code is C++.
    pub(crate) fn driver(&self, language: Language) -> &HostDriver {
        match language {
            Language::C => &self.c,
            _ => &self.cxx,
        }
    }
}

impl CudaToolset {
    fn gather(
        tools: &Tools<'_>,
        targets: &Targets,
        profile: &Profile,
        archs: Option<&Located<ArchText>>,
        runtime: CudaRuntime,
    ) -> Result<Self, Mistake> {
        let toolkit = tools.toolkit()?;
        let allows = |target: &Target| {
            let switches = profile.flags.switches.then(target.settings.flags.switches);
            switches.allow_unsupported_compiler == Some(true)
        };
        let host = tools.cuda_host(
            targets
                .all
                .iter()
                .filter(|target| compiles_cuda(target))
                .all(allows),
        )?;
        let runtime = match runtime {
            CudaRuntime::Static => Some(Library::CUDART),
            CudaRuntime::Shared => Some(Library::CUDART_SHARED),
            CudaRuntime::None => None,
        };
        let mut cuda = Self {
            root: toolkit.root().to_owned(),
            nvcc: toolkit.nvcc().to_owned(),
            lto_nvcc: asks_for_lto(targets, profile)
                .then(|| tools.lto_nvcc())
                .transpose()?,
            host_args: toolkit.host_args(&host),
            dialect: host.dialect(),
            device_link_args: toolkit.device_link_args(&host),
            includes: toolkit_includes(toolkit),
            flags: ambient(tools, &["CUDAFLAGS"])?,
            archs: tools.archs(archs)?,
            embed_archs: HashMap::new(),
            source_archs: HashMap::new(),
            runtime: runtime.map(|library| tools.toolkit_library(library, true)),
            device_runtime: tools.toolkit_library(Library::DEVICE_RUNTIME, false),
        };
        targets
            .all
            .iter()
            .try_for_each(|target| cuda.resolve_own_archs(tools, target))?;
        Ok(cuda)
    }

    fn resolve_own_archs(&mut self, tools: &Tools<'_>, target: &Target) -> Result<(), Mistake> {
        if let Kind::Embed(embed) = &target.kind
            && let Some(written) = &embed.archs
        {
            self.embed_archs
                .insert(written.0.clone(), tools.own_archs(written)?);
        }
        let own = target
            .settings
            .sources
            .iter()
            .filter_map(|source| source.own.as_ref());
        for written in own.filter_map(|own| own.archs.as_ref()) {
            if !self.source_archs.contains_key(&written.0) {
                self.source_archs
                    .insert(written.0.clone(), tools.shared_archs(written, &self.archs)?);
            }
        }
        Ok(())
    }
}

fn generators(tools: &Tools<'_>, targets: &Targets) -> HashMap<String, PathBuf> {
    let programs = targets.all.iter().filter_map(|target| match &target.kind {
        Kind::Generate(generate) => generate.recipe.program(),
        _ => None,
    });
    let distinct: HashSet<&str> = programs.map(|program| program.as_str()).collect();
    let find = |name: &str| Some((name.to_owned(), tools.program(name)?));
    distinct.into_iter().filter_map(find).collect()
}

fn asks_for_lto(targets: &Targets, profile: &Profile) -> bool {
    let settings = || targets.all.iter().map(|target| &target.settings);
    let sources = settings().flat_map(|settings| &settings.sources);
    let own = sources.filter_map(|source| Some(&source.own.as_ref()?.flags));
    let mut all = settings()
        .map(|settings| &settings.flags)
        .chain(own)
        .chain([&profile.flags]);
    all.any(|flags| flags.switches.device_lto == Some(true))
}

fn compiles_cuda(target: &Target) -> bool {
    let is_cuda = |path: &PathBuf| Language::of(path) == Some(Language::Cuda);
    match &target.kind {
        Kind::Embed(embed) => !matches!(embed.format, EmbedFormat::Source | EmbedFormat::Bytes),
        Kind::Generate(generate) => generate.outputs.iter().any(|output| is_cuda(output)),
        Kind::Tune(tune) => tune.is_cuda(),
        _ => target
            .settings
            .sources
            .iter()
            .any(|source| is_cuda(&source.path)),
    }
}

/// The flags in some variables of the environment.
fn ambient(tools: &Tools<'_>, variables: &[&str]) -> Result<Vec<String>, Mistake> {
    let mut all = Vec::new();
    for variable in variables {
        let line = tools
            .environment
            .exact_text(variable)
            .map_err(Mistake::unlocated)?;
        let words = flags::split(&line.unwrap_or_default(), Dialect::Gcc);
        all.extend(words.map_err(|error| Mistake::unlocated(format!("{variable}: {error}")))?);
    }
    Ok(all)
}
