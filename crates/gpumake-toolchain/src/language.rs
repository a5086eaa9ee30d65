//! The languages of source files.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The language of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// C, compiled by the host compiler.
    C,
    /// C++, compiled by the host compiler.
    Cxx,
    /// CUDA C++, compiled by nvcc or clang.
    Cuda,
    /// HIP, compiled by clang for AMD's GPUs.
    Hip,
    /// OpenCL C, compiled by the device's driver when the program runs.
    OpenCl,
}

impl Language {
    /// The language that a file's extension stands for. Those of C and C++ are the ones gcc knows.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" => Some(Self::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" => Some(Self::Cxx),
            "cu" => Some(Self::Cuda),
            "hip" => Some(Self::Hip),
            "cl" | "clcpp" | "opencl" => Some(Self::OpenCl),
            _ => None,
        }
    }

    /// [`Self::of`], but only for the sources that compile to an object file: all but OpenCL.
    pub fn of_object_source(path: &Path) -> Option<Self> {
        Self::of(path).filter(|&language| language != Self::OpenCl)
    }

    /// Whether it has only host code.
    pub fn is_host(self) -> bool {
        matches!(self, Self::C | Self::Cxx)
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::C => "C",
            Self::Cxx => "C++",
            Self::Cuda => "CUDA",
            Self::Hip => "HIP",
            Self::OpenCl => "OpenCL",
        })
    }
}

/// Whether a file is included by sources, and not compiled itself.
pub fn is_header(path: &Path) -> bool {
    const EXTENSIONS: [&str; 13] = [
        "h", "hh", "hpp", "hxx", "h++", "H", "cuh", "inl", "inc", "ipp", "tpp", "tcc", "def",
    ];
    (path.extension()).is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}
