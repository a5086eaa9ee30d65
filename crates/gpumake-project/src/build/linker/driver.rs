//! Asks gcc or clang how it would link: with which linker, arguments and search paths.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use gpumake_compile::settings_files;
use gpumake_compile::wrapper::is_plain;
use gpumake_engine::search::{contains, find};
use gpumake_engine::sys::files::is_same_file;
use gpumake_engine::sys::paths::from_bytes;
use gpumake_engine::{Command, Engine, Observer};

use super::arguments::{expand, split};
use super::script::search_dirs;
use crate::argument_paths::values;
use crate::plan::ToolCall;

/// The linker's flag that has it list the files that it opens.
pub(super) const DEPENDENCY_FILE: &str = "--dependency-file";

/// What gcc's `collect2` prefers to any other linker.
const PREFERRED_LINKERS: [&str; 2] = ["real-ld", "collect-ld"];

/// What else a driver looks for among its programs: the tools of link-time optimisation.
const OTHER_LOOKUPS: [&str; 5] = ["collect2", "lto-wrapper", "lto1", "liblto_plugin.so", "as"];

/// One link as the driver would run it.
pub(super) struct Invocation {
    /// With response files expanded, and without most of the project's own inputs.
    pub(super) driver_args: Vec<Vec<u8>>,
    /// The linker's own arguments, in the same form.
    pub(super) linker_args: Vec<Vec<u8>>,
    /// Where the driver looks for start files and specs, and the linker's built-in search path.
    pub(super) library_folders: Vec<PathBuf>,
    /// The specs and configuration files that the driver read, or would if they were there.
    pub(super) settings: Vec<PathBuf>,
    /// The response files, the programs, and the places where other programs could appear.
    pub(super) paths: Vec<PathBuf>,
}

impl Invocation {
    pub(super) fn ask(
        engine: &Engine,
        driver: &Command,
        call: &ToolCall,
        observer: &mut Observer<'_>,
    ) -> io::Result<Self> {
        let (root, mut paths) = (&*driver.directory, Vec::new());
        let driver_args = expand(with_one_input(driver, call), root, &mut paths)?;
        let query = driver
            .without_args()
            .args(driver_args.iter().map(|arg| from_bytes(arg)));

        let dry_run = Answer::to(query.clone().arg("-###"))?;
        let mut linker_args = expand(dry_run.only_command()?, root, &mut paths)?;
        let program = root.join(from_bytes(&linker_args.remove(0)));

        let help = Answer::to(query.clone().arg("-Wl,--help"))?;
        let linker = help
            .linker(driver)
            .filter(|_| contains(&help.0, DEPENDENCY_FILE));
        let linker = linker
            .ok_or_else(|| io::Error::other(format!("the linker lacks {DEPENDENCY_FILE}")))?;

        let folders = Answer::to(query.args(["-v", "-print-search-dirs"]))?;
        let programs = Programs {
            prefixes: folders.list("programs: =", root),
            target: from_bytes(dry_run.after("Target: ").next().unwrap_or_default()).as_os_str(),
            driver,
        };
        let linkers = programs.linkers(&program, &linker_args, &mut paths);
        let is_direct = linkers.iter().any(|found| is_same_file(found, &linker));
        if !is_direct || !linkers.iter().all(|found| is_plain(engine, found)) {
            return Err(io::Error::other("the linker is a wrapper"));
        }
        observer.ran(&Command {
            program: linker.clone(),
            ..driver.without_args()
        });
        programs.look_up_others(&mut paths);
        paths.push(program);
        if folders.after("InstalledDir: ").next().is_some() {
            let (places, names) =
                settings_files::defaults(&String::from_utf8_lossy(&folders.0), &driver.program);
            paths.extend(
                places
                    .iter()
                    .flat_map(|place| names.iter().map(move |name| root.join(place).join(name))),
            );
        }

        let mut library_folders = folders.list("libraries: =", root);
        for name in settings_files::missing(&dry_run.0) {
            paths.extend(library_folders.iter().map(|folder| folder.join(name)));
        }
        library_folders.extend(built_in_folders(&linker, &linker_args, root)?);
        Ok(Self {
            settings: settings_files::reported(&dry_run.0, root)?,
            driver_args,
            linker_args,
            library_folders,
            paths,
        })
    }
}

/// The driver's arguments with only the first of the project's inputs. One is enough to make it
/// link, and thousands would make it hide the linker's command in a response file.
fn with_one_input(driver: &Command, call: &ToolCall) -> Vec<Vec<u8>> {
    let others = call.inputs.iter().skip(1).map(|input| input.as_os_str());
    let others: HashSet<&OsStr> = others.collect();
    let args = (driver.args.iter()).filter(|arg| !others.contains(arg.as_os_str()));
    args.map(|arg| arg.as_encoded_bytes().to_vec()).collect()
}

/// GNU ld's default script extends the search path. Other linkers print no script.
fn built_in_folders(linker: &Path, args: &[Vec<u8>], root: &Path) -> io::Result<Vec<PathBuf>> {
    let emulation = args.windows(2).filter(|pair| pair[0] == b"-m").flatten();
    let query = Command::new(linker, root).args(emulation.map(|arg| from_bytes(arg)));
    Ok(search_dirs(&Answer::to(query.arg("--verbose"))?.0))
}

