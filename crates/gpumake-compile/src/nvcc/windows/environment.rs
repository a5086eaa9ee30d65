//! Makes sure that nvcc.exe would run its stages as its dry run shows them.

use std::path::Path;

use gpumake_engine::{Command, Observer, Stamp};

use super::dry_run::HOST_COMPILER;
use crate::cl::Flavour;
use crate::nvcc::arguments::Arguments;
use crate::nvcc::release::Release;
use crate::pass_through::{Reason, Stop};

/// From this release on, nvcc is known to take a developer prompt's variables as they are.
const TRUSTS_THE_PROMPT: Release = (13, 0);

/// What `cmd` adds to a program's name.
const PROGRAM_EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// Unless Visual Studio is set up already, nvcc runs its batch file first. That may read anything, and
/// the dry run does not show the variables that it sets. `compiler` is the one on `PATH`.
pub(in crate::nvcc) fn check_setup(
    (nvcc, arguments): (&Command, &Arguments),
    release: Option<Release>,
    compiler: &Path,
) -> Result<(), Stop> {
    if Flavour::of(compiler)? != Flavour::Microsoft {
        return Err(Reason::UnknownCompiler.of(compiler.display()));
    }
    let is_in_prompt = nvcc.variable("VSCMD_VER").is_some_and(|it| !it.is_empty());
    let is_set_up = arguments.canonical.iter().any(|it| it == "--use-local-env")
        || (is_in_prompt && release >= Some(TRUSTS_THE_PROMPT));
    if !is_set_up {
        return Err(Reason::SetsUpMsvc.of("neither a developer prompt nor --use-local-env"));
    }
    let named = arguments.host_compiler.clone().map(Into::into);
    let Some(named) = named.or(nvcc.variable("NVCC_CCBIN")) else {
        return Ok(());
    };
    let path = nvcc.directory.join(&named);
    let is_on_path = |path: &Path| Stamp::at(path).ok() == Stamp::at(compiler).ok();
    let is_bare = ["cl", HOST_COMPILER]
        .iter()
        .any(|it| named.eq_ignore_ascii_case(it));
    match is_bare || is_on_path(&path) || is_on_path(&path.join(HOST_COMPILER)) {
        true => Ok(()),
        false => Err(Reason::SetsUpMsvc.of("-ccbin is not the cl.exe on PATH")),
    }
}

/// `cmd` looks for each of `programs` in the working folder before it looks on `PATH`.
pub(in crate::nvcc) fn check_working_folder<'a>(
    observer: &mut Observer<'_>,
    folder: &Path,
    programs: impl Iterator<Item = &'a Path>,
) -> Result<(), Stop> {
    let names = programs.filter_map(Path::file_name).map(Path::new);
    let names =
        Vec::from_iter(names.flat_map(|it| PROGRAM_EXTENSIONS.map(|end| it.with_extension(end))));
    let names = Vec::from_iter(names.iter().map(Path::new));
    match observer.search(&[folder], &names).first() {
        Some(found) => Err(Reason::Wrapper.of(found.display())),
        None => Ok(()),
    }
}
