//! Finds compilers by name, and probes them: runs them to learn what they are.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpumake_engine::sys::files::PROGRAM_SIGNATURE;
use gpumake_engine::sys::paths;
use gpumake_engine::{Cache, Engine, Key, Reach, Stamp, trace};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::flags::nvcc_arguments;
use crate::{CompilerKind, Dialect, Environment, Platform, flags};

/// Programs that users put before a compiler's name in `CXX` or `CUDACXX`.
const LAUNCHERS: [&str; 5] = ["gpumake", "ccache", "sccache", "distcc", "icecc"];

/// With this variable set, gpumake as a launcher only prints its name. That shows whether a script
/// runs gpumake.
pub const PROBE_VARIABLE: &str = "GPUMAKE_PROBE";

/// Every program of this name on `PATH`, or the one at this path, unless it leads to gpumake.
pub fn find_all<'e>(
    environment: &Environment<'e>,
    name: &Path,
) -> impl Iterator<Item = PathBuf> + use<'e> {
    let (cache, is_path) = (environment.cache, name.components().count() > 1);
    let search = (!is_path).then(|| environment.get("PATH")).flatten();
    let found = which::which_in_all(name.to_owned(), search, PathBuf::from("."));
    (found.into_iter().flatten())
        .filter_map(|path| std::path::absolute(path).ok())
        .filter(move |path| !leads_to_gpumake(cache, path))
        .filter(move |path| is_path || !is_link_to_ccache(path))
}

/// The Python that `GPUMAKE_PYTHON` names, or else `python3`. The error is the name that was not
/// found.
pub fn python(environment: &Environment<'_>) -> Result<PathBuf, OsString> {
    let name = environment
        .get("GPUMAKE_PYTHON")
        .unwrap_or(Platform::NATIVE.python().into());
    let found = which::which_in(&name, environment.get("PATH"), ".").ok();
    found
        .and_then(|path| std::path::absolute(path).ok())
        .ok_or(name)
}

/// Splits a variable such as `CXX="ccache g++ -m64"` into a program and its own arguments.
pub fn split_variable(value: &str) -> Option<(PathBuf, Vec<String>)> {
    let words = match flags::split(value, Dialect::OF_SHELL) {
        Ok(words) if !Path::new(value).exists() => words,
        _ => vec![value.to_owned()],
    };
    let is_launcher = |word: &String| LAUNCHERS.contains(&name(Path::new(word)));
    let mut words = words.into_iter().skip_while(is_launcher);
    Some((words.next()?.into(), words.collect()))
}

/// The last part of a path, or nothing if that is not text.
pub fn file_name(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

/// A program's file name, without the `.exe` that it has on Windows.
pub fn name(program: &Path) -> &str {
    let name = file_name(program);
    match name.rsplit_once('.') {
        Some((stem, extension)) if extension.eq_ignore_ascii_case("exe") => stem,
        _ => name,
    }
}

/// Whether the program does its own work, without starting another. If not, it is a wrapper.
pub fn is_plain(engine: &Engine, program: &Path) -> bool {
    runs_alone(Environment::new(engine).cache, program)
}

pub(crate) fn runs_alone(cache: Option<&Cache>, program: &Path) -> bool {
    let kind = CompilerKind::of(program);
    let args: &[&str] = match kind {
        Some(CompilerKind::Cc) => &["-###", "-E", "-x", "c", paths::NULL_DEVICE],
        // It has no `--version`, and may start a program for its telemetry.
        _ if CompilerKind::is_microsofts(program) => return is_binary(program),
        _ => &["--version"],
    };
    let args = Vec::from_iter(args.iter().map(OsStr::new));
    let probe = || match trace::status_unless_wrapper(program, &args)? {
        // A wrapper can fail before it has started the compiler, so a compiler's failure proves
        // nothing. Other tools may fail only because they have no `--version`.
        Some(status) if kind.is_some() && !status.success() => {
            Err(io::Error::other(status.to_string()))
        }
        status => Ok(status.is_some()),
    };
    let key = Key::new("is plain");
    is_binary(program) && cached(cache, key, program, probe).unwrap_or(false)
}

/// Whether the file is this program, or a link to another copy of it.
pub fn is_gpumake(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| {
        name(&real) == "gpumake" || std::env::current_exe().is_ok_and(|own| own == real)
    })
}

