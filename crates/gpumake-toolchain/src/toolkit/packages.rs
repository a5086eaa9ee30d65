//! The packages in which NVIDIA ships its libraries, and their names with pip, conda and apt.

use crate::Version;

/// The first major version whose wheels have no suffix such as `-cu12`, and share one folder.
const FIRST_WITH_ONE_FOLDER: u32 = 13;

/// Libraries and headers that are installed together.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Package {
    /// The header that shows where the package is.
    pub(super) header: Option<&'static str>,
    /// Whether its users call the CUDA runtime, for the memory and streams that they pass to it.
    pub(super) needs_runtime: bool,
    pub(super) release: Release,
    /// The wheel's name, without a suffix for the version of CUDA.
    pub(super) wheel: &'static str,
    /// The wheel's folder in `site-packages`, where it has one of its own.
    pub(super) folder: &'static str,
    /// The conda-forge package with the headers.
    pub(super) conda: &'static str,
    /// The package in NVIDIA's apt repository, without a suffix for the version of CUDA.
    pub(super) apt: &'static str,
}

/// How a package's versions relate to CUDA's.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Release {
    /// It is part of the toolkit, and the wheel `cuda-toolkit` pins its version.
    WithToolkit {
        /// The extra of `cuda-toolkit` that installs it.
        extra: &'static str,
        /// Its major version in CUDA 13, unless that is CUDA's own.
        major: Option<u32>,
    },
    /// It is released by itself, once for each major version of CUDA.
    Separate {
        /// The versions that share a SONAME and a folder.
        versions: &'static str,
        /// The variables in which other build tools expect its prefix.
        variables: &'static [&'static str],
    },
}

/// The wheel from which a Python package gets a shared library when it is imported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuntimeWheel {
    /// A PEP 508 requirement. It allows a whole major version, so other packages may pin theirs.
    pub requirement: String,
    /// The folder in `site-packages` that holds the library.
    pub folder: String,
}

impl Package {
    /// The name of the wheel for this version of CUDA.
    pub(super) fn wheel_name(&self, cuda: Version) -> String {
        match self.shares_folder(cuda) {
            true => self.wheel.to_owned(),
            false => format!("{}-cu{}", self.wheel, cuda.major),
        }
    }

    pub(super) fn runtime_wheel(&self, cuda: Version) -> RuntimeWheel {
        let range = |major: u32| format!(">={major},<{}", major + 1);
        let versions = match self.release {
            Release::Separate { versions, .. } => versions.to_owned(),
            // The suffix of the name already fixes the major version.
            Release::WithToolkit { .. } if !self.shares_folder(cuda) => String::new(),
            Release::WithToolkit { major: None, .. } => range(cuda.major),
            Release::WithToolkit {
                major: Some(major), ..
            } if cuda.major == FIRST_WITH_ONE_FOLDER => range(major),
            Release::WithToolkit {
                major: Some(major), ..
            } => format!(">={major}"),
        };
        RuntimeWheel {
            requirement: format!("{}{versions}", self.wheel_name(cuda)),
            folder: format!("{}/lib", self.wheel_folder(cuda)),
        }
    }

    /// The folder in `site-packages` that holds the wheel's `include` and `lib`.
    pub(super) fn wheel_folder(&self, cuda: Version) -> String {
        match self.shares_folder(cuda) {
            true => format!("nvidia/cu{}", cuda.major),
            false => self.folder.to_owned(),
        }
    }

    fn shares_folder(&self, cuda: Version) -> bool {
        matches!(self.release, Release::WithToolkit { .. }) && cuda.major >= FIRST_WITH_ONE_FOLDER
    }

