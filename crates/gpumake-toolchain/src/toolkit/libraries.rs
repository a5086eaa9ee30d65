//! The libraries that come with a toolkit.

use std::fmt;
use std::str::FromStr;

use super::ToolkitError;

/// How a library is linked, and found when the program starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LinkKind {
    /// An archive.
    Static,
    /// A shared library, whose folder goes on the run path.
    Shared,
    /// The driver's stub library, whose folder must never be on the run path.
    Stub,
}

/// One of the toolkit's libraries, such as `cublas`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Library {
    pub(super) name: &'static str,
    /// The file's name between `lib` and the extension.
    pub(super) stem: &'static str,
    pub(super) kind: LinkKind,
    /// The extra of the `cuda-toolkit` wheel that holds it.
    pub(super) wheel: &'static str,
    /// The conda-forge package that holds it.
    pub(super) conda: &'static str,
}

const fn shared(stem: &'static str, wheel: &'static str, conda: &'static str) -> Library {
    Library {
        name: stem,
        stem,
        kind: LinkKind::Shared,
        wheel,
        conda,
    }
}

const fn runtime(name: &'static str, stem: &'static str, kind: LinkKind) -> Library {
    Library {
        name,
        stem,
        kind,
        wheel: "cudart",
        conda: "cuda-cudart-dev",
    }
}

const LIBRARIES: [Library; 16] = [
    Library::CUDART,
    Library::CUDART_SHARED,
    Library::DEVICE_RUNTIME,
    Library::DRIVER,
    shared("cublas", "cublas", "libcublas-dev"),
    shared("cublasLt", "cublas", "libcublas-dev"),
    shared("cufft", "cufft", "libcufft-dev"),
    shared("cufile", "cufile", "libcufile-dev"),
    shared("cupti", "cupti", "cuda-cupti-dev"),
    shared("curand", "curand", "libcurand-dev"),
    shared("cusolver", "cusolver", "libcusolver-dev"),
    shared("cusparse", "cusparse", "libcusparse-dev"),
    shared("nvfatbin", "nvfatbin", "libnvfatbin-dev"),
    shared("nvJitLink", "nvjitlink", "libnvjitlink-dev"),
    shared("nvjpeg", "nvjpeg", "libnvjpeg-dev"),
    shared("nvrtc", "nvrtc", "cuda-nvrtc-dev"),
];

impl Library {
    /// The runtime, linked statically, as nvcc does by default.
    pub const CUDART: Self = runtime("cudart", "cudart_static", LinkKind::Static);
    /// The runtime as a shared library.
    pub const CUDART_SHARED: Self = runtime("cudart-shared", "cudart", LinkKind::Shared);
    /// The device runtime, which device-linked code that launches kernels needs.
    pub const DEVICE_RUNTIME: Self = runtime("cudadevrt", "cudadevrt", LinkKind::Static);
    /// The driver API.
    pub const DRIVER: Self = runtime("driver", "cuda", LinkKind::Stub);

    /// The names of all libraries.
    pub fn names() -> impl Iterator<Item = &'static str> {
        LIBRARIES.iter().map(|library| library.name)
    }
}

impl FromStr for Library {
    type Err = ToolkitError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let usual = match name {
            "cuda" | "cuda-driver" | "cuda_driver" => "driver",
            "cudart-static" | "cudart_static" => "cudart",
            other => other,
        };
        let mut all = LIBRARIES.into_iter();
        all.find(|library| library.name.eq_ignore_ascii_case(usual))
            .ok_or_else(|| ToolkitError::UnknownLibrary {
                name: name.to_owned(),
                known: Self::names().collect::<Vec<_>>().join(", "),
            })
    }
}

impl fmt::Display for Library {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
