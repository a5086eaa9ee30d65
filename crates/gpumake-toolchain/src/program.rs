//! Finds compilers by name, and asks them about themselves once.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpumake_engine::{Config, Engine, Key, Reach, Stamp};

use crate::Environment;

/// The kind and version of a kept answer.
const ANSWER: &str = "a program's answer 1";

/// Programs that users put before a compiler's name in `CXX` or `CUDACXX`.
const LAUNCHERS: [&str; 5] = ["gpumake", "ccache", "sccache", "distcc", "icecc"];

/// How much of a script is searched for a call of gpumake.
const SCRIPT_LIMIT: usize = 4096;

/// Every program of this name on `PATH`, or the one at this path, unless it leads to gpumake.
pub(crate) fn find_all(
    environment: &Environment,
    name: &Path,
) -> impl Iterator<Item = PathBuf> + use<> {
    let is_path = name.components().count() > 1;
    let search = if is_path {
        None
    } else {
        environment.get("PATH")
    };
    let found = which::which_in_all(name.to_owned(), search, PathBuf::from("."));
    (found.into_iter().flatten())
        .filter_map(|path| std::path::absolute(path).ok())
        .filter(|path| !leads_to_gpumake(path))
}

/// Splits a variable such as `CXX="ccache g++ -m64"` into a program and its own arguments.
pub(crate) fn split_variable(value: &str) -> Option<(PathBuf, Vec<String>)> {
    let words = match shlex::split(value) {
        Some(words) if !Path::new(value).exists() => words,
        _ => vec![value.to_owned()],
    };
    let is_launcher = |word: &String| LAUNCHERS.contains(&file_name(Path::new(word)));
    let mut words = words.into_iter().skip_while(is_launcher);
    Some((words.next()?.into(), words.collect()))
}

/// The last part of a path, or nothing if that is not text.
pub(crate) fn file_name(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

/// Whether the program is a script or a launcher, which may find the real compiler on `PATH`.
pub(crate) fn is_wrapper(path: &Path) -> bool {
    script_text(path).is_some()
        || path
            .canonicalize()
            .is_ok_and(|real| LAUNCHERS.contains(&file_name(&real)))
}

fn leads_to_gpumake(path: &Path) -> bool {
    let is_link = path.canonicalize().is_ok_and(|real| {
        file_name(&real) == "gpumake" || std::env::current_exe().is_ok_and(|own| own == real)
    });
    is_link
        || script_text(path).is_some_and(|text| {
            (text.lines().filter(|line| !line.starts_with('#')))
                .flat_map(|line| line.split([' ', '\t', '"', '\'']))
                .any(|word| file_name(Path::new(word)) == "gpumake")
        })
}

/// The start of the file, if it is a script.
pub(crate) fn script_text(path: &Path) -> Option<String> {
    let mut start = Vec::with_capacity(SCRIPT_LIMIT);
    let file = std::fs::File::open(path).ok()?;
    file.take(SCRIPT_LIMIT as u64)
        .read_to_end(&mut start)
        .ok()?;
    (start.starts_with(b"#!")).then(|| String::from_utf8_lossy(&start).into_owned())
}

/// Runs a program that must succeed, and gives all that it prints, in English.
pub(crate) fn ask(program: &Path, args: &[&str]) -> io::Result<String> {
    let output = Command::new(program)
        .args(args)
        .env("LC_ALL", "C")
        .env_remove("NVCC_PREPEND_FLAGS")
        .env_remove("NVCC_APPEND_FLAGS")
        .stdin(Stdio::null())
        .output()?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        return Ok(text);
    }
    let last_line = text.lines().next_back().unwrap_or_default();
    Err(io::Error::other(format!("{}: {last_line}", output.status)))
}

/// [`ask`], for a program whose answer depends on its own file alone: it runs only once.
pub(crate) fn ask_once(program: &Path, args: &[&str]) -> io::Result<String> {
    let config = Config::from_env().ok();
    let Some(config) = config.filter(|config| !config.disabled) else {
        return ask(program, args);
    };
    let engine = Engine::new(config);
    let key = Key::new(ANSWER)
        .setting("program", program)
        .setting(
            "stamp",
            format!("{:?}", Stamp::of(&fs_err::metadata(program)?)),
        )
        .arguments(args);
    if let Some(answer) = engine.cache().get(&key, Reach::Local) {
        return Ok(answer);
    }
    let answer = ask(program, args)?;
    engine.cache().set(&key, &answer);
    Ok(answer)
}
