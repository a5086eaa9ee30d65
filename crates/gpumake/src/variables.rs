//! The table of environment variables, for `--help` and the manual.
//!
//! Each is read by the crate whose job it concerns. A test compares this table with their sources.

/// Variables that belong together.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    /// The heading in the manual.
    pub title: &'static str,
    /// What holds for all of them, in Markdown.
    pub introduction: &'static str,
    /// Each one's name, and its meaning in Markdown.
    pub variables: &'static [(&'static str, &'static str)],
}

/// Every variable that a user may want to set.
pub const GROUPS: [Group; 5] = [OWN, REMOTE, TOOLCHAIN, PROJECTS, CARGO];

#[rustfmt::skip]
pub(crate) const OWN: Group = Group {
    title: "gpumake's own",
    introduction: "A flag overrides these, and they override the manifest. An empty one counts as \
        unset. A size has a unit, as in `500MB` or `16GiB`.",
    variables: &[
        ("GPUMAKE_CACHE_DIR", "The cache's folder; by default `~/.cache/gpumake`"),
        ("GPUMAKE_CACHE_SIZE", "The size limit of the cache; by default `10GiB`"),
        ("GPUMAKE_CUDA", "The root of the CUDA toolkit to use"),
        ("GPUMAKE_ARCHS", "A list of GPU architectures, such as `80,90` or `gfx90a`"),
        ("GPUMAKE_PYTHON", "The interpreter that modules are built for, and whose pip installs toolkits; by default `python3` on `PATH`"),
        ("GPUMAKE_RUNNER", "What runs the programs of a build for another `--target`, such as `wine` or `qemu-aarch64 -L DIR`"),
        ("GPUMAKE_JOBS", "How many programs all gpumake processes on one cache run at once; by default one for each core"),
        ("GPUMAKE_MEMORY", "How much memory those programs use together; by default all that is available"),
        ("GPUMAKE_INCREMENTAL", "`1` recompiles only the kernels that changed; `0` always compiles whole files"),
        ("GPUMAKE_CUTOFF", "When to try to skip the optimisation of unchanged device code: `auto` (default), `always` or `off`"),
        ("GPUMAKE_DEVICE", "The device to tune on, as for `--device`"),
        ("GPUMAKE_DISABLE", "`1` runs the real compiler, without the cache"),
        ("GPUMAKE_VERIFY", "`1` compiles again whatever would be reused, and fails on a difference"),
        ("GPUMAKE_LOG", "A log filter: `warn` shows faults of the cache, `debug` each command"),
        ("GPUMAKE_REMOTE", "A remote cache: `grpc://HOST:PORT`, `grpcs://HOST:PORT`, `s3://BUCKET/PREFIX`, `gs://…`, `az://…`, `http://…`, `https://…` or `off`"),
        ("GPUMAKE_REMOTE_MODE", "What to do with the remote cache: `read` (default), `write` or `execute`"),
    ],
};

#[rustfmt::skip]
const REMOTE: Group = Group {
    title: "The remote's details",
    introduction: "Each overrides the key of the same name in [`remote.toml`](../remote.md#settings).",
    variables: &[
        ("GPUMAKE_REMOTE_INSTANCE", "The instance's name"),
        ("GPUMAKE_REMOTE_HEADERS", "Headers for every request: `NAME=VALUE` between commas"),
        ("GPUMAKE_REMOTE_ANONYMOUS", "`1` reads a cloud's bucket without credentials"),
        ("GPUMAKE_REMOTE_CA_CERTIFICATE", "A PEM file to trust instead of the system's authorities"),
        ("GPUMAKE_REMOTE_CLIENT_CERTIFICATE", "A PEM file that identifies the client"),
        ("GPUMAKE_REMOTE_CLIENT_KEY", "The PEM file of its key"),
        ("GPUMAKE_REMOTE_PLATFORM", "Properties that select workers: `NAME=VALUE` between commas"),
        ("GPUMAKE_REMOTE_JOBS", "Further files to keep in progress in the mode `execute`"),
        ("GPUMAKE_REMOTE_TIMEOUT", "Seconds to wait for an answer"),
        ("GPUMAKE_REMOTE_QUEUE_TIMEOUT", "Seconds that a stage may wait for a worker"),
        ("GPUMAKE_REMOTE_EXECUTION_TIMEOUT", "Seconds that a remote stage may take in all"),
    ],
};

