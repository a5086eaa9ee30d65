//! The builder: a build's settings, as plain data.

use std::path::{Path, PathBuf};

use gpumake_toolchain::commands::{DeviceCode, DeviceLinking, Switches};
use gpumake_toolchain::embed;

/// What the sources of [`Build::modules`] are compiled to. OpenCL sources stay text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Machine code for every listed GPU, and PTX for later ones.
    #[default]
    Fatbin,
    /// PTX for the oldest listed architecture. It loads only under a driver that is at least as
    /// new as the toolkit.
    Ptx,
    /// Machine code for one architecture.
    Cubin,
}

/// Sources and settings, ended by [`modules`](Self::modules) or [`library`](Self::library).
///
/// ```no_run
/// # fn main() -> gpumake_build::Result<()> {
/// gpumake_build::Build::new()
///     .files(["cuda/attention.cu", "cuda/softmax.cu"])
///     .file_for("cuda/hopper.cu", "90a")
///     .include("cuda/include")
///     .define("HEAD_SIZE", "128")
///     .archs("80,90")
///     .library("attention")
/// # }
/// ```
///
/// Relative paths start at the crate's root. Code is optimised alike in every Cargo profile.
#[derive(Clone, Debug, Default)]
#[must_use = "nothing is built until `modules` or `library` is called"]
pub struct Build {
    pub(crate) sources: Vec<Selection>,
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) defines: Vec<String>,
    pub(crate) flags: Vec<String>,
    pub(crate) host_flags: Vec<String>,
    pub(crate) archs: Option<String>,
    pub(crate) standard: Option<u32>,
    pub(crate) switches: Switches,
    pub(crate) format: embed::Format,
    relocatable: bool,
    pub(crate) libraries: Vec<String>,
    pub(crate) toolkit: Option<String>,
    pub(crate) may_download: bool,
}

