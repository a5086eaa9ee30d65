//! Reads the files that nvcc's `--options-file` names.

use std::path::{Path, PathBuf};

use gpumake_toolchain::flags::nvcc_arguments;

use crate::formats::options_file::{OptionsFiles, split_with};
use crate::pass_through::Stop;

/// `flags` with the words of each options file in place of its option, and the files. `None` if they name
/// no file, or one that cannot be read, which the compile reports.
pub fn inline_options_files(
    flags: &[String],
    directory: &Path,
) -> Option<(Vec<String>, Vec<PathBuf>)> {
    let (mut files, mut all) = (OptionsFiles::new(directory), Vec::new());
    inline(flags, &mut files, &mut all).ok()?;
    let paths = Vec::from_iter(files.paths().map(Path::to_owned));
    (!paths.is_empty()).then_some((all, paths))
}

fn inline(flags: &[String], files: &mut OptionsFiles, all: &mut Vec<String>) -> Result<(), Stop> {
    for argument in nvcc_arguments::read(flags) {
        match argument.value.filter(|_| argument.is("options-file")) {
            Some(names) => expand(names, files, |files, words| inline(&words, files, all))?,
            None => all.extend_from_slice(argument.typed),
        }
    }
    Ok(())
}

/// Hands the words of each file in the list `names` to `take`.
pub(super) fn expand(
    names: &str,
    files: &mut OptionsFiles,
    mut take: impl FnMut(&mut OptionsFiles, Vec<String>) -> Result<(), Stop>,
) -> Result<(), Stop> {
    names
        .split(',')
        .try_for_each(|name| files.expand_as(name, words, &mut take))
}

/// Only double quotes join words, and nvcc then drops each that has no backslash left before it.
fn words(bytes: Vec<u8>) -> Option<Vec<String>> {
    let words = split_with(&String::from_utf8(bytes).ok()?, b"\"");
    let unquoted = |word: &String| {
        Vec::from_iter(word.split("\\\"").map(|it| it.replace('"', ""))).join("\\\"")
    };
    Some(words.iter().map(unquoted).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_as_nvcc_finds_them() {
        let text = r#"-I"a b" -DS=\"x\" -DT=\\\"x\\\" -DC='c' it's c\ d"#;
        assert_eq!(
            words(text.into()).unwrap(),
            ["-Ia b", "-DS=x", r#"-DT=\"x\""#, "-DC='c'", "it's", "c d"]
        );
    }
}
