//! Asks MPI's compiler wrapper for its flags. Every MPI has one, and on a cluster the one on `PATH`
//! belongs to the `mpirun` beside it.

use std::io;
use std::path::Path;

use gpumake_engine::Command;

use super::linker_options::with_joined_linker_options;
use super::{Folders, Found, Search};

const WRAPPER: &str = "mpicc";

/// MPI 3 removed the C++ bindings. Without these, `mpi.h` still needs their library in C++.
const WITHOUT_CXX_BINDINGS: [&str; 2] = ["-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"];

/// The MPI of `MPICC`, or of the first `mpicc` in the search's prefixes or on `PATH`.
pub(crate) fn find_mpi(
    search: &Search,
    folders: &Folders<'_>,
    root: &Path,
) -> io::Result<Option<Found>> {
    let named = folders.environment.get("MPICC").map(|name| {
        let missing = |_| {
            io::Error::other(format!(
                "cannot find `{}`, which MPICC names",
                name.display()
            ))
        };
        which::which(&name).map_err(missing)
    });
    let named = named.transpose()?;
    let own = search
        .prefixes
        .iter()
        .map(|it| it.join("bin").join(WRAPPER));
    // This machine's MPI does not serve a build for another platform.
    let usual = folders.is_native().then(|| WRAPPER.into());
    let mut candidates = own.chain(named).chain(usual);
    let Some(wrapper) = candidates.find_map(|name| which::which(name).ok()) else {
        return Ok(None);
    };
    let words = shown_command(&Command::new(wrapper, root).arg("-show"))?;
    let words = with_joined_linker_options(&words);
    let with = |prefixes: &[&str]| {
        let is_kept = |word: &&String| prefixes.iter().any(|prefix| word.starts_with(prefix));
        Vec::from_iter(words.iter().skip(1).filter(is_kept).cloned())
    };
    let as_system = |flag: String| match flag.strip_prefix("-I") {
        // As a system folder, this one would come before the C++ library's own headers.
        Some(folder) if folder != "/usr/include" => format!("-isystem{folder}"),
        _ => flag,
    };
    let compile = with(&["-I", "-D", "-pthread"]).into_iter().map(as_system);
    let compile = compile.chain(WITHOUT_CXX_BINDINGS.map(str::to_owned));
    let link = with(&["-L", "-l", "-Wl,", "-pthread", "/"]);
    Ok(Some(
        folders.with_run_paths(Found::told(compile.collect(), link)),
    ))
}

/// The words of the command that the wrapper would run. It may read any file, so it is always asked.
fn shown_command(wrapper: &Command) -> io::Result<Vec<String>> {
    let output = wrapper.to_process().output()?;
    let words = shlex::split(&String::from_utf8_lossy(&output.stdout));
    words.filter(|_| output.status.success()).ok_or_else(|| {
        let message = String::from_utf8_lossy(&output.stderr);
        io::Error::other(format!("`{wrapper}` failed: {}", message.trim()))
    })
}
