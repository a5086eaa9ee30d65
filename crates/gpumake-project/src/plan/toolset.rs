//! All that planning needs to know of the machine, as plain data.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use gpumake_toolchain::arch::Archs;
use gpumake_toolchain::commands::{HostTools, INCREMENTAL_VARIABLE, Nvcc};
use gpumake_toolchain::toolkit::Library;
use gpumake_toolchain::{Dialect, Language, flags};

use crate::dependencies::Found;
use crate::manifest::{ArchText, Located, Mistake};
use crate::resolve::Profile;
use crate::target::{Kind, Target, Targets};
use crate::tools::Tools;

/// The machine's tools, and the flags that the environment gives them.
#[derive(Debug)]
pub(crate) struct Toolset {
    pub(crate) host: HostTools,
    /// `CPPFLAGS` and `CFLAGS`.
    pub(crate) c_flags: Vec<String>,
    /// `CPPFLAGS` and `CXXFLAGS`.
    pub(crate) cxx_flags: Vec<String>,
    /// `LDFLAGS`.
    pub(crate) link_flags: Vec<String>,
    /// The programs of `[[generate]]` commands that this machine has.
    pub(crate) generators: HashMap<String, PathBuf>,
    /// Absent if no source is CUDA.
    pub(crate) cuda: Option<CudaToolset>,
}

#[derive(Debug)]
pub(crate) struct CudaToolset {
    pub(crate) root: PathBuf,
    pub(crate) nvcc: Nvcc,
    /// That of nvcc's host compiler.
    pub(crate) dialect: Dialect,
    /// The nvcc for device links with LTO, if the project has any.
    pub(crate) lto_nvcc: Option<PathBuf>,
    /// The toolkit's include folders.
    pub(crate) includes: Vec<PathBuf>,
    /// The folders of dependencies that bring their own copy of something in the toolkit, such as
    /// Thrust. As system folders they would lose, since nvcc names the toolkit's with `-I`.
    pub(crate) overridden_by: HashSet<PathBuf>,
    /// `CUDAFLAGS`.
    pub(crate) flags: Vec<String>,
    pub(crate) archs: Archs,
    /// What each embed's own list stands for.
    pub(crate) embed_archs: HashMap<String, Archs>,
    /// The part of each source's own list that the build has, if any.
    pub(crate) source_archs: HashMap<String, Option<Archs>>,
    /// A toolkit may lack the runtimes for another processor, which is an error only if they are
    /// linked.
    pub(crate) runtime: Option<Result<Found, Mistake>>,
    pub(crate) device_runtime: Result<Found, Mistake>,
}

impl Toolset {
    pub(crate) fn gather(
        tools: &Tools<'_>,
        targets: &Targets,
        profile: &Profile,
        archs: Option<&Located<ArchText>>,
    ) -> Result<Self, Mistake> {
        let host = tools.host()?;
        let has_cuda = targets.all.iter().any(compiles_cuda);
        let cuda = has_cuda.then(|| CudaToolset::gather(tools, targets, profile, archs));
        Ok(Self {
            host: HostTools::new(host, &tools.environment, |program| tools.command(program)),
            c_flags: flags_in(tools, &["CPPFLAGS", "CFLAGS"])?,
            cxx_flags: flags_in(tools, &["CPPFLAGS", "CXXFLAGS"])?,
            link_flags: flags_in(tools, &["LDFLAGS"])?,
            generators: generators(tools, targets),
            cuda: cuda.transpose()?,
        })
    }
}

