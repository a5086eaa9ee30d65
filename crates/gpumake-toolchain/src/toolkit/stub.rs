//! Builds the stand-in for the driver's library that NVIDIA's wheels leave out.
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
    let library = folder.join("libcuda.so");
    if library.is_file() {
        return Ok(library);
    }
    fs_err::create_dir_all(folder)?;
    let work = tempfile::tempdir_in(folder)?;
    fs_err::write(work.path().join("stub.c"), source(toolkit)?)?;
    let output = Command::new(host.cxx())
        .current_dir(work.path())
        .args(host.args())
        .args(["-shared", "-nostdlib", "-fPIC", "-Wl,-soname,libcuda.so.1"])
        .args(["-x", "c", "stub.c", "-o", "stub.so"])
        .output()?;
    if !output.status.success() {
        return Err(ToolkitError::Stub(
            String::from_utf8_lossy(&output.stderr).into_owned(),
        ));
    }
    fs_err::rename(work.path().join("stub.so"), &library)?;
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
            names.extend(words(declaration).filter(is_function).map(str::to_owned));
        }
        for (wrapper, ending) in STREAM_VARIANTS {
            let wrapped = line
                .split_once(wrapper)
                .and_then(|(_, rest)| words(rest).next());
            names.extend(
                wrapped
                    .filter(is_function)
                    .map(|name| format!("{name}{ending}")),
            );
        }
    }
    names
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word(letter))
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
