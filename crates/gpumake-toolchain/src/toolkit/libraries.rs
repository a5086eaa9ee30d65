//! NVIDIA's libraries, and what each needs of the others.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::ToolkitError;
use super::packages::{Package, RuntimeWheel};
use crate::{Platform, Version};

/// How a library is linked, and found when the program starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LinkKind {
    /// An archive.
    Static,
    /// A shared library, whose folder goes on the run path.
    Shared,
    /// A stub for one of the driver's libraries, whose folder must never be on the run path.
    Stub,
}

/// One of NVIDIA's libraries, such as `cublas`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Library {
    pub(super) name: &'static str,
    /// The file's name between `lib` and the extension. Headers and groups have no file.
    pub(super) stem: Option<&'static str>,
    pub(super) kind: LinkKind,
    pub(super) package: &'static Package,
    /// Whether the package's wheel holds it. Few wheels hold archives.
    pub(super) is_in_wheel: bool,
    /// The libraries that are linked after it.
    needs: &'static [&'static str],
    /// The libraries that it loads by itself, which are installed with it but not linked.
    loads: &'static [&'static str],
    /// Set if its archive needs a device link: the stem of one that does not, which some releases have.
    pub(super) without_device_link: Option<&'static str>,
    /// The stems of further archives of its package, of which each release has some.
    pub(super) parts: &'static [&'static str],
    /// The system's libraries that it calls.
    pub(super) system: &'static [&'static str],
}

const RUNTIME_CALLS: &[&str] = &["rt", "pthread", "dl"];

/// The archives are written in C++, and a C compiler may link them.
const ARCHIVES_CALL: &[&str] = &["stdc++", "m", "rt", "pthread", "dl"];

const fn shared(name: &'static str, package: &'static Package) -> Library {
    Library {
        name,
        stem: Some(name),
        kind: LinkKind::Shared,
        package,
        is_in_wheel: true,
        needs: &[],
        loads: &[],
        without_device_link: None,
        parts: &[],
        system: &[],
    }
}

const fn archive(name: &'static str, stem: &'static str, package: &'static Package) -> Library {
    Library {
        kind: LinkKind::Static,
        is_in_wheel: false,
        system: ARCHIVES_CALL,
        ..shared(name, package).file(stem)
    }
}

const fn stub(name: &'static str, stem: &'static str, package: &'static Package) -> Library {
    Library {
        kind: LinkKind::Stub,
        ..shared(name, package).file(stem)
    }
}

const fn headers(name: &'static str, package: &'static Package) -> Library {
    shared(name, package).without_file()
}

/// One of NPP's libraries, which all call `nppc`.
const fn npp(name: &'static str) -> Library {
    shared(name, &Package::NPP).needs(&["nppc"])
}

const fn npp_archive(name: &'static str, stem: &'static str) -> Library {
    archive(name, stem, &Package::NPP).needs(&["nppc-static"])
}

