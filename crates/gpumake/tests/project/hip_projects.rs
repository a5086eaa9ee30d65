//! Writes small HIP projects, and reads the code objects that building them gives.

use crate::projects::*;
use crate::support::Sandbox;

/// Where Debian's ROCm has its device libraries.
pub(crate) const DEVICE_LIBRARIES: &str = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode";

pub(crate) const LIBRARY: &str = "[[library]]\nname = 'kernels'\nsources = ['kernel.hip']\n";

/// A kernel, and `value()`, which gives 7. clang's own headers make it CUDA too.
pub(crate) const KERNEL: &str = "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n\
    __global__ void divide(float* x) { x[0] = x[1] / x[2]; }\n\
    extern \"C\" int value() { return 7; }\n";

/// A project that builds HIP for gfx90a.
pub(crate) fn hip_project(manifest: &str, files: &[(&str, &str)]) -> Sandbox {
    project(&format!("hip.archs = 'gfx90a'\n{manifest}"), files)
}

/// The target ids in some commands.
pub(crate) fn offload_archs(commands: &str) -> String {
    let archs = commands.split("--offload-arch=").skip(1);
    Vec::from_iter(archs.filter_map(|rest| rest.split(['\'', ' ']).next())).join(" ")
}

impl Sandbox {
    /// The target ids of the code objects in a file, sorted, as their own metadata gives them.
    pub(crate) fn code_objects(&self, path: &str) -> Vec<String> {
        let bytes = self.read(path);
        let text = String::from_utf8_lossy(&bytes);
        let notes = text.split("amdhsa.target").skip(1);
        let mut ids = Vec::from_iter(notes.filter_map(|note| {
            let (_, rest) = note.split_once("amdgcn-amd-amdhsa--")?;
            Some(rest.split(|c: char| !c.is_ascii()).next()?.to_owned())
        }));
        ids.sort();
        // A code object that was linked in partitions has metadata for each.
        ids.dedup();
        ids
    }
}
