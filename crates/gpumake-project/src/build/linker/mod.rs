//! Finds every file that a link depends on, and every path where another could shadow one.
//!
//! The compiler driver says which linker command it runs, and the linker writes which files it
//! opened. Neither lists the paths that it found absent, so each file's name is looked for in every
//! folder of the search path. A link for which any of this cannot be known runs in every build.

mod arguments;
mod dependency_file;
mod driver;
pub(super) mod msvc;
mod script;
mod search;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths::from_bytes;
use gpumake_engine::{Command, Engine, Observer, Scratch};
use gpumake_toolchain::Platform;

use crate::argument_paths::values;
use arguments::files_in;
pub(crate) use arguments::first_relative_path;
use driver::{DEPENDENCY_FILE, Invocation};
use search::LibrarySearch;

use crate::plan::ToolCall;

/// The variables that a link reads, besides those of the compiler driver.
pub(super) const VARIABLES: [&str; 7] = [
    "LIBRARY_PATH",
    "LD_RUN_PATH",
    "LDEMULATION",
    "GNUTARGET",
    "LIB",
    "LINK",
    "_LINK_",
];

/// The linker's flags that name a file for it to write. If one is missing here, its file looks like
/// an input that changes during the link, which then runs in every build: slow, but right.
const OUTPUT_FLAGS: [&str; 6] = [
    "-o",
    "-Map",
    "--Map",
    "--out-implib",
    "--output-def",
    DEPENDENCY_FILE,
];

/// Follows one link. Its errors say why the link's inputs cannot be known.
pub(super) struct LinkTrace<'a> {
    call: &'a ToolCall,
    root: &'a Path,
    invocation: Invocation,
    /// The dependency file that the user's flags ask for. A linker writes only one.
    users_file: Option<PathBuf>,
    scratch: Scratch,
}

impl<'a> LinkTrace<'a> {
    /// Asks `driver`, the real compiler's command for `call`, how it would link, and observes the
    /// linker that it names.
    pub(super) fn start(
        engine: &Engine,
        driver: &'a Command,
        call: &'a ToolCall,
        observer: &mut Observer<'_>,
    ) -> io::Result<Self> {
        let invocation = Invocation::ask(engine, driver, call, observer)?;
        let root = &driver.directory;
        let users_file = values(&invocation.linker_args, DEPENDENCY_FILE).pop();
        Ok(Self {
            call,
            root,
            users_file: users_file.map(|file| root.join(from_bytes(file))),
            invocation,
            scratch: Scratch::new()?,
        })
    }

    /// Has the link list its files. Link-time optimisation adds temporary objects to that list,
    /// which their folder tells apart from inputs.
    pub(super) fn attach(&self, link: Command) -> Command {
        let link = link.with_variable("TMPDIR", self.scratch.path());
        if self.users_file.is_some() {
            return link;
        }
        let mut flag = OsString::from(format!("{DEPENDENCY_FILE}="));
        flag.push(self.dependency_file());
        link.arg("-Xlinker").arg(flag)
    }

    /// The absolute paths, present or absent, that the finished link depended on, besides the
    /// inputs of the call.
    pub(super) fn finish(self, platform: Platform) -> io::Result<Vec<PathBuf>> {
        let (root, invocation) = (self.root, &self.invocation);
        let own: HashSet<PathBuf> = (self.call.inputs.iter())
            .map(|input| root.join(input))
            .collect();
        let is_foreign = |file: &Path| {
            let file = root.join(file);
            !own.contains(&file) && !file.starts_with(self.scratch.path())
        };
        let mut opened = dependency_file::read(&self.dependency_file())?;
        opened.retain(|spellings| spellings.iter().all(|file| is_foreign(file)));

        let mut search = LibrarySearch::new(root, invocation, platform);
        for file in self.named_files().filter(|file| is_foreign(file)) {
            search.add_file(file)?;
        }
        let mut paths = search.resolve(&opened)?;
        paths.extend(invocation.paths.iter().cloned());
        Ok(paths)
    }

    /// The files that arguments name. The dependency file omits some, such as plugins.
    fn named_files(&self) -> impl Iterator<Item = &Path> {
        let linker_args = &self.invocation.linker_args;
        let written = OUTPUT_FLAGS.iter();
        let written = Vec::from_iter(written.flat_map(|flag| values(linker_args, flag)));
        let args = self.invocation.driver_args.iter().chain(linker_args);
        let files = args.flat_map(|arg| files_in(arg, self.root));
        files
            .filter(move |file| !written.contains(file))
            .map(from_bytes)
    }

    fn dependency_file(&self) -> PathBuf {
        let own = || self.scratch.path().join("link.d");
        self.users_file.clone().unwrap_or_else(own)
    }
}
