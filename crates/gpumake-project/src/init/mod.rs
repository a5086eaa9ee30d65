//! Starts a new project: one kernel with a test, and a program or a Python module that calls it.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Environment;
use gpumake_toolchain::toolkit::Toolkit;

use crate::Error;

/// The toolkit of a project that is started on a machine with none. The first build installs it.
const INSTALLABLE_TOOLKIT: u32 = 13;

/// The files of every project, each with its path. `@name@` and the like are filled into both.
const COMMON: [(&str, &str); 3] = [
    ("include/saxpy.h", include_str!("saxpy.h")),
    ("src/saxpy.cu", include_str!("saxpy.cu")),
    (
        ".clangd",
        "CompileFlags:\n  CompilationDatabase: gpumake-out\n",
    ),
];

const CXX: [(&str, &str); 3] = [
    ("gpumake.toml", include_str!("cxx/gpumake.toml.in")),
    ("src/main.cpp", include_str!("cxx/main.cpp")),
    ("tests/saxpy_test.cpp", include_str!("cxx/saxpy_test.cpp")),
];

const PYTHON: [(&str, &str); 5] = [
    ("gpumake.toml", include_str!("python/gpumake.toml.in")),
    ("pyproject.toml", include_str!("python/pyproject.toml.in")),
    ("src/bind.cpp", include_str!("python/bind.cpp")),
    (
        "src/@package@/__init__.py",
        include_str!("python/__init__.py.in"),
    ),
    (
        "tests/test_saxpy.py",
        include_str!("python/test_saxpy.py.in"),
    ),
];

/// The kind of project to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Template {
    /// A library and a program.
    Cxx,
    /// A Python package.
    Python,
}

/// Writes a new project into `folder`, and gives its files. If any exists, none is written.
pub fn init(
    folder: &Path,
    template: Template,
    environment: &Environment,
) -> Result<Vec<PathBuf>, Error> {
    fs_err::create_dir_all(folder)?;
    let name = project_name(&fs_err::canonicalize(folder)?);
    let toolkit = Toolkit::find(None, environment, &|_| ());
    let major = toolkit.map_or(INSTALLABLE_TOOLKIT, |toolkit| toolkit.version().major);
    let fill = |text: &str| {
        text.replace("@name@", &name)
            .replace("@package@", &package_name(&name))
            .replace("@toolkit@", &major.to_string())
    };
    let own: &[_] = match template {
        Template::Cxx => &CXX,
        Template::Python => &PYTHON,
    };
    let files = || own.iter().chain(&COMMON);
    let paths = Vec::from_iter(files().map(|(path, _)| folder.join(fill(path))));
    if let Some(existing) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Error::Exists(existing.clone()));
    }
    for parent in paths.iter().filter_map(|path| path.parent()) {
        fs_err::create_dir_all(parent)?;
    }
    for (path, (_, text)) in paths.iter().zip(files()) {
        fs_err::write(path, fill(text))?;
    }
    Ok(paths)
}

/// A name that Python can import.
fn package_name(project: &str) -> String {
    let prefix = if project.starts_with(char::is_alphabetic) {
        ""
    } else {
        "_"
    };
    format!("{prefix}{}", project.to_lowercase().replace('-', "_"))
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