/// Everything that a program prints, in English. Its status is ignored, since a program that fails
/// prints nothing that the parsers here accept.
struct Answer(Vec<u8>);

impl Answer {
    fn to(query: Command) -> io::Result<Self> {
        let output = query.with_variable("LC_ALL", "C").to_process().output()?;
        Ok(Self([output.stdout, output.stderr].join(&b'\n')))
    }

    /// The rest of each line that starts with `label`.
    fn after(&self, label: &str) -> impl Iterator<Item = &[u8]> {
        let lines = self.0.split(|&byte| byte == b'\n');
        lines.filter_map(move |line| line.strip_prefix(label.as_bytes()))
    }

    fn list(&self, label: &str, root: &Path) -> Vec<PathBuf> {
        let lists = self.after(label);
        let entries = lists.flat_map(|list| std::env::split_paths(from_bytes(list)));
        entries.map(|entry| root.join(entry)).collect()
    }

    /// The one command that `-###` prints. A second one would compile a source in the link flags.
    fn only_command(&self) -> io::Result<Vec<Vec<u8>>> {
        match Vec::from_iter(self.after(" "))[..] {
            [line] if !line.trim_ascii().is_empty() => split(line),
            _ => Err(io::Error::other(
                "the driver does not run exactly one command",
            )),
        }
    }

    /// The program that a linker's help gives as its own name.
    fn linker(&self, driver: &Command) -> Option<PathBuf> {
        let mut usages = self.after("Usage: ").chain(self.after("USAGE: "));
        let name = usages.find_map(|usage| Some(&usage[..find(usage, " [options] file")?]))?;
        which::which_in(from_bytes(name), driver.variable("PATH"), &driver.directory).ok()
    }
}

/// Where a driver looks for programs. Its methods add each place that they look at to `paths`.
struct Programs<'a> {
    /// Those of `-B` come first.
    prefixes: Vec<PathBuf>,
    target: &'a OsStr,
    driver: &'a Command,
}

impl Programs<'_> {
    /// The linkers that may run. clang starts one as `program`; gcc leaves that to `collect2`.
    fn linkers(&self, program: &Path, args: &[Vec<u8>], paths: &mut Vec<PathBuf>) -> Vec<PathBuf> {
        let name = program.file_name().unwrap_or_default().as_encoded_bytes();
        if name != b"collect2" {
            let prefix = [self.target.as_encoded_bytes(), b"-"].concat();
            let name = name.strip_prefix(&*prefix).unwrap_or(name);
            self.find(from_bytes(name).as_os_str(), paths);
            return vec![program.to_owned()];
        }
        let mut name = OsString::from("ld");
        if let Some(kind) = values(args, "-fuse-ld").pop() {
            name.extend([".".as_ref(), from_bytes(kind).as_os_str()]);
        }
        let preferred = PREFERRED_LINKERS.map(|name| self.first_in_prefixes(name.as_ref(), paths));
        let usual = self.find(&name, paths);
        preferred.into_iter().flatten().chain(usual).collect()
    }

    fn look_up_others(&self, paths: &mut Vec<PathBuf>) {
        for name in OTHER_LOOKUPS {
            self.first_in_prefixes(name.as_ref(), paths);
        }
    }

    /// The first program called `name`, and the first called `TARGET-name`, as for cross compiling.
    fn find(&self, name: &OsStr, paths: &mut Vec<PathBuf>) -> Vec<PathBuf> {
        let search = self.driver.variable("PATH").unwrap_or_default();
        let names = [name.to_owned(), [self.target, name].join(OsStr::new("-"))];
        let first = |name: &OsString| {
            self.first_in_prefixes(name, paths).or_else(|| {
                let folders = std::env::split_paths(&search);
                first_program(
                    folders.map(|folder| self.driver.directory.join(folder).join(name)),
                    paths,
                )
            })
        };
        names.iter().filter_map(first).collect()
    }

    /// The first program called `name` under the driver's prefixes. As with `-B`, a prefix is a
    /// folder or the start of a file name.
    fn first_in_prefixes(&self, name: &OsStr, paths: &mut Vec<PathBuf>) -> Option<PathBuf> {
        let places = self.prefixes.iter().flat_map(|prefix| {
            let joined = [prefix.as_os_str(), name].join(OsStr::new(""));
            [prefix.join(name), joined.into()]
        });
        first_program(places, paths)
    }
}

fn first_program(
    mut places: impl Iterator<Item = PathBuf>,
    paths: &mut Vec<PathBuf>,
) -> Option<PathBuf> {
    places.find(|place| {
        paths.push(path_to_observe(place));
        which::which(place).is_ok()
    })
}

/// The path that shows whether a file is at `place`: its first missing folder, or else itself. One
/// missing folder covers many files, which keeps down the paths that each build checks.
pub(super) fn path_to_observe(place: &Path) -> PathBuf {
    let missing = place.ancestors().take_while(|path| !path.exists());
    missing.last().unwrap_or(place).to_owned()
}