impl CudaToolset {
    fn gather(
        tools: &Tools<'_>,
        targets: &Targets,
        profile: &Profile,
        archs: Option<&Located<ArchText>>,
    ) -> Result<Self, Mistake> {
        let toolkit = tools.toolkit()?;
        let allows = |target: &Target| {
            let switches = profile.flags.switches.then(target.settings.flags.switches);
            switches.allow_unsupported_compiler == Some(true)
        };
        let mut cuda_targets = targets.all.iter().filter(|target| compiles_cuda(target));
        let host = tools.cuda_host(cuda_targets.all(allows))?;
        let mut cuda = Self {
            root: toolkit.root().to_owned(),
            nvcc: Nvcc::new(toolkit, &host, |program| {
                match tools.project.request.incremental {
                    true => tools
                        .command(program)
                        .with_variable(INCREMENTAL_VARIABLE, "1"),
                    false => tools.command(program),
                }
            }),
            lto_nvcc: asks_for_lto(targets, profile)
                .then(|| tools.lto_nvcc())
                .transpose()?,
            dialect: host.dialect(),
            includes: toolkit.includes(),
            overridden_by: overriding(toolkit.include(), targets, tools.project.layout.root()),
            flags: flags_in(tools, &["CUDAFLAGS"])?,
            archs: tools.archs(archs)?,
            embed_archs: HashMap::new(),
            source_archs: HashMap::new(),
            runtime: tools.runtime(),
            device_runtime: tools.toolkit_library(Library::DEVICE_RUNTIME, false),
        };
        for target in &targets.all {
            cuda.resolve_own_archs(tools, target)?;
        }
        Ok(cuda)
    }

    fn resolve_own_archs(&mut self, tools: &Tools<'_>, target: &Target) -> Result<(), Mistake> {
        if let Kind::Embed(embed) = &target.kind
            && let Some(written) = &embed.archs
        {
            self.embed_archs
                .insert(written.0.clone(), tools.own_archs(written)?);
        }
        let sources = target.settings.sources.iter();
        for written in sources.filter_map(|source| source.own.as_ref()?.archs.as_ref()) {
            if !self.source_archs.contains_key(&written.0) {
                self.source_archs
                    .insert(written.0.clone(), tools.shared_archs(written, &self.archs)?);
            }
        }
        Ok(())
    }
}

/// The system folders of dependencies that have an entry of the same name as one in `toolkit`.
fn overriding(toolkit: &Path, targets: &Targets, root: &Path) -> HashSet<PathBuf> {
    let foreign = targets.all.iter().filter(|target| target.owner.is_some());
    let folders = foreign.flat_map(|target| &target.settings.public_include);
    let found = targets.dependencies(targets.iter().map(|(id, _)| id));
    let found = found.filter(|found| !found.is_from_toolkit());
    let flags = found.flat_map(|found| &found.compile_flags);
    let named = flags.filter_map(|flag| flag.strip_prefix("-isystem").map(PathBuf::from));
    let has_copy = |folder: &PathBuf| {
        let mut links = targets.links.iter();
        let linked =
            links.find_map(|(link, real)| Some(real.join(folder.strip_prefix(link).ok()?)));
        let entries = std::fs::read_dir(linked.unwrap_or_else(|| root.join(folder)));
        (entries.into_iter().flatten().flatten()).any(|it| toolkit.join(it.file_name()).exists())
    };
    folders.cloned().chain(named).filter(has_copy).collect()
}

fn generators(tools: &Tools<'_>, targets: &Targets) -> HashMap<String, PathBuf> {
    let programs = targets.all.iter().filter_map(|target| match &target.kind {
        Kind::Generate(generate) => generate.generator.program(),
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
    let of_targets = settings().map(|settings| &settings.flags);
    let mut all = of_targets.chain(own).chain([&profile.flags]);
    all.any(|flags| flags.switches.device_lto == Some(true))
}

fn compiles_cuda(target: &Target) -> bool {
    let is_cuda = |path: &PathBuf| Language::of(path) == Some(Language::Cuda);
    match &target.kind {
        Kind::Embed(embed) => embed.is_compiled(),
        Kind::Generate(generate) => generate.outputs.iter().any(|output| is_cuda(output)),
        Kind::Tune(tune) => tune.is_cuda(),
        _ => (target.settings.sources.iter()).any(|source| is_cuda(&source.path)),
    }
}

/// The flags in some variables of the environment.
fn flags_in(tools: &Tools<'_>, variables: &[&str]) -> Result<Vec<String>, Mistake> {
    let mut all = Vec::new();
    for variable in variables {
        let line = (tools.environment.exact_text(variable)).map_err(Mistake::unlocated)?;
        let args = flags::split(&line.unwrap_or_default(), Dialect::OF_SHELL);
        all.extend(args.map_err(|error| Mistake::unlocated(format!("{variable}: {error}")))?);
    }
    Ok(all)
}