#[rustfmt::skip]
const LIBRARIES: &[Library] = &[
    Library::CUDART,
    Library::CUDART_SHARED,
    Library::DEVICE_RUNTIME,
    Library::DRIVER,
    stub("nvml", "nvidia-ml", &Package::NVML),
    // NVTX loads the profiler's own library with `dlopen`.
    headers("nvtx", &Package::NVTX).calls(&["dl"]),
    headers("profiler-api", &Package::PROFILER_API),

    shared("cublas", &Package::CUBLAS).needs(&["cublasLt"]),
    shared("cublasLt", &Package::CUBLAS).loads(&["nvrtc"]),
    shared("cudnn", &Package::CUDNN).loads(&["cublas"]),
    shared("cufft", &Package::CUFFT).loads(&["nvJitLink"]),
    shared("cufftw", &Package::CUFFT).needs(&["cufft"]),
    shared("cufile", &Package::CUFILE),
    shared("cupti", &Package::CUPTI),
    Library::CURAND,
    shared("cusolver", &Package::CUSOLVER).needs(&["cublas", "cusparse"]),
    shared("cusparse", &Package::CUSPARSE).loads(&["nvJitLink"]),
    shared("cusparseLt", &Package::CUSPARSELT).needs(&["cusparse"]).loads(&["nvrtc"]),
    shared("cutensor", &Package::CUTENSOR).needs(&["cublasLt"]),
    shared("nccl", &Package::NCCL),
    shared("nvfatbin", &Package::NVFATBIN),
    shared("nvJitLink", &Package::NVJITLINK),
    shared("nvjpeg", &Package::NVJPEG),
    shared("nvrtc", &Package::NVRTC),
    shared("npp", &Package::NPP).without_file().needs(&[
        "nppial", "nppicc", "nppidei", "nppif", "nppig", "nppim", "nppist", "nppisu", "nppitc", "npps",
    ]),
    shared("nppc", &Package::NPP),
    npp("nppial"), npp("nppicc"), npp("nppidei"), npp("nppif"), npp("nppig"),
    npp("nppim"), npp("nppist"), npp("nppisu"), npp("nppitc"), npp("npps"),

    archive("culibos", "culibos", &Package::CULIBOS).in_wheel().calls(RUNTIME_CALLS),
    archive("nvptxcompiler", "nvptxcompiler_static", &Package::NVPTXCOMPILER).in_wheel(),
    archive("cublas-static", "cublas_static", &Package::CUBLAS).needs(&["cublasLt-static"]),
    archive("cublasLt-static", "cublasLt_static", &Package::CUBLAS).needs(&["culibos"]),
    // cuFFT's callbacks are relocatable device code. CUDA 13 has no archive without them.
    archive("cufft-static", "cufft_static", &Package::CUFFT).relocatable_unless("cufft_static_nocallback").needs(&["culibos"]),
    archive("cufftw-static", "cufftw_static", &Package::CUFFT).needs(&["cufft-static"]),
    archive("cufile-static", "cufile_static", &Package::CUFILE).needs(&["culibos"]),
    archive("cupti-static", "cupti_static", &Package::CUPTI),
    archive("curand-static", "curand_static", &Package::CURAND).needs(&["culibos"]),
    archive("cusolver-static", "cusolver_static", &Package::CUSOLVER)
        .parts(&["cusolver_lapack_static", "cusolver_metis_static", "metis_static"])
        .needs(&["cublas-static", "cusparse-static"]),
    archive("cusparse-static", "cusparse_static", &Package::CUSPARSE).needs(&["nvJitLink-static", "culibos"]),
    archive("cutensor-static", "cutensor_static", &Package::CUTENSOR).needs(&["cublasLt-static"]),
    archive("nccl-static", "nccl_static", &Package::NCCL),
    archive("nvfatbin-static", "nvfatbin_static", &Package::NVFATBIN),
    archive("nvJitLink-static", "nvJitLink_static", &Package::NVJITLINK).needs(&["nvptxcompiler"]),
    archive("nvjpeg-static", "nvjpeg_static", &Package::NVJPEG).needs(&["culibos"]),
    archive("nvrtc-static", "nvrtc_static", &Package::NVRTC).parts(&["nvrtc-builtins_static"]).needs(&["nvptxcompiler"]),
    archive("npp-static", "", &Package::NPP).without_file().needs(&[
        "nppial-static", "nppicc-static", "nppidei-static", "nppif-static", "nppig-static",
        "nppim-static", "nppist-static", "nppisu-static", "nppitc-static", "npps-static",
    ]),
    archive("nppc-static", "nppc_static", &Package::NPP).needs(&["culibos"]),
    npp_archive("nppial-static", "nppial_static"), npp_archive("nppicc-static", "nppicc_static"),
    npp_archive("nppidei-static", "nppidei_static"), npp_archive("nppif-static", "nppif_static"),
    npp_archive("nppig-static", "nppig_static"), npp_archive("nppim-static", "nppim_static"),
    npp_archive("nppist-static", "nppist_static"), npp_archive("nppisu-static", "nppisu_static"),
    npp_archive("nppitc-static", "nppitc_static"), npp_archive("npps-static", "npps_static"),
];

