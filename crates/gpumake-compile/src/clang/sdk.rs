//! What decides which ROCm or CUDA toolkit clang finds, and which tools. A hit starts no program, so
//! it has to see for itself that clang would find the same ones.

use std::path::{Path, PathBuf};

use gpumake_engine::{Cache, Command, Key, Observer};

use crate::cc::GpuLanguage::{self, Cuda, Hip};
use crate::identity;
use crate::locate;
use gpumake_toolchain::folder;

/// The programs that clang or its tools may take from `PATH`. clang finds a toolkit by its ptxas.
const TOOLS_OF_CUDA: [&str; 2] = ["ptxas", "fatbinary"];
const TOOLS_OF_HIP: [&str; 3] = ["lld", "ld.lld", "clang-offload-bundler"];
const TOOLS_OF_BOTH: [&str; 4] = [
    "clang-linker-wrapper",
    "clang-offload-packager",
    "llvm-objcopy",
    "llvm-offload-binary",
];

/// The files by which clang knows a folder for ROCm, and its version.
const MARKS_OF_ROCM: [&str; 7] = [
    "bin/.hipVersion",
    "share/hip/version",
    "../share/hip/version",
    "amdgcn/bitcode/ocml.bc",
    "lib/ocml.bc",
    "lib/bitcode/ocml.bc",
    "lib/amdgcn/bitcode/ocml.bc",
];

/// The same for a toolkit.
const MARKS_OF_CUDA: [&str; 2] = ["include/cuda.h", "nvvm/libdevice/libdevice.10.bc"];

fn tools(language: GpuLanguage) -> impl Iterator<Item = &'static Path> {
    let own: &[&str] = match language {
        Hip => &TOOLS_OF_HIP,
        Cuda => &TOOLS_OF_CUDA,
    };
    own.iter().chain(&TOOLS_OF_BOTH).map(Path::new)
}

/// The installations in their usual places.
fn installations(language: GpuLanguage) -> Vec<PathBuf> {
    match language {
        Hip => folder::entries(Path::new("/opt"), "rocm"),
        Cuda => folder::entries(Path::new("/usr/local"), "cuda"),
    }
}

/// Adds what can be known before the dry run.
pub(super) fn facts(key: Key, language: GpuLanguage, clang: &Command, cache: &Cache) -> Key {
    let key = identity::offload_facts(key, clang);
    let on_path = tools(language).filter_map(|name| locate::locate(cache, clang, name));
    let key = on_path.fold(key, |key, tool| key.setting("tool on PATH", tool));
    (installations(language).iter()).fold(key, |key, folder| key.setting("installation", folder))
}

/// Notes where another tool or installation could appear. clang has named the `candidates`, and looks
/// for tools in `tool_folders` before `PATH`.
pub(super) fn observe(
    observer: &mut Observer<'_>,
    language: GpuLanguage,
    candidates: &[PathBuf],
    tool_folders: &[&Path],
) {
    observer.search(tool_folders, &Vec::from_iter(tools(language)));
    let (marks, last): (&[&str], _) = match language {
        Hip => (&MARKS_OF_ROCM, None),
        Cuda => (&MARKS_OF_CUDA, Some(PathBuf::from("/usr/lib/cuda"))),
    };
    let usual = installations(language);
    for folder in candidates.iter().chain(&usual).chain(&last) {
        for path in marks.iter().map(|mark| folder.join(mark)) {
            if observer.probe(Path::new("/"), path.strip_prefix("/").unwrap_or(&path)) {
                observer.read(&path);
            }
        }
    }
}
