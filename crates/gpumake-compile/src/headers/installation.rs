//! Asks gcc or clang where it looks for headers, and which programs do its work.

use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths;
use gpumake_engine::{
    Cache, Command, Digest, Hasher, Job, Key, Observations, Observer, Reach, State, search,
};
use gpumake_toolchain::Dialect;
use serde::{Deserialize, Serialize};

use crate::formats::{response_file, settings_files, stored_paths};
use crate::pass_through::{Reason, Stop};
use crate::{identity, locate, scratch, stages};

/// The newest gcc whose arrival clang is expected to notice.
const LAST_GCC: u32 = 30;

/// What a driver takes from a folder of `-B` or `COMPILER_PATH`, before its own.
const REPLACEABLE: [&str; 5] = ["cc1", "cc1plus", "as", "specs", "include"];

/// The plugin of Fedora's and RHEL's package builds, which only notes the options in the object.
const ANNOBIN: &str = "-fplugin=annobin";

/// Parts of the triples for which clang takes Microsoft's headers.
const MSVC_TARGETS: [&str; 3] = ["-windows-msvc", "-pc-windows", "-win32"];

/// The flags of a call that decide its search path, target and programs.
pub(crate) struct SetupFlags {
    /// Enough to compile an empty file.
    pub(crate) flags: Vec<String>,
    /// The folders of `-B`.
    pub(crate) tool_folders: Vec<PathBuf>,
}

impl SetupFlags {
    /// The folders in which `command` looks for its tools before any others, by absolute path.
    pub(crate) fn folders_of_tools(&self, command: &Command) -> Vec<PathBuf> {
        let variable = command.variable("COMPILER_PATH");
        let folders = variable.iter().flat_map(std::env::split_paths);
        let folders = folders.chain(self.tool_folders.iter().cloned());
        folders
            .map(|folder| command.directory.join(folder))
            .collect()
    }

    /// Whether the answer depends on this machine: on its processor, or on the Visual Studio and the
    /// SDK that clang finds.
    pub(crate) fn is_probed(&self) -> bool {
        let asks = |flag: &String| {
            (flag.starts_with("-m") && flag.contains("=native"))
                || (!flag.starts_with("-I") && MSVC_TARGETS.iter().any(|it| flag.contains(it)))
        };
        cfg!(windows) || self.flags.iter().any(asks)
    }
}

/// A host compiler, as some flags set it up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Installation {
    pub(crate) dialect: Dialect,
    /// Where it looks for headers, or would if the folder existed.
    #[serde(with = "stored_paths")]
    pub(crate) include_folders: Vec<PathBuf>,
    #[serde(with = "stored_paths")]
    pub(crate) library_folders: Vec<PathBuf>,
    /// The processor's features, as the driver hands them to the compiler proper.
    pub(crate) processor: Vec<String>,
    /// The options that its programs get, among them any from a settings file.
    pub(crate) inner_options: Vec<String>,
    /// The arguments that its settings files may have added: for clang all that they hold, and for gcc
    /// those of its programs that were not typed.
    pub(crate) added: Vec<String>,
    /// The options with which its compiler proper imitates Microsoft's.
    imitates_msvc: Vec<String>,
    /// The programs that its driver runs.
    #[serde(with = "stored_paths")]
    tools: Vec<PathBuf>,
    /// Its programs, their libraries and its settings files, and those that it would take if they existed.
    pub(crate) observations: Observations,
}