/// The names that CMake, the linker and NVIDIA's wheels have for some libraries.
const OTHER_NAMES: [(&str, &str); 7] = [
    ("cuda", "driver"),
    ("cuda-driver", "driver"),
    ("cudart-static", "cudart"),
    ("nvidia-ml", "nvml"),
    ("nvptxcompiler-static", "nvptxcompiler"),
    ("nvtx3", "nvtx"),
    ("profiler", "profiler-api"),
];

impl Library {
    /// The runtime, linked statically, as nvcc does by default.
    pub const CUDART: Self = Self::of_runtime("cudart", "cudart_static");
    /// The runtime as a shared library.
    pub const CUDART_SHARED: Self = shared("cudart-shared", &Package::CUDART).file("cudart");
    /// The device runtime, which device-linked code that launches kernels needs.
    pub const DEVICE_RUNTIME: Self = Self::of_runtime("cudadevrt", "cudadevrt");
    /// The driver API.
    pub const DRIVER: Self = stub("driver", "cuda", &Package::CUDART);
    /// cuRAND, one of whose headers clang includes in every CUDA source.
    pub const CURAND: Self = shared("curand", &Package::CURAND);

    /// The names of all libraries.
    pub fn names() -> impl Iterator<Item = &'static str> {
        LIBRARIES.iter().map(|library| library.name)
    }

    /// Whether a program that uses it needs the CUDA runtime too. The caller chooses which form.
    pub fn needs_runtime(&self) -> bool {
        self.package.needs_runtime
    }

    /// The name for `-l`, if `file` is this library's archive.
    pub fn name_of_archive(&self, file: &Path) -> Option<&'static str> {
        (self.stem).filter(|stem| file.ends_with(Platform::Linux.static_library(stem)))
    }

    /// The name for `-l`, if this is one of the driver's libraries.
    pub fn name_in_driver(&self) -> Option<&'static str> {
        self.stem.filter(|_| self.kind == LinkKind::Stub)
    }

    /// The wheel that holds the shared library for programs built with this version of CUDA.
    /// Archives, headers and the driver's libraries have none.
    pub fn runtime_wheel(&self, cuda: Version) -> Option<RuntimeWheel> {
        (self.kind == LinkKind::Shared && !self.is_portable())
            .then(|| self.package.runtime_wheel(cuda))
    }

    /// These libraries and all that are linked with them, once each and in link order.
    pub fn with_needs(libraries: &[Self]) -> Vec<Self> {
        in_order(libraries, |library| library.needs.to_vec())
    }

    /// [`Self::with_needs`], and the libraries that those load while a program runs.
    pub(super) fn with_needs_and_loads(libraries: &[Self]) -> Vec<Self> {
        in_order(libraries, |library| [library.needs, library.loads].concat())
    }

    /// Whether gpumake makes the file itself. On Windows, NVIDIA ships import libraries for the
    /// driver.
    pub(super) fn is_made_from_headers(&self, platform: Platform) -> bool {
        self.kind == LinkKind::Stub && !platform.has_dlls()
    }

    /// Whether it is linked on a platform. Windows has the code of `culibos` inside the others.
    pub(super) fn is_used_on(&self, platform: Platform) -> bool {
        platform == Platform::Linux || self.package != &Package::CULIBOS
    }

    /// Whether its headers are all that it takes, so that one copy serves every processor.
    pub(super) fn is_portable(&self) -> bool {
        self.kind == LinkKind::Stub || self.stem.is_none() && self.needs.is_empty()
    }

    /// Whether `file`, which is this library's, holds relocatable device code.
    pub(super) fn needs_device_link(&self, file: &Path, platform: Platform) -> bool {
        (self.without_device_link)
            .is_some_and(|stem| !file.ends_with(platform.static_library(stem)))
    }

    fn named(name: &str) -> Option<Self> {
        let mut all = LIBRARIES.iter().copied();
        all.find(|library| library.name.eq_ignore_ascii_case(name))
    }

    const fn of_runtime(name: &'static str, stem: &'static str) -> Self {
        let library = archive(name, stem, &Package::CUDART);
        library.in_wheel().calls(RUNTIME_CALLS)
    }

    const fn file(mut self, stem: &'static str) -> Self {
        self.stem = Some(stem);
        self
    }

    const fn without_file(mut self) -> Self {
        self.stem = None;
        self
    }

    const fn in_wheel(mut self) -> Self {
        self.is_in_wheel = true;
        self
    }

    const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    const fn loads(self, loads: &'static [&'static str]) -> Self {
        Self { loads, ..self }
    }

    const fn relocatable_unless(mut self, stem: &'static str) -> Self {
        self.without_device_link = Some(stem);
        self
    }

    const fn parts(self, parts: &'static [&'static str]) -> Self {
        Self { parts, ..self }
    }

    const fn calls(self, system: &'static [&'static str]) -> Self {
        Self { system, ..self }
    }
}

