//! All that planning needs to know of the machine, as plain data.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use gpumake_toolchain::arch::{ArchList, Archs};
use gpumake_toolchain::clang::Clang;
use gpumake_toolchain::commands::{
    DeviceLinking, GpuClang, HostTools, INCREMENTAL_VARIABLE, Nvcc, Offload,
};
use gpumake_toolchain::toolkit::Library;
use gpumake_toolchain::{Dialect, Language};

use super::hip_toolset::HipToolset;
use crate::cuda_compiler::CudaCompiler;
use crate::dependencies::{Found, SearchOrder};
use crate::machine::Machine;
use crate::manifest::{ArchText, Located, Mistake, strings};
use crate::resolve::{Profile, WrittenArchs};
use crate::target::{Generate, Generator, Kind, Target, Targets};
use crate::tools::{GeneratorProgram, Tools, blame_for_clang};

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
    /// The folders that the linker searches by itself.
    pub(crate) library_folders: Vec<PathBuf>,
    /// `LIBRARY_PATH`.
    pub(crate) library_path: Vec<PathBuf>,
    /// `CPATH`.
    pub(crate) include_path: Vec<PathBuf>,
    /// The programs of `[[generate]]` commands that this machine has, by name and the folder that they run in.
    pub(crate) generators: HashMap<(String, PathBuf), GeneratorProgram>,
    /// Absent if no source is CUDA.
    pub(crate) cuda: Option<CudaToolset>,
    /// Absent if no source is HIP.
    pub(crate) hip: Option<HipToolset>,
    pub(crate) cuda_compiler: CudaCompiler,
}

#[derive(Debug)]
pub(crate) struct CudaToolset {
    pub(crate) root: PathBuf,
    pub(crate) root_for_clang: PathBuf,
    pub(crate) nvcc: Nvcc,
    /// Set if it compiles in place of nvcc, which then only does the device links.
    pub(crate) clang: Option<GpuClang>,
    /// That of the compiler of the host code: nvcc's, or else clang.
    pub(crate) dialect: Dialect,
    /// The nvcc for device links with LTO, if the project has any.
    pub(crate) lto_nvcc: Option<PathBuf>,
    /// The toolkit's include folders.
    pub(crate) includes: Vec<PathBuf>,
    /// `CUDAFLAGS`.
    pub(crate) flags: Vec<String>,
    pub(crate) archs: Archs,
    /// What an embed's own list stands for, if that has any of NVIDIA's architectures.
    pub(crate) embed_archs: HashMap<String, Archs>,
    /// The part of each source's own list that the build has, if any.
    pub(crate) source_archs: HashMap<String, Option<Archs>>,
    /// A toolkit may lack the runtimes for another processor, which is an error only if they are
    /// linked.
    pub(crate) runtime: Option<Result<Found, Mistake>>,
    pub(crate) device_runtime: Result<Found, Mistake>,
}

impl Toolset {
    /// `foreign` has the folders that the link searches besides those of the dependencies.
    pub(crate) fn search_order(&self, linked: &[&Found], foreign: &[PathBuf]) -> SearchOrder {
        SearchOrder::of(linked, (&self.library_folders, foreign), self.host.platform)
    }

    /// Whether nvcc searches `folder` for headers by itself.
    pub(crate) fn is_toolkit_include(&self, folder: &Path) -> bool {
        (self.cuda.iter()).any(|cuda| cuda.includes.iter().any(|it| it == folder))
    }

