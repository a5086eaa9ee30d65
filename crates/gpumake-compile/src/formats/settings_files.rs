//! gcc's specs files and clang's configuration files, which add options that nobody typed.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::search;
use gpumake_engine::sys::paths;
use gpumake_toolchain::program;

/// The constructs by which a specs file depends on a variable, or on a file that gcc does not report.
const UNTRACKED_IN_SPECS: [&str; 2] = ["%:getenv", "%:if-exists"];

/// The same for a configuration file, which can also ask about this machine.
const UNTRACKED_IN_CONFIGURATION: [&str; 2] = ["--config", "=native"];

/// The files that a driver in `directory` reports in its `answer` to `-v` or `-###`, as it spells
/// them, and those that they include. It fails if their contents alone do not decide what they add.
pub fn reported(answer: &[u8], directory: &Path) -> io::Result<Vec<PathBuf>> {
    let after = |label: &'static str| {
        let lines = answer.split(|byte| *byte == b'\n');
        lines.filter_map(move |line| {
            Some(paths::from_bytes(line.strip_prefix(label.as_bytes())?).to_owned())
        })
    };
    let mut files = Vec::from_iter(after("Reading specs from "));
    for file in &files {
        read(file, directory, &UNTRACKED_IN_SPECS)?;
    }
    // clang has read them all, so none includes itself.
    let mut waiting = Vec::from_iter(after("Configuration file: "));
    while let Some(file) = waiting.pop() {
        if !files.contains(&file) {
            let text = read(&file, directory, &UNTRACKED_IN_CONFIGURATION)?;
            waiting.extend(included(&file, &text)?);
            files.push(file);
        }
    }
    Ok(files)
}

fn read(file: &Path, directory: &Path, untracked: &[&str]) -> io::Result<Vec<u8>> {
    let text = fs_err::read(directory.join(file))?;
    match untracked.iter().find(|part| search::contains(&text, part)) {
        Some(found) => Err(io::Error::other(format!(
            "{} uses `{found}`",
            file.display()
        ))),
        None => Ok(text),
    }
}

/// The arguments in clang's configuration files, among the `files` that it has [`reported`].
pub(crate) fn arguments(files: &[PathBuf], directory: &Path) -> io::Result<Vec<String>> {
    let mut all = Vec::new();
    for file in files {
        let words = words(file, &fs_err::read(directory.join(file))?)?;
        all.extend(
            words
                .iter()
                .map(|word| String::from_utf8_lossy(word).into_owned()),
        );
    }
    Ok(all)
}

fn words(file: &Path, text: &[u8]) -> io::Result<Vec<Vec<u8>>> {
    let lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    // Only a whole line is a comment. A shell would take any `#` for the start of one.
    let kept = Vec::from_iter(lines.filter(|line| !line.starts_with(b"#"))).join(&b'\n');
    shlex::bytes::split(&search::replace(&kept, "#", "\\#"))
        .ok_or_else(|| io::Error::other(format!("{} has an open quote", file.display())))
}

/// The files that a configuration file includes with `@`, as ROCm's do.
fn included(file: &Path, text: &[u8]) -> io::Result<Vec<PathBuf>> {
    let folder = file.parent().unwrap_or(file);
    let words = words(file, text)?;
    let names = words.iter().filter_map(|word| word.strip_prefix(b"@"));
    let names = names.map(|name| name.strip_prefix(b"<CFGDIR>/").unwrap_or(name));
    Ok(names
        .map(|name| folder.join(paths::from_bytes(name)))
        .collect())
}

/// The names of the optional specs files that gcc says it has not found among its library folders.
/// conda's gcc has one.
pub fn missing(answer: &[u8]) -> impl Iterator<Item = &Path> {
    let lines = answer.split(|byte| *byte == b'\n');
    (lines.filter_map(|line| line.strip_prefix(b"could not find specs file ")))
        .map(paths::from_bytes)
}

/// The folders in which `clang` looks for a configuration file unasked, and the names that it tries, given its
/// `answer` to `-v`.
pub fn defaults(answer: &str, clang: &Path) -> (Vec<PathBuf>, Vec<String>) {
    let values = |label| (answer.lines()).filter_map(move |line| Some(line.split_once(label)?.1));
    let real = clang.canonicalize().unwrap_or_default();
    let folders = values("InstalledDir: ").chain(values("configuration file directory: "));
    let folders = folders
        .map(Path::new)
        .chain(real.parent())
        .map(Path::to_owned);
    let triple = values("Target: ").next().unwrap_or_default();
    let drivers = ["clang", "clang++", program::name(clang)];
    let stems =
        (drivers.iter()).flat_map(|driver| [format!("{triple}-{driver}"), (*driver).to_owned()]);
    let names = stems.chain([triple.to_owned()]).map(|stem| stem + ".cfg");
    (folders.collect(), names.collect())
}
