//! A temporary build folder of CMake's, in which the compilers have been detected.
//!
//! Detecting them is most of a small project's configure step. So the files in which CMake keeps that
//! result are cached, and a package finds the folder as it would on a user's second run of CMake.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Cache, Command, Key, Reach, Scratch};
use walkdir::WalkDir;

const EMPTY_PROJECT: &str = "cmake_minimum_required(VERSION 3.21...3.31)\nproject(probe LANGUAGES C CXX ${PROBE_CUDA} ${PROBE_HIP})\n";

const VARIABLES_FILE: &str = "CMakeCache.txt";

/// The text of each file, by its path in the build folder.
type Detection = Vec<(PathBuf, String)>;

pub(super) struct BuildFolder(Scratch);

impl BuildFolder {
    /// `cmake` names the compilers. `optional` has the variables for a language that it may be unable to
    /// enable, as CMake before 3.28 is with Debian's HIP. A project then does without that language too.
    pub(super) fn new(
        cmake: &Command,
        optional: &[OsString],
        cache: &Cache,
        key: &Key,
    ) -> io::Result<Self> {
        let detection = match cache.get(key, Reach::Local) {
            Some(detection) => detection,
            None => {
                let detect = |cmake: &Command| Self(Scratch::new()?).detect(cmake);
                let detection = match detect(&cmake.clone().args(optional)) {
                    Err(_) if !optional.is_empty() => detect(cmake)?,
                    detection => detection?,
                };
                cache.set(key, &detection);
                detection
            }
        };
        let folder = Self(Scratch::new()?);
        for (name, text) in detection {
            let file = folder.build().join(name);
            fs_err::create_dir_all(file.parent().expect("it is in the build folder"))?;
            fs_err::write(file, text)?;
        }
        Ok(folder)
    }

    /// The folder with the project and its build.
    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn build(&self) -> PathBuf {
        self.path().join("build")
    }

    pub(super) fn configure(&self, cmake: &Command, project: &str) -> io::Result<()> {
        fs_err::write(self.path().join("CMakeLists.txt"), project)?;
        let mut cmake = cmake.to_process();
        cmake.arg("-S").arg(self.path()).arg("-B").arg(self.build());
        // A toolchain file would choose other compilers than the build's.
        cmake.env_remove("CMAKE_TOOLCHAIN_FILE");
        // A generator of several configurations would answer for another than `Release`.
        let output = cmake.env_remove("CMAKE_GENERATOR").output()?;
        let message = String::from_utf8_lossy(&output.stderr);
        (output.status.success().then_some(())).ok_or_else(|| io::Error::other(message.trim()))
    }

    fn detect(self, cmake: &Command) -> io::Result<Detection> {
        self.configure(cmake, EMPTY_PROJECT)?;
        // CMake sets the variables that name the folder again. A comment must have its variable.
        let own_name = self
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let is_kept = |line: &&str| !line.contains(&*own_name) && !line.starts_with("//");
        let variables = fs_err::read_to_string(self.build().join(VARIABLES_FILE))?;
        let variables = variables.split_inclusive('\n').filter(is_kept);
        let mut detection = vec![(VARIABLES_FILE.into(), variables.collect())];
        // These are in a folder that is named for CMake's version.
        for entry in WalkDir::new(self.build().join("CMakeFiles")).max_depth(2) {
            let file = entry?.into_path();
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if name.ends_with("Compiler.cmake") || name == "CMakeSystem.cmake" {
                let name = file.strip_prefix(self.build()).expect("it was found there");
                detection.push((name.to_owned(), fs_err::read_to_string(&file)?));
            }
        }
        Ok(detection)
    }
}