impl Build {
    /// A build with no sources.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source: CUDA, OpenCL for [`modules`](Self::modules), or C or C++ for a
    /// [`library`](Self::library).
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.files([path])
    }

    /// Adds several sources.
    pub fn files(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        for path in paths {
            let path = path.as_ref().to_owned();
            self.sources.push(Selection::File { path, archs: None });
        }
        self
    }

    /// Adds a source that suits only some GPUs, such as `"90a"`. It is built for those of them that
    /// are in the build's list, and left out if there are none.
    pub fn file_for(&mut self, path: impl AsRef<Path>, archs: &str) -> &mut Self {
        self.sources.push(Selection::File {
            path: path.as_ref().to_owned(),
            archs: Some(archs.to_owned()),
        });
        self
    }

    /// Adds the `.cu` files of a folder, and for [`modules`](Self::modules) its OpenCL files too:
    /// `.cl`, `.clcpp` and `.opencl`. Subfolders are not searched.
    pub fn folder(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.sources
            .push(Selection::Folder(path.as_ref().to_owned()));
        self
    }

    /// Adds an include folder, which comes before the toolkit's own.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.includes.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a macro, with a value or with `None`. The value needs no quoting.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        let value = value.into().map(|value| format!("={value}"));
        self.defines
            .push(format!("-D{name}{}", value.unwrap_or_default()));
        self
    }

    /// Adds one argument for nvcc, as it is.
    pub fn flag(&mut self, flag: impl Into<String>) -> &mut Self {
        self.flags.push(flag.into());
        self
    }

    /// Adds one argument for the host compiler. One that nvcc cannot take is dropped, with a
    /// warning.
    pub fn host_flag(&mut self, flag: impl Into<String>) -> &mut Self {
        self.host_flags.push(flag.into());
        self
    }

    /// Sets the GPUs to build for, such as `"80,90"` or `"all-major"`.
    ///
    /// `GPUMAKE_ARCHS` overrides this. Without either, `CUDAARCHS`, `TORCH_CUDA_ARCH_LIST` or
    /// `CUDA_COMPUTE_CAP` decides, or else this machine's GPUs.
    pub fn archs(&mut self, list: &str) -> &mut Self {
        self.archs = Some(list.to_owned());
        self
    }

    /// Sets the C++ standard, such as 17 or 20.
    pub fn standard(&mut self, year: u32) -> &mut Self {
        self.standard = Some(year);
        self
    }

    /// Allows faster, less exact floating point in device code.
    pub fn fast_math(&mut self, is_on: bool) -> &mut Self {
        self.switches.fast_math = is_on;
        self
    }

    /// Keeps line numbers in device code, for profilers.
    pub fn line_info(&mut self, is_on: bool) -> &mut Self {
        self.switches.line_info = is_on;
        self
    }

    /// Recompiles only the kernels that an edit has changed, apart from their neighbours.
    /// `GPUMAKE_INCREMENTAL` overrides it.
    pub fn incremental(&mut self, is_on: bool) -> &mut Self {
        self.switches.incremental = is_on;
        self
    }

    /// Builds debuggable, unoptimised code.
    pub fn debug(&mut self, is_on: bool) -> &mut Self {
        self.switches.device_debug = is_on;
        self
    }

    /// Allows `__device__` annotations on lambdas.
    pub fn extended_lambda(&mut self, is_on: bool) -> &mut Self {
        self.switches.extended_lambda = is_on;
        self
    }

    /// Lets device code call host `constexpr` functions.
    pub fn relaxed_constexpr(&mut self, is_on: bool) -> &mut Self {
        self.switches.relaxed_constexpr = is_on;
        self
    }

    /// Allows a host compiler that is newer than the toolkit knows.
    pub fn allow_unsupported_compiler(&mut self, is_on: bool) -> &mut Self {
        self.switches.allow_unsupported_compiler = is_on;
        self
    }

    /// Sets what [`modules`](Self::modules) compiles to.
    pub fn format(&mut self, format: Format) -> &mut Self {
        self.format = match format {
            Format::Fatbin => embed::Format::Fatbin,
            Format::Ptx => embed::Format::Ptx,
            Format::Cubin => embed::Format::Cubin,
        };
        self
    }

    /// Lets the device code of a [`library`](Self::library) call across files, with a device link.
    /// The flags `-rdc=true` and `-dlto` ask for the same.
    pub fn relocatable(&mut self, is_on: bool) -> &mut Self {
        self.relocatable = is_on;
        self
    }

    /// Links one of NVIDIA's libraries, and all that it needs, with a [`library`](Self::library):
    /// `"cublas"`, `"cufft-static"`, `"nccl"` or `"driver"`, for example. The static runtime is
    /// linked unless `"cudart-shared"` is.
    pub fn link(&mut self, library: &str) -> &mut Self {
        self.libraries.push(library.to_owned());
        self
    }

    /// Asks for a release of CUDA, such as `"13"` or `"12.6"`. `GPUMAKE_CUDA` overrides this.
    pub fn toolkit(&mut self, version: &str) -> &mut Self {
        self.toolkit = Some(version.to_owned());
        self
    }

    /// Allows a missing toolkit or library to be installed from NVIDIA's wheels, under NVIDIA's
    /// licence, into the user's data folder. `CARGO_NET_OFFLINE=true` forbids it again.
    pub fn allow_download(&mut self, is_allowed: bool) -> &mut Self {
        self.may_download = is_allowed;
        self
    }
}

/// A file or a folder that the build script has added.
#[derive(Clone, Debug)]
pub(crate) enum Selection {
    File {
        path: PathBuf,
        archs: Option<String>,
    },
    Folder(PathBuf),
}

impl Build {
    /// What the objects need of a device link. nvcc's flags can ask for one too.
    pub(crate) fn device_code(&self) -> DeviceCode {
        let asked = DeviceLinking {
            relocatable: self.relocatable.then_some(true),
            lto: None,
        };
        DeviceLinking::of(&self.flags).then(asked).device_code()
    }
}
