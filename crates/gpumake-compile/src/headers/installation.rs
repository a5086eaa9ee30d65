//! Asks gcc or clang where it looks for headers, and which programs do its work.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpumake_engine::{Cache, Command, Job, Key, Observations, Observer, Reach, search};
use gpumake_toolchain::Environment;
use serde::{Deserialize, Serialize};

use crate::cc::Arguments;
use crate::{Reason, Stop, identity, response_file, scratch, settings_files, stages, stored_paths};

/// The newest gcc whose arrival clang is expected to notice.
const LAST_GCC: u32 = 30;

/// What a driver takes from a folder of `-B` or `COMPILER_PATH`, before its own.
const REPLACEABLE: [&str; 5] = ["cc1", "cc1plus", "as", "specs", "include"];

/// Starts of the options with which a settings file has the compiler proper load a plugin.
const PLUGINS: [&str; 3] = ["-fplugin", "-fpass-plugin", "-load"];

/// A host compiler, as some flags set it up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Installation {
    pub(crate) is_clang: bool,
    /// Where it looks for headers, or would if the folder existed.
    #[serde(with = "stored_paths")]
    pub(crate) include_folders: Vec<PathBuf>,
    #[serde(with = "stored_paths")]
    pub(crate) library_folders: Vec<PathBuf>,
    /// The processor's features, as the driver hands them to the compiler proper.
    pub(crate) processor: Vec<String>,
    /// The programs that its driver runs.
    #[serde(with = "stored_paths")]
    tools: Vec<PathBuf>,
    /// Its programs, their libraries and its settings files, and those that it would take if they existed.
    pub(crate) observations: Observations,
}

impl Installation {
    /// The installation that `command`, whose arguments are `arguments`, uses.
    pub(crate) fn of(
        job: &Job<'_>,
        command: &Command,
        arguments: &Arguments,
    ) -> Result<Self, Stop> {
        let cache = job.engine().cache();
        let flags = arguments.setup_flags();
        let key = identity::host_facts(Key::new("installation"), &command.program, command, cache)
            .arguments(&flags);
        let current = |mut known: Self| known.observations.renew(cache).map(|_| known);
        if !arguments.is_native()
            && let Some(known) = cache.find(&key, Reach::Local, current)
        {
            return Ok(known);
        }

        let mut observer = Observer::start(cache);
        let scratch = scratch(command)?;
        let question = command
            .without_args()
            .args(flags)
            .args(["-v", "-c", "/dev/null", "-o"])
            .arg(scratch.path().join("empty.o"))
            .with_variable("LC_ALL", "C");
        let question = response_file::shorten(question, &scratch.path().join("arguments"))?;
        let answer = job.execute(&stages::query(question))?;
        let text = String::from_utf8_lossy(&answer.stderr);
        if !answer.status.success() || !text.contains("End of search list.") {
            return Err(Reason::Refused.of(text.lines().next_back().unwrap_or_default()));
        }
        let mut installation = Self::read(cache, &answer.stderr, command, &mut observer);
        (installation.tools.iter())
            .try_for_each(|tool| identity::check_tool(job.engine(), tool))?;
        let settings = settings_files::reported(&answer.stderr, &command.directory);
        for file in settings.map_err(|why| Reason::SideFiles.of(why))? {
            observer.read(&command.directory.join(file));
        }
        observe_replacements(&mut observer, command, arguments);
        if installation.is_clang {
            observe_missing_settings(&mut observer, command, &text);
        }
        installation.observations = observer.finish().map_err(|why| Reason::SideFiles.of(why))?;
        cache.set(&key, &installation);
        Ok(installation)
    }

    /// Whether both have the same programs, search path and processor.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.observations.files().eq(other.observations.files())
            && (&self.include_folders, &self.processor)
                == (&other.include_folders, &other.processor)
    }

    fn read(cache: &Cache, text: &[u8], command: &Command, observer: &mut Observer<'_>) -> Self {
        let mut found = Self::default();
        let absolute = |path: &[u8]| command.directory.join(OsStr::from_bytes(path));
        observer.ran(command);
        let mut in_list = false;
        for line in text.split(|byte| *byte == b'\n') {
            let after = |start: &str| line.strip_prefix(start.as_bytes());
            let ignored = after("ignoring nonexistent directory \"")
                .or(after("ignoring duplicate directory \""));
            found.is_clang |= search::contains(line, "clang version");
            if line.ends_with(b"search starts here:") || line == b"End of search list." {
                in_list = line.starts_with(b"#");
            } else if let Some(folder) = ignored.and_then(|rest| rest.strip_suffix(b"\"")) {
                found.include_folders.push(absolute(folder));
            } else if let Some(folders) = after("LIBRARY_PATH=") {
                (found.library_folders).extend(folders.split(|byte| *byte == b':').map(absolute));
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
            } else if let Some(words) = after(" ").and_then(shlex::bytes::split) {
                found.note_program(cache, &words, command, observer);
            }
        }
        found
    }

    /// Notes a line that may be a program which the driver ran.
    fn note_program(
        &mut self,
        cache: &Cache,
        words: &[Vec<u8>],
        command: &Command,
        observer: &mut Observer<'_>,
    ) {
        let Some(program) = words.first().and_then(|name| {
            identity::locate(
                Environment::with_cache(cache),
                command,
                Path::new(OsStr::from_bytes(name)),
            )
        }) else {
            return;
        };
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
        if let Some(plugin) = words
            .iter()
            .find(|word| PLUGINS.iter().any(|start| word.starts_with(start)))
        {
            observer.mark_uncacheable(format!("the compiler's settings add {plugin}"));
        }
        self.tools.push(program);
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
    let values = |label| (answer.lines()).filter_map(move |line| Some(line.split_once(label)?.1));
    let real = command.program.canonicalize().unwrap_or_default();
    let folders = values("InstalledDir: ").chain(values("configuration file directory: "));
    let folders = Vec::from_iter(folders.map(Path::new).chain(real.parent()));
    let triple = values("Target: ").next().unwrap_or_default();
    let drivers = [
        "clang",
        "clang++",
        gpumake_toolchain::program::file_name(&command.program),
    ];
    let stems = drivers
        .iter()
        .flat_map(|driver| [format!("{triple}-{driver}"), (*driver).to_owned()]);
    let names = Vec::from_iter(stems.chain([triple.to_owned()]).map(|stem| stem + ".cfg"));
    observer.search(&folders, &Vec::from_iter(names.iter().map(Path::new)));
}

/// Notes where a part of the compiler could appear, which its answer does not say.
fn observe_replacements(observer: &mut Observer<'_>, command: &Command, arguments: &Arguments) {
    let variable = command.variable("COMPILER_PATH");
    let folders = variable.iter().flat_map(std::env::split_paths);
    for folder in folders.chain(arguments.tool_folders.iter().cloned()) {
        for name in REPLACEABLE {
            observer.probe(&command.directory.join(&folder), Path::new(name));
        }
    }
}