impl Installation {
    /// The installation that `command` uses.
    pub(crate) fn of(job: &Job<'_>, command: &Command, setup: &SetupFlags) -> Result<Self, Stop> {
        let cache = job.engine().cache();
        let key = identity::host_facts(Key::new("installation"), &command.program, command, cache)
            .arguments(&setup.flags);
        let current = |mut known: Self| known.observations.renew(cache).map(|_| known);
        if !setup.is_probed()
            && let Some(known) = cache.find(&key, Reach::Local, current)
        {
            return Ok(known);
        }

        let mut observer = Observer::start(cache);
        let scratch = scratch::for_command(command)?;
        let question = command
            .without_args()
            .args(&setup.flags)
            .args(["-v", "-c", paths::NULL_DEVICE, "-o"])
            .arg(scratch.path().join("empty.o"))
            .with_variable("LC_ALL", "C");
        let question = response_file::shorten(question, &scratch.path().join("arguments"))?;
        let mut answer = job.execute(&stages::query(question))?;
        answer.stderr = search::replace(&answer.stderr, "\r\n", "\n");
        let text = String::from_utf8_lossy(&answer.stderr);
        if !answer.status.success() || !text.contains("End of search list.") {
            return Err(Reason::Refused.of(text
                .lines()
                .find(|it| it.contains("error: "))
                .unwrap_or("its set-up")));
        }
        let mut installation = Self::read(cache, &answer.stderr, command, &mut observer);
        (installation.tools.iter()).try_for_each(|tool| locate::check_tool(job.engine(), tool))?;
        let settings = settings_files::reported(&answer.stderr, &command.directory);
        let settings = settings.map_err(|why| Reason::SideFiles.of(why))?;
        (settings.iter()).for_each(|file| observer.read(&command.directory.join(file)));
        let untyped = (installation.inner_options.iter())
            .filter(|it| !setup.flags.contains(it) && *it != ANNOBIN);
        installation.added = match installation.dialect {
            Dialect::Clang => settings_files::arguments(&settings, &command.directory)?,
            _ => untyped.filter(|_| !settings.is_empty()).cloned().collect(),
        };
        for name in settings_files::missing(&answer.stderr) {
            for folder in specs_folders(job, command, setup)? {
                let path = command.directory.join(folder).join(name);
                observer.probe(Path::new("/"), path.strip_prefix("/").unwrap_or(&path));
            }
        }
        observe_replacements(&mut observer, command, setup);
        if installation.dialect == Dialect::Clang {
            observe_missing_settings(&mut observer, command, &text);
        }
        installation.observations = observer.finish().map_err(|why| Reason::SideFiles.of(why))?;
        cache.set(&key, &installation);
        Ok(installation)
    }

    /// That of `cl` or `clang-cl`, whose programs `observer` has noted.
    pub(crate) fn of_msvc(
        include_folders: Vec<PathBuf>,
        observer: Observer<'_>,
    ) -> Result<Self, Stop> {
        Ok(Self {
            include_folders,
            observations: observer.finish().map_err(|why| Reason::SideFiles.of(why))?,
            ..Self::empty(Dialect::Msvc)
        })
    }

    fn empty(dialect: Dialect) -> Self {
        Self {
            dialect,
            include_folders: Vec::new(),
            library_folders: Vec::new(),
            processor: Vec::new(),
            inner_options: Vec::new(),
            added: Vec::new(),
            imitates_msvc: Vec::new(),
            tools: Vec::new(),
            observations: Observations::default(),
        }
    }

    /// Adds what no file shows, for a set-up that [is probed](SetupFlags::is_probed).
    pub(crate) fn facts(&self, key: Key) -> Key {
        let key = key.setting("processor", self.processor.join(" "));
        let folders = self
            .include_folders
            .iter()
            .filter(|_| self.searches_as_msvc());
        let key = folders.fold(key, |key, folder| key.setting("include folder", folder));
        key.arguments(&self.imitates_msvc)
    }

    /// Whether a header may be found beside any open file, or under a name that is spelled for Windows.
    pub(crate) fn searches_as_msvc(&self) -> bool {
        cfg!(windows) || self.dialect == Dialect::Msvc || !self.imitates_msvc.is_empty()
    }

