//! Builds stubs for the driver's libraries, such as `stubs/libcuda.so`, which NVIDIA's wheels leave
//! out.
//!
//! A stub exports the functions that the toolkit's headers declare, under the real library's
//! SONAME, so a program links without a driver and loads the real one when it starts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Library, ToolkitError};
use crate::host::HostCompiler;
use crate::identifier::is_word;

/// The functions of one of the driver's libraries.
struct Api {
    headers: &'static [&'static str],
    /// The macro that stands before the name in each declaration.
    marker: &'static str,
    /// How each name starts.
    prefix: &'static str,
    /// Functions whose header may be installed after the stub is made.
    others: &'static [&'static str],
    /// What each function of the stub returns.
    status: u32,
}

const CUDA: Api = Api {
    headers: &[
        "cuda.h",
        "cudaEGL.h",
        "cudaGL.h",
        "cudaProfiler.h",
        "cudaVDPAU.h",
    ],
    marker: "CUDAAPI",
    prefix: "cu",
    others: &["cuProfilerInitialize", "cuProfilerStart", "cuProfilerStop"],
    status: CUDA_ERROR_STUB_LIBRARY,
};

const NVML: Api = Api {
    headers: &["nvml.h"],
    marker: "DECLDIR",
    prefix: "nvml",
    others: &[],
    status: NVML_ERROR_DRIVER_NOT_LOADED,
};

/// The macros that give a function another name when each thread has its own default stream.
const STREAM_VARIANTS: [(&str, &str); 2] =
    [("__CUDA_API_PTDS(", "_ptds"), ("__CUDA_API_PTSZ(", "_ptsz")];

/// The extension of an empty file beside each stub. It changes when stubs gain functions.
const REVISION: &str = "revision-2";

const CUDA_ERROR_STUB_LIBRARY: u32 = 34;
const NVML_ERROR_DRIVER_NOT_LOADED: u32 = 9;

/// Makes a library's stub in `folder` from the headers in `include`, unless it is there.
pub(super) fn build(
    library: Library,
    include: &Path,
    host: &HostCompiler,
    folder: &Path,
) -> Result<PathBuf, ToolkitError> {
    let platform = host.platform();
    let api = if library == Library::DRIVER {
        &CUDA
    } else {
        &NVML
    };
    let stem = library.stem.unwrap_or(library.name);
    let stub = folder.join(platform.shared_library(stem));
    if is_current(&stub) {
        return Ok(stub);
    }
    fs_err::create_dir_all(folder)?;
    let work = tempfile::tempdir_in(folder)?;
    fs_err::write(work.path().join("stub.c"), api.source(include)?)?;
    let output = Command::new(host.cxx())
        .current_dir(work.path())
        .args(host.args())
        .args(platform.shared_library_flags(&platform.versioned_library(stem, "1"), &stub))
        .arg("-nostdlib")
        .args(platform.position_independent_flag())
        .args(["-x", "c", "stub.c", "-o", "stub"])
        .output()?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(ToolkitError::Stub(stderr.into_owned()));
    }
    fs_err::rename(work.path().join("stub"), &stub)?;
    fs_err::write(stub.with_extension(REVISION), "")?;
    Ok(stub)
}

/// Whether a stub that gpumake made is there, with all the functions that it would have now.
pub(super) fn is_current(stub: &Path) -> bool {
    stub.is_file() && stub.with_extension(REVISION).is_file()
}

impl Api {
    fn source(&self, include: &Path) -> Result<String, ToolkitError> {
        let mut names = BTreeSet::from_iter(self.others.iter().map(ToString::to_string));
        let headers = self.headers.iter().map(|name| include.join(name));
        for header in headers.filter(|header| header.is_file()) {
            names.extend(self.functions(&String::from_utf8_lossy(&fs_err::read(header)?)));
        }
        let aliases = (names.iter())
            .map(|name| format!("int {name}(void) __attribute__((alias(\"stub\")));\n"));
        let aliases: String = aliases.collect();
        Ok(format!(
            "static int stub(void) {{ return {}; }}\n{aliases}",
            self.status
        ))
    }

    /// The symbols that code which includes `header` can refer to.
    fn functions(&self, header: &str) -> Vec<String> {
        let is_function = |word: &&str| word.starts_with(self.prefix);
        let renaming = format!("define {}", self.prefix);
        let mut names = Vec::new();
        for line in header.lines().map(str::trim_start) {
            if line.starts_with('#') && line.contains(&renaming) {
                names.extend(identifiers(line).filter(is_function).map(str::to_owned));
            }
            for (wrapper, suffix) in STREAM_VARIANTS {
                if let Some((_, rest)) = line.split_once(wrapper) {
                    let wrapped = identifiers(rest).next().filter(is_function);
                    names.extend(wrapped.map(|name| format!("{name}{suffix}")));
                }
            }
        }
        // A declaration may break its line anywhere.
        for after_marker in header.split(self.marker).skip(1) {
            let declarator = after_marker
                .split(['(', ';', '#'])
                .next()
                .unwrap_or_default();
            names.extend(
                identifiers(declarator)
                    .filter(is_function)
                    .map(str::to_owned),
            );
        }
        names
    }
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
                      CUresult CUDAAPI\ncuLinkDestroy(CUlinkState state);\n\
                      * see cuNothing()\n";
        let expected = [
            "cuMemcpyHtoD",
            "cuMemcpyHtoD_v2",
            "cuMemcpyHtoD_v2_ptds",
            "cuInit",
            "cuLinkDestroy",
        ];
        assert_eq!(CUDA.functions(header), expected);
    }
}