#[rustfmt::skip]
const TOOLCHAIN: Group = Group {
    title: "Choosing a toolchain",
    introduction: "These are other tools' variables. Containers export them, so they never override \
        the manifest. Where several say the same thing, the earlier row wins. Variables that the \
        compilers read themselves, such as `NVCC_APPEND_FLAGS`, keep their meaning and are \
        [part of each key](../correctness.md).",
    variables: &[
        ("CUDACXX", "The nvcc of a [toolkit](../toolkits.md) to try, or the [clang](../hip.md#cuda-with-clang) that compiles CUDA"),
        ("CUDA_HOME", "The root of a toolkit to try"),
        ("CUDA_PATH", "The root of a toolkit to try"),
        ("PATH", "Where compilers and tools are looked for"),
        ("VIRTUAL_ENV", "A Python environment that may hold a toolkit"),
        ("CONDA_PREFIX", "A conda environment that may hold a toolkit"),
        ("NCCL_ROOT", "The prefix of [NCCL](../toolkits.md#libraries-that-nvidia-releases-separately)"),
        ("NCCL_HOME", "The prefix of NCCL"),
        ("CUDNN_ROOT", "The prefix of cuDNN"),
        ("CUDNN_PATH", "The prefix of cuDNN"),
        ("CUSPARSELT_ROOT", "The prefix of cuSPARSELt"),
        ("CUTENSOR_ROOT", "The prefix of cuTENSOR"),
        ("CUDAARCHS", "[Architectures](../architectures.md), by CMake's rules"),
        ("TORCH_CUDA_ARCH_LIST", "Architectures, by PyTorch's rules"),
        ("CUDA_COMPUTE_CAP", "One architecture, by candle's rules"),
        ("ROCM_PATH", "The root of [ROCm](../hip.md#finding-rocm)"),
        ("HIP_PATH", "The root of ROCm"),
        ("HIPCXX", "The clang++ that compiles HIP"),
        ("HIP_CLANG_PATH", "The folder of that clang++"),
        ("HIP_DEVICE_LIB_PATH", "The folder of ROCm's device libraries"),
        ("HIPARCHS", "AMD's [architectures](../hip.md#architectures), as for CMake"),
        ("PYTORCH_ROCM_ARCH", "AMD's architectures, as for PyTorch"),
        ("HCC_AMDGPU_TARGET", "AMD's architectures, as for hipcc"),
        ("CUDA_VISIBLE_DEVICES", "The GPUs that `auto`, tests and the tuner see"),
        ("CUDAHOSTCXX", "The host compiler of a build with CUDA"),
        ("NVCC_CCBIN", "The host compiler of a build with CUDA"),
        ("CXX", "The C++ compiler"),
        ("CC", "The C compiler; by default the one beside the C++ compiler"),
        ("AR", "The archiver"),
        ("INCLUDE", "The folders of headers for `cl` and `clang-cl`; by default Visual Studio's"),
        ("LIB", "The folders of libraries for `link` and `lld-link`; by default Visual Studio's"),
        ("SUDO_UID", "The user as whom root builds in a new output folder"),
        ("XDG_CACHE_HOME", "Holds the cache, in place of `~/.cache`"),
        ("XDG_CONFIG_HOME", "Holds `gpumake/remote.toml`, in place of `~/.config`"),
        ("XDG_DATA_HOME", "Holds installed toolkits, in place of `~/.local/share`"),
        ("TMPDIR", "Holds intermediate files"),
    ],
};

#[rustfmt::skip]
const PROJECTS: Group = Group {
    title: "Building a manifest",
    introduction: "Flags from these come before [the manifest's](../manifest.md), which therefore win.",
    variables: &[
        ("CPPFLAGS", "Flags for C, C++, CUDA and HIP sources"),
        ("CFLAGS", "Flags for C sources"),
        ("CXXFLAGS", "Flags for C++ and HIP sources, and [translated](../host-flags.md) for CUDA sources"),
        ("CUDAFLAGS", "Flags for nvcc, which are translated for clang"),
        ("HIPFLAGS", "Flags for HIP sources"),
        ("LDFLAGS", "Flags for links"),
        ("CXX_FOR_BUILD", "With `--target`, `CXX` for the programs that `[[generate]]` runs. [Other variables](../manifest.md#other-platforms) take the same ending"),
        ("PKG_CONFIG", "The pkg-config program, which reads its own variables too"),
        ("CPATH", "Folders to search for a dependency's header"),
        ("LIBRARY_PATH", "Folders to search for a dependency's library"),
        ("CMAKE_PREFIX_PATH", "Prefixes to search for both, and for CMake packages"),
        ("MPICC", "The compiler wrapper of the MPI to use; by default `mpicc` on `PATH`"),
        ("DESTDIR", "Goes before each path that `gpumake install` writes"),
    ],
};

#[rustfmt::skip]
const CARGO: Group = Group {
    title: "In a build script",
    introduction: "[`gpumake-build`](../rust.md) also reads `AR`, `CFLAGS`, `CXXFLAGS` and Cargo's own.",
    variables: &[
        ("CARGO_NET_OFFLINE", "`true` forbids installing a toolkit"),
        ("DOCS_RS", "If it is set, nothing is compiled"),
    ],
};