/// ccache's links run the first other compiler on `PATH`, which may be a link to gpumake.
pub fn is_link_to_ccache(path: &Path) -> bool {
    file_name(path) != "ccache"
        && (path.canonicalize()).is_ok_and(|real| file_name(&real) == "ccache")
}

/// Whether the file is gpumake, or a script that runs gpumake as a launcher.
fn leads_to_gpumake(cache: Option<&Cache>, path: &Path) -> bool {
    let probe = || {
        let mut script = Command::new(path);
        script.arg("--version").env(PROBE_VARIABLE, "1");
        let output = script.stdin(Stdio::null()).output()?;
        Ok(String::from_utf8_lossy(&output.stdout).contains(PROBE_VARIABLE))
    };
    let key = || Key::new("calls gpumake").variable("PATH", std::env::var_os("PATH"));
    is_gpumake(path) || (!is_binary(path) && cached(cache, key(), path, probe).unwrap_or(false))
}

fn is_binary(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic.starts_with(PROGRAM_SIGNATURE)
}

/// Runs a program that must succeed, and returns all that it prints, in English.
pub(crate) fn probe(program: &Path, args: &[&str]) -> io::Result<String> {
    let output = Command::new(program)
        .args(args)
        .env("LC_ALL", "C")
        .env_remove(nvcc_arguments::PREPENDED)
        .env_remove(nvcc_arguments::APPENDED)
        .stdin(Stdio::null())
        .output()?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        return Ok(text);
    }
    let last_line = text.lines().next_back().unwrap_or_default();
    Err(io::Error::other(format!("{}: {last_line}", output.status)))
}

/// [`probe`], cached for a program that is no wrapper, since its own file decides what it prints.
pub(crate) fn probe_once(
    environment: &Environment,
    program: &Path,
    args: &[&str],
) -> io::Result<String> {
    let cache = environment
        .cache
        .filter(|&cache| runs_alone(Some(cache), program));
    let key = Key::new("answer").arguments(args);
    cached(cache, key, program, || probe(program, args))
}

/// [`probe`] of a wrapper whose own file and `variables` decide what it prints.
pub(crate) fn probe_wrapper(
    environment: &Environment,
    program: &Path,
    args: &[&str],
    variables: &[&str],
) -> io::Result<String> {
    let key = Key::new("answer of wrapper").arguments(args);
    let key = (variables.iter()).fold(key, |key, name| key.variable(name, environment.get(name)));
    cached(environment.cache, key, program, || probe(program, args))
}

/// [`probe_once`] of `cl` or `clang-cl`, on a C source with this `text`.
pub(crate) fn probe_with_source(
    environment: &Environment,
    program: &Path,
    args: &[&str],
    text: &str,
) -> io::Result<String> {
    let cache = (environment.cache).filter(|&cache| runs_alone(Some(cache), program));
    let key = Key::new("answer for source").arguments(args.iter().chain([&text]));
    cached(cache, key, program, || {
        let folder = tempfile::tempdir()?;
        let source = folder.path().join("probe.c");
        fs_err::write(&source, text)?;
        probe(
            program,
            &[args, &[&*format!("-Tc{}", source.display())]].concat(),
        )
    })
}

/// The result that is cached under `key` for this version of `program`, or else that of `probe`.
fn cached<T: Serialize + DeserializeOwned>(
    cache: Option<&Cache>,
    key: Key,
    program: &Path,
    probe: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    let Some(cache) = cache else {
        return probe();
    };
    let stamp = format!("{:?}", Stamp::at(program)?);
    let key = key.setting("program", program).setting("stamp", stamp);
    if let Some(result) = cache.get(&key, Reach::Local) {
        return Ok(result);
    }
    probe().inspect(|result| cache.set(&key, result))
}
