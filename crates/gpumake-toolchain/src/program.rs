//! Finds compilers by name, and asks them about themselves once.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpumake_engine::{Config, Engine, Key, Reach, Stamp, search, trace};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{CompilerKind, Environment};

/// Programs that users put before a compiler's name in `CXX` or `CUDACXX`.
const LAUNCHERS: [&str; 5] = ["gpumake", "ccache", "sccache", "distcc", "icecc"];

/// Has a launcher print this name and do nothing else, which shows that a script leads to one.
pub const PROBE_VARIABLE: &str = "GPUMAKE_PROBE";

/// Every program of this name on `PATH`, or the one at this path, unless it leads to gpumake.
pub fn find_all(environment: &Environment, name: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_path = name.components().count() > 1;
    let search = if is_path {
        None
    } else {
        environment.get("PATH")
    };
    let found = which::which_in_all(name.to_owned(), search, PathBuf::from("."));
    (found.into_iter().flatten())
        .filter_map(|path| std::path::absolute(path).ok())
        .filter(move |path| !leads_to_gpumake(path) && (is_path || !is_link_to_ccache(path)))
}

/// Splits a variable such as `CXX="ccache g++ -m64"` into a program and its own arguments.
pub fn split_variable(value: &str) -> Option<(PathBuf, Vec<String>)> {
    let words = match shlex::split(value) {
        Some(words) if !Path::new(value).exists() => words,
        _ => vec![value.to_owned()],
    };
    let is_launcher = |word: &String| LAUNCHERS.contains(&file_name(Path::new(word)));
    let mut words = words.into_iter().skip_while(is_launcher);
    Some((words.next()?.into(), words.collect()))
}

/// The last part of a path, or nothing if that is not text.
pub fn file_name(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

/// Whether the program does its own work. If not it is a wrapper, which may run anything.
pub fn is_plain(engine: &Engine, program: &Path) -> bool {
    let family = CompilerKind::of(program);
    let question: &[&str] = match family {
        Some(CompilerKind::Cc) => &["-###", "-E", "-x", "c", "/dev/null"],
        _ => &["--version"],
    };
    let ask = || match trace::run_alone(program, &Vec::from_iter(question.iter().map(OsStr::new)))?
    {
        // A wrapper can fail before it has started the compiler. Of the other tools, some have no
        // `--version`.
        Some(status) if family.is_some() && !status.success() => {
            Err(io::Error::other(status.to_string()))
        }
        status => Ok(status.is_some()),
    };
    is_binary(program) && once(engine, Key::new("is plain"), program, ask).unwrap_or(false)
}

/// [`is_plain`], for a caller that has no engine.
pub fn is_known_plain(program: &Path) -> bool {
    own_engine().is_some_and(|engine| is_plain(&engine, program))
}

/// Whether the file is this program, or a link to another copy of it.
pub fn is_gpumake(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| {
        file_name(&real) == "gpumake" || std::env::current_exe().is_ok_and(|own| own == real)
    })
}

/// ccache's links run the first other compiler on `PATH`, which may be a link to gpumake.
pub fn is_link_to_ccache(path: &Path) -> bool {
    file_name(path) != "ccache"
        && (path.canonicalize()).is_ok_and(|real| file_name(&real) == "ccache")
}

fn leads_to_gpumake(path: &Path) -> bool {
    let ask = || {
        let mut question = Command::new(path);
        question.arg("--version").env(PROBE_VARIABLE, "1");
        let answer = question.stdin(Stdio::null()).output()?;
        Ok(search::contains(&answer.stdout, PROBE_VARIABLE))
    };
    let asks = |engine| {
        let key = Key::new("calls gpumake").variable("PATH", std::env::var_os("PATH"));
        once(&engine, key, path, ask).unwrap_or(false)
    };
    is_gpumake(path) || (!is_binary(path) && own_engine().is_some_and(asks))
}

fn is_binary(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic == object::elf::ELFMAG
}

/// Runs a program that must succeed, and gives all that it prints, in English.
pub fn ask(program: &Path, args: &[&str]) -> io::Result<String> {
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

/// [`ask`], but a plain program runs only once, since its answer depends on its own file alone.
pub fn ask_once(program: &Path, args: &[&str]) -> io::Result<String> {
    match own_engine().filter(|engine| is_plain(engine, program)) {
        Some(engine) => once(&engine, Key::new("answer").arguments(args), program, || {
            ask(program, args)
        }),
        None => ask(program, args),
    }
}

/// The answer to `question` that is stored for this very file, or else the one that `ask` gives.
fn once<T: Serialize + DeserializeOwned>(
    engine: &Engine,
    question: Key,
    program: &Path,
    ask: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    if engine.config().disabled {
        return ask();
    }
    let stamp = format!("{:?}", Stamp::at(program)?);
    let key = question.setting("program", program).setting("stamp", stamp);
    if let Some(answer) = engine.cache().get(&key, Reach::Local) {
        return Ok(answer);
    }
    let answer = ask()?;
    engine.cache().set(&key, &answer);
    Ok(answer)
}

fn own_engine() -> Option<Engine> {
    Config::from_env().ok().map(Engine::new)
}
