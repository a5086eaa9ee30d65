//! Starts a new project: a library with one kernel, a program and a test.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Environment;
use gpumake_toolchain::toolkit::Toolkit;

use crate::Error;

/// The toolkit of a project that is started on a machine with none. The first build installs it.
const INSTALLABLE_TOOLKIT: u32 = 13;

const FILES: [(&str, &str); 6] = [
    ("gpumake.toml", include_str!("gpumake.toml.in")),
    ("include/saxpy.h", include_str!("saxpy.h")),
    ("src/saxpy.cu", include_str!("saxpy.cu")),
    ("src/main.cpp", include_str!("main.cpp")),
    ("tests/saxpy_test.cpp", include_str!("saxpy_test.cpp")),
    (
        ".clangd",
        "CompileFlags:\n  CompilationDatabase: gpumake-out\n",
    ),
];

/// Writes a new project into `folder`, and gives its files. If any exists, none is written.
pub fn init(folder: &Path, environment: &Environment) -> Result<Vec<PathBuf>, Error> {
    let paths = FILES.map(|(path, _)| folder.join(path));
    if let Some(existing) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Error::Exists(existing.clone()));
    }
    for parent in paths.iter().filter_map(|path| path.parent()) {
        fs_err::create_dir_all(parent)?;
    }
    let name = project_name(&fs_err::canonicalize(folder)?);
    let toolkit = Toolkit::find(None, environment, &|_| ());
    let major = toolkit.map_or(INSTALLABLE_TOOLKIT, |toolkit| toolkit.version().major);
    for (path, (_, text)) in paths.iter().zip(FILES) {
        fs_err::write(
            path,
            text.replace("@name@", &name)
                .replace("@toolkit@", &major.to_string()),
        )?;
    }
    Ok(paths.into())
}

/// The folder's name, with `_` for what a name cannot hold.
fn project_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    match name.trim_matches(['_', '-']) {
        "" => "project".to_owned(),
        trimmed => trimmed.chars().take(64).collect(),
    }
}
