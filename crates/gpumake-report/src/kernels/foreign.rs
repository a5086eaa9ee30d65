//! Recognises GPU code that is in a build's folder although nobody wrote it for that build.

use std::path::Path;

/// Whether `symbol` is a kernel of libcudadevrt, which a device link copies into its output. They
/// are static, so their symbols hold the name of that library's source.
pub(super) fn is_device_runtime_kernel(symbol: &str) -> bool {
    let name = symbol
        .strip_prefix("__nv_static_")
        .and_then(|rest| rest.split_once("_22_cuda_device_runtime_cu_"));
    name.is_some_and(|(_, name)| name.contains("_3d_device"))
}

/// Whether CMake uses `folder` to identify and try compilers. In `CMakeFiles`, only a folder
/// called `TARGET.dir` holds a target's objects.
pub(super) fn is_cmake_probe_folder(folder: &Path) -> bool {
    folder
        .parent()
        .is_some_and(|parent| parent.ends_with("CMakeFiles"))
        && folder
            .extension()
            .is_none_or(|extension| extension != "dir")
}