    pub(crate) fn gather(
        tools: &Tools<'_>,
        targets: &Targets,
        profile: &Profile,
        archs: &WrittenArchs,
    ) -> Result<Self, Mistake> {
        let (host, cuda_compiler) = (tools.host()?, tools.cuda_compiler.get());
        let has = |language| (targets.all.iter()).any(|it| it.compiles(language, cuda_compiler));
        let cuda = has(Language::Cuda)
            .then(|| CudaToolset::gather(tools, targets, profile, archs.cuda.as_ref()));
        let hip =
            has(Language::Hip).then(|| HipToolset::gather(tools, targets, archs.hip.as_ref()));
        Ok(Self {
            host: HostTools::new(host, &tools.environment, |program| tools.command(program)),
            library_folders: tools.folders()?.system_libraries(),
            library_path: tools.folders()?.listed("LIBRARY_PATH"),
            include_path: tools.folders()?.listed("CPATH"),
            c_flags: tools.flags_in(&["CPPFLAGS", "CFLAGS"])?,
            cxx_flags: tools.flags_in(&["CPPFLAGS", "CXXFLAGS"])?,
            link_flags: tools.flags_in(&["LDFLAGS"])?,
            generators: generators(tools, targets),
            cuda: cuda.transpose()?,
            hip: hip.transpose()?,
            cuda_compiler,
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
        let compiler = tools.cuda_compiler.get();
        let mut cuda_targets =
            (targets.all.iter()).filter(|it| it.compiles(Language::Cuda, compiler));
        let allows_any = cuda_targets.all(allows);
        let clang = (compiler == CudaCompiler::Clang).then(|| cuda_clang(tools, allows_any));
        let clang = clang.transpose()?;
        // In a device link, the host compiler sees only nvcc's own few lines of C.
        let host = tools.cuda_host(allows_any || clang.is_some())?;
        let resolve = |list: &ArchList, offset| {
            let archs = tools.archs(list, offset)?;
            if let Some(clang) = &clang {
                (Offload::Cuda(&archs).names())
                    .and_then(|names| clang.check_archs("cuda", &names, &tools.environment))
                    .map_err(|error| blame_for_clang(error).at(offset))?;
            }
            Ok::<_, Mistake>(archs)
        };
        let (list, offset) = tools.chosen_archs(archs, ArchList::choose)?;
        let flags = tools.flags_in(&["CUDAFLAGS"])?;
        let flags = tools.inline_options_files(&flags).unwrap_or(flags);
        let mut cuda = Self {
            root: toolkit.root().to_owned(),
            root_for_clang: toolkit.root_for_clang().to_owned(),
            nvcc: Nvcc::new(toolkit, &host, |program| {
                match tools.project.request.incremental {
                    true => tools
                        .command(program)
                        .with_variable(INCREMENTAL_VARIABLE, "1"),
                    false => tools.command(program),
                }
            }),
            clang: (clang.as_ref())
                .map(|it| GpuClang::for_cuda(it, toolkit, |program| tools.command(program))),
            lto_nvcc: (clang.is_none() && asks_for_lto(targets, profile, &flags))
                .then(|| tools.lto_nvcc())
                .transpose()?,
            dialect: clang.as_ref().map_or(host.dialect(), |_| Dialect::Clang),
            includes: toolkit.includes(),
            flags,
            archs: resolve(&list, offset)?,
            embed_archs: HashMap::new(),
            source_archs: HashMap::new(),
            runtime: tools.runtime(),
            device_runtime: tools.toolkit_library(Library::DEVICE_RUNTIME, false),
        };
        for target in &targets.all {
            if let Kind::Embed(embed) = &target.kind
                && let Some(written) = &embed.archs
                && written.parse()?.serves_nvidia()
            {
                let archs = resolve(&written.parse()?, Some(written.offset))?;
                cuda.embed_archs.insert(written.0.clone(), archs);
            }
            for written in target.source_archs() {
                if !cuda.source_archs.contains_key(&written.0) {
                    let shared = tools.shared_archs(written, &cuda.archs)?;
                    cuda.source_archs.insert(written.0.clone(), shared);
                }
            }
        }
        Ok(cuda)
    }
}

/// The clang that compiles CUDA, with all that it needs.
fn cuda_clang<'a>(tools: &'a Tools<'_>, allow_unsupported: bool) -> Result<&'a Clang, Mistake> {
    let clang = tools.cuda_clang()?;
    if !allow_unsupported {
        (clang.check_toolkit(tools.toolkit()?)).map_err(blame_for_clang)?;
    }
    tools.provide_curand_header()?;
    Ok(clang)
}

fn generators(
    tools: &Tools<'_>,
    targets: &Targets,
) -> HashMap<(String, PathBuf), GeneratorProgram> {
    let commands = targets.all.iter().filter_map(|target| match &target.kind {
        Kind::Generate(Generate {
            generator: Generator::Command {
                program, directory, ..
            },
            ..
        }) => Some((program.value.clone(), directory.clone())),
        _ => None,
    });
    let found = HashSet::<_>::from_iter(commands)
        .into_iter()
        .filter_map(|(name, directory)| {
            let program = tools.generator_program(&name, &directory)?;
            Some(((name, directory), program))
        });
    found.collect()
}

fn asks_for_lto(targets: &Targets, profile: &Profile, of_environment: &[String]) -> bool {
    let asks = |flags: &[String]| DeviceLinking::of(flags).lto == Some(true);
    let settings = || targets.all.iter().map(|target| &target.settings);
    let sources = settings().flat_map(|settings| &settings.sources);
    let own = sources.filter_map(|source| Some(&source.own.as_ref()?.flags));
    let of_targets = settings().map(|settings| &settings.flags);
    let mut all = of_targets.chain(own).chain([&profile.flags]);
    let packages = targets.dependencies(targets.iter().map(|(id, _)| id));
    let mut of_packages = packages.filter_map(|it| it.flags_for(Language::Cuda));
    asks(of_environment)
        || of_packages.any(|it| asks(&it.gpu_options))
        || all.any(|it| {
            it.switches.device_lto == Some(true)
                || asks(&Vec::from_iter(strings(it.own(Language::Cuda))))
        })
}
