//! Asks CMake for a package: it configures a project that links the package's targets.
//!
//! That takes about a second, so the answer is kept while the environment is unchanged, and so are the
//! paths in CMake's [`trace`], and the folders into which another copy of the package would be installed.

mod reply;
mod trace;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{ActionKey, Cache, Command, Key, Moment, Reach, Scratch, Stamp};
use walkdir::{DirEntry, WalkDir};

use super::stamp::{with_stamp, with_variables};
use super::{CmakePackage, Folders, Found};
use crate::manifest::Mistake;
use crate::standard::Standard;
use reply::{Answer, Reply};

const PROJECT: &str = include_str!("find_package.cmake");

/// Where packages put their files, below a prefix or a library folder.
const PACKAGE_FOLDERS: [&str; 4] = ["", "cmake", "share", "share/cmake"];

/// CMake, set up with the build's compilers.
pub(crate) struct Cmake<'a> {
    pub(crate) cache: &'a Cache,
    pub(crate) folders: Folders<'a>,
    /// The build's CUDA toolkit, for packages that look for one.
    pub(crate) toolkit: Option<&'a Path>,
}

impl Cmake<'_> {
    /// Looks in `prefixes`, and then wherever CMake does.
    pub(crate) fn find(
        &self,
        package: &CmakePackage,
        prefixes: &[PathBuf],
    ) -> Result<Option<Found>, Mistake> {
        let program = which::which("cmake").map_err(|_| {
            Mistake::of_machine("cannot find the program `cmake`, which this dependency needs")
                .hint("install it, as with `apt install cmake` or `pip install cmake`")
        })?;
        let command = Command::new(program, "/").args(self.variables(package, prefixes));
        let command = self.folders.host.with_variables(command);
        let answer = self.answer(&command, package, prefixes).map_err(|error| {
            Mistake::of_machine(format!(
                "CMake cannot look for `{}`:\n{error}",
                package.name
            ))
        })?;
        match answer {
            Answer::NoPackage => Ok(None),
            Answer::NoTarget(known) => {
                let mut targets = package.targets.iter();
                let missing = targets.find(|target| !known.contains(target));
                let (name, missing) = (&package.name, missing.map_or("", String::as_str));
                let message = format!("the CMake package `{name}` has no target `{missing}`");
                let choices = format!("list those to use in `targets`: `{}`", known.join("`, `"));
                Err(Mistake::unlocated(message).hint(choices))
            }
            Answer::Flags(flags) => Ok(Some(Found {
                minimum_standard: flags.standard.map(Standard::of),
                c_flags: Some(flags.c),
                ..Found::told(flags.cxx, flags.link)
            })),
        }
    }

    fn variables(&self, package: &CmakePackage, prefixes: &[PathBuf]) -> Vec<OsString> {
        fn list(members: impl IntoIterator<Item = impl Into<OsString>>) -> OsString {
            Vec::from_iter(members.into_iter().map(Into::into)).join(";".as_ref())
        }
        let compiler = |program: &Path, args: &[String]| {
            list(std::iter::once(program).chain(args.iter().map(Path::new)))
        };
        let host = self.folders.host;
        let mut variables = vec![
            ("PROBE_PACKAGE", list([&package.name])),
            ("PROBE_VERSION", list(&package.version)),
            ("PROBE_COMPONENTS", list(&package.components)),
            ("PROBE_TARGETS", list(&package.targets)),
            ("CMAKE_PREFIX_PATH", list(prefixes)),
            ("CMAKE_BUILD_TYPE", "Release".into()),
            ("CMAKE_C_COMPILER", compiler(host.cc(), host.cc_args())),
            ("CMAKE_CXX_COMPILER", compiler(host.cxx(), host.args())),
        ];
        variables.extend(self.toolkit.map(|root| ("CUDAToolkit_ROOT", root.into())));
        variables.extend((self.folders.sysroot).map(|root| ("CMAKE_SYSROOT", root.into())));
        if !self.folders.is_native() {
            variables.push(("CMAKE_SYSTEM_NAME", host.platform().cmake_system().into()));
            variables.push(("CMAKE_SYSTEM_PROCESSOR", host.processor().into()));
        }
        let define = |(name, value)| [format!("-D{name}").into(), value].join("=".as_ref());
        variables.into_iter().map(define).collect()
    }

    fn answer(
        &self,
        command: &Command,
        package: &CmakePackage,
        prefixes: &[PathBuf],
    ) -> io::Result<Answer> {
        let key = Key::new("find_package").arguments([PROJECT]);
        let key = with_variables(key.arguments(&command.args), command, may_be_read);
        let own_variables = ["_ROOT", "_DIR"].map(|suffix| package.name.clone() + suffix);
        let prefixes = self.folders.install_folders(prefixes, &own_variables);
        let watched = (prefixes.iter()).flat_map(|it| PACKAGE_FOLDERS.map(|below| it.join(below)));
        let watched = Vec::from_iter(watched);
        let key =
            (watched.iter().chain([&command.program])).fold(key, |key, it| with_stamp(key, it));

        let stamps = |files: &[PathBuf]| {
            let key = (files.iter()).fold(Key::new("stamps"), |key, file| with_stamp(key, file));
            key.digest()
        };
        let if_current = |(reply, seen): (Reply, ActionKey)| {
            (stamps(&reply.inputs) == seen).then_some(reply.answer)
        };
        if let Some(answer) = self.cache.find(&key, Reach::Local, if_current) {
            return Ok(answer);
        }
        let started = Moment::after_all_writes();
        let (mut reply, traced) = configure(command)?;
        let Some(traced) = traced else {
            return Ok(reply.answer);
        };
        let folders = (watched.iter()).flat_map(|it| folders_named(&package.name, it));
        reply.inputs.extend(folders.chain(traced));
        let seen = stamps(&reply.inputs);
        let is_new = |it: &PathBuf| Stamp::at(it).is_ok_and(|stamp| stamp.changed_since(started));
        if !reply.inputs.iter().any(is_new) {
            self.cache.set(&key, &(&reply, seen));
        }
        Ok(reply.answer)
    }
}