    /// The names are those of the wheel, its folder before CUDA 13, and conda's and apt's package.
    const fn of_toolkit(
        extra: &'static str,
        header: &'static str,
        [wheel, folder, conda, apt]: [&'static str; 4],
    ) -> Self {
        Self {
            header: Some(header),
            needs_runtime: true,
            release: Release::WithToolkit { extra, major: None },
            wheel,
            folder,
            conda,
            apt,
        }
    }

    const fn separate(
        header: &'static str,
        versions: &'static str,
        variables: &'static [&'static str],
        names: [&'static str; 4],
    ) -> Self {
        Self {
            release: Release::Separate {
                versions,
                variables,
            },
            ..Self::of_toolkit("", header, names)
        }
    }

    const fn major(mut self, number: u32) -> Self {
        if let Release::WithToolkit { major, .. } = &mut self.release {
            *major = Some(number);
        }
        self
    }

    const fn without_runtime(mut self) -> Self {
        self.needs_runtime = false;
        self
    }
}

#[rustfmt::skip]
impl Package {
    pub(super) const CUBLAS: Self = Self::of_toolkit("cublas", "cublas_v2.h",
        ["nvidia-cublas", "nvidia/cublas", "libcublas-dev", "libcublas-dev"]);
    pub(super) const CUDART: Self = Self::of_toolkit("cudart", "cuda_runtime.h",
        ["nvidia-cuda-runtime", "nvidia/cuda_runtime", "cuda-cudart-dev", "cuda-cudart-dev"]).without_runtime();
    pub(super) const CUFFT: Self = Self::of_toolkit("cufft", "cufft.h",
        ["nvidia-cufft", "nvidia/cufft", "libcufft-dev", "libcufft-dev"]).major(12);
    pub(super) const CUFILE: Self = Self::of_toolkit("cufile", "cufile.h",
        ["nvidia-cufile", "nvidia/cufile", "libcufile-dev", "libcufile-dev"]).major(1);
    pub(super) const CULIBOS: Self = Self { header: None, ..Self::of_toolkit("culibos", "",
        ["nvidia-cuda-culibos", "nvidia/cuda_culibos", "cuda-culibos-static", "cuda-culibos-dev"]).without_runtime() };
    pub(super) const CUPTI: Self = Self::of_toolkit("cupti", "cupti.h",
        ["nvidia-cuda-cupti", "nvidia/cuda_cupti", "cuda-cupti-dev", "cuda-cupti-dev"]).without_runtime();
    pub(super) const CURAND: Self = Self::of_toolkit("curand", "curand.h",
        ["nvidia-curand", "nvidia/curand", "libcurand-dev", "libcurand-dev"]).major(10);
    pub(super) const CUSOLVER: Self = Self::of_toolkit("cusolver", "cusolverDn.h",
        ["nvidia-cusolver", "nvidia/cusolver", "libcusolver-dev", "libcusolver-dev"]).major(12);
    pub(super) const CUSPARSE: Self = Self::of_toolkit("cusparse", "cusparse.h",
        ["nvidia-cusparse", "nvidia/cusparse", "libcusparse-dev", "libcusparse-dev"]).major(12);
    pub(super) const NPP: Self = Self::of_toolkit("npp", "npp.h",
        ["nvidia-npp", "nvidia/npp", "libnpp-dev", "libnpp-dev"]);
    pub(super) const NVFATBIN: Self = Self::of_toolkit("nvfatbin", "nvFatbin.h",
        ["nvidia-nvfatbin", "nvidia/nvfatbin", "libnvfatbin-dev", "libnvfatbin-dev"]).without_runtime();
    pub(super) const NVJITLINK: Self = Self::of_toolkit("nvjitlink", "nvJitLink.h",
        ["nvidia-nvjitlink", "nvidia/nvjitlink", "libnvjitlink-dev", "libnvjitlink-dev"]).without_runtime();
    pub(super) const NVJPEG: Self = Self::of_toolkit("nvjpeg", "nvjpeg.h",
        ["nvidia-nvjpeg", "nvidia/nvjpeg", "libnvjpeg-dev", "libnvjpeg-dev"]);
    pub(super) const NVML: Self = Self::of_toolkit("nvml", "nvml.h",
        ["nvidia-nvml-dev", "nvidia/nvml_dev", "cuda-nvml-dev", "cuda-nvml-dev"]).without_runtime();
    pub(super) const NVPTXCOMPILER: Self = Self::of_toolkit("nvptxcompiler", "nvPTXCompiler.h",
        ["nvidia-nvptxcompiler", "nvidia/nvptxcompiler", "libnvptxcompiler-dev", "libnvptxcompiler"]).without_runtime();
    pub(super) const NVRTC: Self = Self::of_toolkit("nvrtc", "nvrtc.h",
        ["nvidia-cuda-nvrtc", "nvidia/cuda_nvrtc", "cuda-nvrtc-dev", "cuda-nvrtc-dev"]).without_runtime();
    pub(super) const NVTX: Self = Self::of_toolkit("nvtx", "nvtx3/nvToolsExt.h",
        ["nvidia-nvtx", "nvidia/nvtx", "cuda-nvtx-dev", "cuda-nvtx"]).without_runtime();
    pub(super) const PROFILER_API: Self = Self::of_toolkit("profiler", "cuda_profiler_api.h",
        ["nvidia-cuda-profiler-api", "nvidia/cuda_profiler_api", "cuda-profiler-api", "cuda-profiler-api"]);

    pub(super) const CUDNN: Self = Self::separate("cudnn.h", ">=9,<10", &["CUDNN_ROOT", "CUDNN_PATH"],
        ["nvidia-cudnn", "nvidia/cudnn", "cudnn", "libcudnn9-dev"]);
    // Wheels before 0.7 and from 0.9 on have other folders.
    pub(super) const CUSPARSELT: Self = Self::separate("cusparseLt.h", ">=0.7,<0.9", &["CUSPARSELT_ROOT"],
        ["nvidia-cusparselt", "nvidia/cusparselt", "cusparselt", "libcusparselt0-dev"]);
    pub(super) const CUTENSOR: Self = Self::separate("cutensor.h", ">=2,<3", &["CUTENSOR_ROOT"],
        ["cutensor", "cutensor", "cutensor", "libcutensor2-dev"]);
    pub(super) const NCCL: Self = Self::separate("nccl.h", ">=2,<3", &["NCCL_ROOT", "NCCL_HOME"],
        ["nvidia-nccl", "nvidia/nccl", "nccl", "libnccl-dev"]);
}