    /// A hash of its programs, their libraries, its settings and its processor, wherever they are.
    pub(crate) fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        for seen in self.observations.iter() {
            if let State::Read(digest, _) = seen.state {
                hasher.add(digest.as_bytes());
            }
        }
        (self.processor.iter().chain(&self.imitates_msvc)).for_each(|it| hasher.add(it));
        hasher.finish()
    }

    /// Whether both have the same programs, search path and processor.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.observations.files().eq(other.observations.files())
            && (&self.include_folders, &self.processor)
                == (&other.include_folders, &other.processor)
    }

    fn read(cache: &Cache, text: &[u8], command: &Command, observer: &mut Observer<'_>) -> Self {
        let mut found = Self::empty(match search::contains(text, "clang version") {
            true => Dialect::Clang,
            false => Dialect::Gcc,
        });
        let absolute = |path: &[u8]| command.directory.join(paths::from_bytes(path));
        observer.ran(command);
        let mut in_list = false;
        for line in text.split(|byte| *byte == b'\n') {
            let after = |start: &str| line.strip_prefix(start.as_bytes());
            let ignored = after("ignoring nonexistent directory \"")
                .or(after("ignoring duplicate directory \""));
            if line.ends_with(b"search starts here:") || line == b"End of search list." {
                in_list = line.starts_with(b"#");
            } else if let Some(folder) = ignored.and_then(|rest| rest.strip_suffix(b"\"")) {
                found.include_folders.push(absolute(folder));
            } else if let Some(folders) = after("LIBRARY_PATH=") {
                let folders = std::env::split_paths(paths::from_bytes(folders));
                (found.library_folders).extend(folders.map(|it| command.directory.join(it)));
            } else if let Some(gcc) = after("Selected GCC installation: ") {
                let versions = absolute(gcc).with_file_name("");
                for version in 1..=LAST_GCC {
                    observer.probe(
                        &versions,
                        &Path::new(&version.to_string()).join("crtbegin.o"),
                    );
                }
            } else if in_list {
                found.include_folders.extend(after(" ").map(absolute));
            } else if let Some(words) = after(" ").and_then(shlex::bytes::split)
                && let Some(name) = words.first()
                && let Some(program) = locate::locate(cache, command, paths::from_bytes(name))
            {
                found.note_program(program, &words, command, observer);
            }
        }
        found
    }

    /// Notes a program that the driver ran, and its command line.
    fn note_program(
        &mut self,
        program: PathBuf,
        words: &[Vec<u8>],
        command: &Command,
        observer: &mut Observer<'_>,
    ) {
        let words = Vec::from_iter(
            words
                .iter()
                .map(|word| String::from_utf8_lossy(word).into_owned()),
        );
        observer.ran(&Command {
            program: program.clone(),
            ..command.without_args()
        });
        if let Some(folder) = program.parent() {
            // gcc takes these from beside its compiler proper, before any others.
            for name in ["specs", "as"] {
                observer.probe(folder, Path::new(name));
            }
        }
        let plugins = words.iter().find_map(|it| it.strip_prefix("-iplugindir="));
        if let Some(folder) = plugins.filter(|_| words.iter().any(|it| it == ANNOBIN)) {
            observer.read(&Path::new(folder).join("annobin.so"));
        }
        self.tools.push(program);
        let options = words.iter().filter(|it| it.starts_with('-'));
        self.inner_options.extend(options.cloned());
        let imitations = words
            .iter()
            .filter(|it| it.starts_with("-fms-compatibility"));
        self.imitates_msvc.extend(imitations.cloned());
        let describes = |pair: &&[String]| {
            pair[1].starts_with("-m") || pair[0] == "--param" || pair[0].starts_with("-target-")
        };
        (self.processor).extend(
            words
                .windows(2)
                .filter(describes)
                .map(|pair| pair[1].clone()),
        );
    }
}

/// Notes where clang would find a configuration file, given its answer to `-v`.
fn observe_missing_settings(observer: &mut Observer<'_>, command: &Command, answer: &str) {
    let (folders, names) = settings_files::defaults(answer, &command.program);
    observer.search(
        &Vec::from_iter(folders.iter().map(PathBuf::as_path)),
        &Vec::from_iter(names.iter().map(Path::new)),
    );
}

/// Where gcc looks for specs files, whether or not the folders exist.
fn specs_folders(
    job: &Job<'_>,
    command: &Command,
    setup: &SetupFlags,
) -> Result<Vec<PathBuf>, Stop> {
    let question = (command.without_args().args(&setup.flags))
        .arg("-print-search-dirs")
        .with_variable("LC_ALL", "C");
    let answer = job.execute(&stages::query(question))?.stdout;
    let mut lines = answer.split(|byte| *byte == b'\n');
    let list = lines.find_map(|line| line.strip_prefix(b"libraries: ="));
    let list = list.ok_or_else(|| Reason::SideFiles.of("gcc does not list its folders"))?;
    Ok(std::env::split_paths(paths::from_bytes(list)).collect())
}

/// Notes where a part of the compiler could appear, which its answer does not say.
fn observe_replacements(observer: &mut Observer<'_>, command: &Command, setup: &SetupFlags) {
    for folder in setup.folders_of_tools(command) {
        for name in REPLACEABLE {
            observer.probe(&folder, Path::new(name));
        }
    }
}
