//! Builds the driver's stub library, `stubs/libcuda.so`, which NVIDIA's wheels leave out.
//!
//! It exports the functions that the toolkit's headers declare, under the driver's SONAME, so a
//! program links without a driver and loads the real one when it starts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Toolkit, ToolkitError};
use crate::host::HostCompiler;
use crate::identifier::is_word;

const HEADERS: [&str; 5] = [
    "cuda.h",
    "cudaEGL.h",
    "cudaGL.h",
    "cudaProfiler.h",
    "cudaVDPAU.h",
];

/// The macros that give a function another name when each thread has its own default stream.
const STREAM_VARIANTS: [(&str, &str); 2] =
    [("__CUDA_API_PTDS(", "_ptds"), ("__CUDA_API_PTSZ(", "_ptsz")];

const CUDA_ERROR_STUB_LIBRARY: u32 = 34;

/// Makes `libcuda.so` in `folder`, unless it is there.
pub(super) fn build(
    toolkit: &Toolkit,
    host: &HostCompiler,
    folder: &Path,
) -> Result<PathBuf, ToolkitError> {
    let platform = host.platform();
    let library = folder.join(platform.shared_library("cuda"));
    if library.is_file() {
        return Ok(library);
    }
    fs_err::create_dir_all(folder)?;
    let work = tempfile::tempdir_in(folder)?;
    fs_err::write(work.path().join("stub.c"), source(toolkit)?)?;
    let output = Command::new(host.cxx())
        .current_dir(work.path())
        .args(host.args())
        .args(platform.shared_library_flags(&platform.versioned_library("cuda", "1")))
        .args(["-nostdlib", platform.position_independent_flag()])
        .args(["-x", "c", "stub.c", "-o", "stub"])
        .output()?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(ToolkitError::Stub(stderr.into_owned()));
    }
    fs_err::rename(work.path().join("stub"), &library)?;
    Ok(library)
}

fn source(toolkit: &Toolkit) -> Result<String, ToolkitError> {
    let mut names = BTreeSet::new();
    let headers = HEADERS.iter().map(|name| toolkit.include.join(name));
    for header in headers.filter(|header| header.is_file()) {
        names.extend(functions(&String::from_utf8_lossy(&fs_err::read(header)?)));
    }
    let aliases =
        (names.iter()).map(|name| format!("int {name}(void) __attribute__((alias(\"stub\")));\n"));
    let aliases: String = aliases.collect();
    Ok(format!(
        "static int stub(void) {{ return {CUDA_ERROR_STUB_LIBRARY}; }}\n{aliases}"
    ))
}

/// The symbols that code which includes `header` can refer to.
fn functions(header: &str) -> Vec<String> {
    let is_function = |word: &&str| word.starts_with("cu");
    let mut names = Vec::new();
    for line in header.lines().map(str::trim_start) {
        if line.starts_with('#') && line.contains("define cu") || line.contains("CUDAAPI cu") {
            let declaration = line
                .split_once("CUDAAPI")
                .map_or(line, |(_, rest)| rest.split('(').next().unwrap_or(rest));
            names.extend(
                identifiers(declaration)
                    .filter(is_function)
                    .map(str::to_owned),
            );
        }
        for (wrapper, suffix) in STREAM_VARIANTS {
            if let Some((_, rest)) = line.split_once(wrapper) {
                let wrapped = identifiers(rest).next().filter(is_function);
                names.extend(wrapped.map(|name| format!("{name}{suffix}")));
            }
        }
    }
    names
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versioned_and_per_thread_names_are_exported() {
        let header = "#define cuMemcpyHtoD  __CUDA_API_PTDS(cuMemcpyHtoD_v2)\n\
                      CUresult CUDAAPI cuInit(cuuint32_t flags);\n\
                      * see cuNothing()\n";
        let expected = [
            "cuMemcpyHtoD",
            "cuMemcpyHtoD_v2",
            "cuMemcpyHtoD_v2_ptds",
            "cuInit",
        ];
        assert_eq!(functions(header), expected);
    }
}
