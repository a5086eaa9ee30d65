//! gcc's specs files and clang's configuration files, which add options that nobody typed.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::search;
use gpumake_engine::sys::paths;

/// How a driver reports reading each kind of file, with the constructs by which such a file depends
/// on a variable or on a file that the driver does not report.
const KINDS: [(&str, &[&str]); 2] = [
    ("Reading specs from ", &["%:getenv", "%:if-exists"]),
    ("Configuration file: ", &["@", "--config"]),
];

/// The files that a driver in `directory` reports in its `answer` to `-v` or `-###`, as it spells
/// them. It fails if their contents alone do not decide what they add.
pub fn reported(answer: &[u8], directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for (label, constructs) in KINDS {
        let lines = answer.split(|byte| *byte == b'\n');
        for file in lines.filter_map(|line| line.strip_prefix(label.as_bytes())) {
            let file = paths::from_bytes(file).to_owned();
            let text = fs_err::read(directory.join(&file))?;
            if let Some(found) = constructs.iter().find(|part| search::contains(&text, part)) {
                return Err(io::Error::other(format!(
                    "{} uses `{found}`",
                    file.display()
                )));
            }
            files.push(file);
        }
    }
    Ok(files)
}

/// The names of the optional specs files that gcc says it has not found among its library folders.
/// conda's gcc has one.
pub fn missing(answer: &[u8]) -> impl Iterator<Item = &Path> {
    let lines = answer.split(|byte| *byte == b'\n');
    (lines.filter_map(|line| line.strip_prefix(b"could not find specs file ")))
        .map(paths::from_bytes)
}