/// The folders in `parent` whose names start with the package's, and those below them in which CMake
/// looks for its files.
fn folders_named(package: &str, parent: &Path) -> impl Iterator<Item = PathBuf> {
    let package = package.to_lowercase();
    let is_searched = move |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_usual = ["cmake", "lib", "share"]
            .iter()
            .any(|it| name.starts_with(it));
        entry.file_type().is_dir()
            && (name.starts_with(&package) || (entry.depth() > 1 && is_usual))
    };
    let walk = WalkDir::new(parent)
        .min_depth(1)
        .max_depth(4)
        .follow_links(true);
    (walk.into_iter().filter_entry(is_searched).flatten()).map(DirEntry::into_path)
}

/// CMake's reply, and the [inputs](trace::inputs) that its trace shows.
fn configure(command: &Command) -> io::Result<(Reply, Option<BTreeSet<PathBuf>>)> {
    let scratch = Scratch::new()?;
    let source = scratch.path();
    fs_err::write(source.join("CMakeLists.txt"), PROJECT)?;
    let run = |build: &Path, options: &[OsString]| {
        let mut cmake = command.to_process();
        cmake
            .args(["-Wno-dev", "--no-warn-unused-cli"])
            .args(options);
        cmake.arg("-S").arg(source).arg("-B").arg(build);
        // A generator of several configurations would answer for another than `Release`.
        cmake.env_remove("CMAKE_GENERATOR").output()
    };
    let build = source.join("build");
    Reply::request(&build)?;
    let output = run(&build, &trace::options(source))?;
    if !output.status.success() {
        // The log of searches would bury the error.
        let stderr = run(&source.join("quiet"), &[])?.stderr;
        return Err(io::Error::other(String::from_utf8_lossy(&stderr).trim()));
    }
    let inputs = trace::inputs(source, &String::from_utf8_lossy(&output.stderr))?;
    let reply = Reply::read(&build)?;
    if let Some(flag) = reply.answer.flag_with(&source.display().to_string()) {
        return Err(io::Error::other(format!(
            "the package makes files in CMake's build folder, which gpumake does not keep: {flag}"
        )));
    }
    Ok((reply, inputs))
}

/// A package may read any variable. These are a shell's notes on itself, which change all the time.
fn may_be_read(variable: &str) -> bool {
    !["_", "OLDPWD", "PWD", "SHLVL"].contains(&variable)
}
