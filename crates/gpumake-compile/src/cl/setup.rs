//! Finds where `cl` and `clang-cl` look for headers, and which files do their work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gpumake_engine::{Cache, Command, Job, Observer};

use super::arguments::Arguments;
use crate::clang::cc1::Cc1;
use crate::clang::dry_run::DryRun;
use crate::headers::Installation;
use crate::pass_through::{Reason, Stop};
use crate::stages;

/// The variables with folders that `cl` searches.
const FOLDER_VARIABLES: [&str; 2] = ["INCLUDE", "EXTERNAL_INCLUDE"];

/// The front ends and the back end, which `cl.exe` loads by name.
const PASSES: [&str; 3] = ["c1.dll", "c1xx.dll", "c2.dll"];

/// Visual Studio's languages. `cl.exe` has its messages in a folder for each that is installed.
const LANGUAGES: [u16; 14] = [
    1028, 1029, 1031, 1033, 1036, 1040, 1041, 1042, 1045, 1046, 1049, 1055, 2052, 3082,
];

/// Microsoft's compiler as `calls` run it. Its search path is all in their arguments and variables.
pub(crate) fn microsoft_installation<'a>(
    cache: &Cache,
    compiler: &Command,
    calls: impl IntoIterator<Item = &'a Arguments>,
) -> Result<Installation, Stop> {
    let (mut given, mut variables) = (Vec::new(), Vec::from(FOLDER_VARIABLES));
    for arguments in calls {
        given.extend(arguments.folders.iter().map(String::as_str));
        variables.extend(arguments.folder_variables.iter().map(String::as_str));
    }
    let mut lists = Vec::from_iter(given.iter().copied().map(String::from));
    for name in variables {
        let value = compiler.variable(name).unwrap_or_default().into_string();
        lists.push(value.map_err(|_| Reason::NotText.of(name))?);
    }
    // An option's value may be one folder or several, and a variable may hold quotes and padding.
    let parts = lists.iter().flat_map(|list| list.split(';'));
    let parts = parts.map(|part| part.trim().trim_matches('"'));
    let folders = parts.chain(given).filter(|folder| !folder.is_empty());
    let folders = BTreeSet::from_iter(folders.map(|folder| compiler.directory.join(folder)));

    let mut observer = Observer::start(cache);
    observer.ran(compiler);
    let home = compiler.program.with_file_name("");
    let messages = LANGUAGES.map(|language| format!("{language}/clui.dll"));
    for name in PASSES
        .into_iter()
        .chain(messages.iter().map(String::as_str))
    {
        if observer.probe(&home, Path::new(name)) {
            observer.read(&home.join(name));
        }
    }
    Installation::of_msvc(Vec::from_iter(folders), observer)
}

/// What clang-cl says that it would run. It finds Visual Studio and the SDK by itself, in variables,
/// the registry and the newest of several folders, so it is asked on every call.
pub(super) struct ClangPlan {
    /// All that it printed.
    pub(super) text: String,
    /// The front end's program and arguments.
    words: Vec<String>,
}

impl ClangPlan {
    pub(super) fn ask(job: &Job<'_>, clang: &Command, arguments: &Arguments) -> Result<Self, Stop> {
        let question = clang.without_args().arg("-###").args(&clang.args);
        let answer = job.execute(&stages::query(question))?;
        let text = String::from_utf8(answer.stderr).map_err(|_| Reason::NotText.of("the plan"))?;
        let commands = DryRun::read(&text)?.commands;
        if !answer.status.success() {
            return Err(Reason::Refused.of("its set-up"));
        }
        if let Some(line) = text.lines().find(|it| it.starts_with("Configuration file")) {
            return Err(Reason::SideFiles.of(line));
        }
        let Ok([words]) = <[_; 1]>::try_from(commands) else {
            return Err(Reason::UnknownPlan.of("clang-cl would not run one program"));
        };
        let plan = Self { text, words };
        if let Some(header) = plan.values("-include-pch").next() {
            return Err(Reason::PrecompiledHeader.of(header));
        }
        let output = plan.values("-o").last().map(PathBuf::from);
        let source = plan.words.last().map(Path::new);
        match output == Some(arguments.output()) && source == Some(arguments.source()) {
            true => Ok(plan),
            false => Err(Reason::UnknownPlan.of("clang-cl takes other files for its own")),
        }
    }

    pub(super) fn installation(
        &self,
        cache: &Cache,
        clang: &Command,
    ) -> Result<Installation, Stop> {
        let mut observer = Observer::start(cache);
        observer.ran(clang);
        let front_end = Command {
            program: clang.directory.join(&self.words[0]),
            ..clang.without_args().args(&self.words[1..])
        };
        observer.ran(&front_end.without_args());
        Installation::of_msvc(Cc1::read(&front_end).include_folders().collect(), observer)
    }

    fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        let pairs = self.words.windows(2);
        (pairs.filter(move |pair| pair[0] == option)).map(|pair| pair[1].as_str())
    }
}