/// Each library comes before all that follow from it, since a linker reads an archive only once.
fn in_order(libraries: &[Library], following: fn(&Library) -> Vec<&'static str>) -> Vec<Library> {
    let mut ordered = Vec::new();
    for library in libraries {
        let next = Vec::from_iter(following(library).into_iter().filter_map(Library::named));
        for each in std::iter::once(*library).chain(in_order(&next, following)) {
            ordered.retain(|earlier| *earlier != each);
            ordered.push(each);
        }
    }
    ordered
}

impl FromStr for Library {
    type Err = ToolkitError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let hyphenated = name.replace('_', "-");
        let other = OTHER_NAMES.iter().find(|(other, _)| *other == hyphenated);
        Self::named(other.map_or(&hyphenated, |(_, usual)| usual)).ok_or_else(|| {
            let known = Vec::from_iter(Self::names().filter(|name| !name.ends_with("-static")));
            ToolkitError::UnknownLibrary {
                name: name.to_owned(),
                known: known.join(", "),
            }
        })
    }
}

impl fmt::Display for Library {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn library(name: &str) -> Library {
        name.parse().unwrap()
    }

    #[test]
    fn each_name_in_the_tables_is_a_library() {
        let needed = (LIBRARIES.iter()).flat_map(|it| it.needs.iter().chain(it.loads));
        for name in needed.chain(OTHER_NAMES.iter().map(|(_, usual)| usual)) {
            assert!(Library::named(name).is_some(), "{name}");
        }
    }

    #[test]
    fn a_library_is_linked_once_and_before_all_that_it_needs() {
        let named = ["cublas_static", "cuSOLVER-static", "cudart"].map(library);
        let ordered = Library::with_needs(&named);
        assert_eq!(
            Vec::from_iter(ordered.iter().map(|it| it.name)).join(" "),
            "cusolver-static cublas-static cublasLt-static cusparse-static nvJitLink-static \
             nvptxcompiler culibos cudart"
        );
    }

    #[test]
    fn a_shared_library_has_a_wheel_for_each_version_of_cuda() {
        #[rustfmt::skip]
        let expected = [
            ("cublasLt", 13, "nvidia-cublas>=13,<14", "nvidia/cu13/lib"),
            ("cublas", 12, "nvidia-cublas-cu12", "nvidia/cublas/lib"),
            ("cudart-shared", 12, "nvidia-cuda-runtime-cu12", "nvidia/cuda_runtime/lib"),
            ("cufftw", 13, "nvidia-cufft>=12,<13", "nvidia/cu13/lib"),
            ("curand", 13, "nvidia-curand>=10,<11", "nvidia/cu13/lib"),
            ("npp", 13, "nvidia-npp>=13,<14", "nvidia/cu13/lib"),
            ("nccl", 13, "nvidia-nccl-cu13>=2,<3", "nvidia/nccl/lib"),
            ("cudnn", 12, "nvidia-cudnn-cu12>=9,<10", "nvidia/cudnn/lib"),
            ("cutensor", 13, "cutensor-cu13>=2,<3", "cutensor/lib"),
        ];
        for (name, major, requirement, folder) in expected {
            let wheel = library(name).runtime_wheel(Version::new(major, 1)).unwrap();
            assert_eq!((&*wheel.requirement, &*wheel.folder), (requirement, folder));
        }
        for name in ["cudart", "npp-static", "nvtx", "nvml", "driver"] {
            assert_eq!(library(name).runtime_wheel(Version::new(13, 0)), None);
        }
    }
}
