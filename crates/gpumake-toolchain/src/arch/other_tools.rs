//! The architecture variables of CMake, PyTorch and Rust's CUDA crates, each in that tool's syntax.

use super::entry::{Code, Entry, split, strip_ending};
use super::{Arch, ParseArchError, Suffix};
use crate::Environment;

struct Variable {
    name: &'static str,
    /// The characters that separate entries, besides white space.
    separators: &'static [char],
    /// Parses one entry, in lower case.
    parse: fn(&str) -> Option<Vec<Entry>>,
    forms: &'static str,
}

/// In the order of precedence.
const VARIABLES: [Variable; 3] = [
    Variable {
        name: "CUDAARCHS",
        separators: &[';'],
        parse: cmake,
        forms: "CMake reads a list such as \"80-real;90\", or all, all-major, native or OFF",
    },
    Variable {
        name: "TORCH_CUDA_ARCH_LIST",
        separators: &[';'],
        parse: torch,
        forms: "PyTorch reads a list such as \"8.0;8.6+PTX;9.0a\", names such as Hopper, or native",
    },
    Variable {
        name: "CUDA_COMPUTE_CAP",
        separators: &[],
        parse: compute_cap,
        forms: "write one value, such as 86 or 90a",
    },
];

/// What PyTorch means by each name. Unlike gpumake's families, these leave out embedded GPUs.
const TORCH_NAMES: [(&str, &str); 15] = [
    ("kepler", "3.5+ptx"),
    ("kepler+tesla", "3.7"),
    ("maxwell", "5.0 5.2+ptx"),
    ("maxwell+tegra", "5.3"),
    ("pascal", "6.0 6.1+ptx"),
    ("volta", "7.0+ptx"),
    ("volta+tegra", "7.2"),
    ("turing", "7.5+ptx"),
    ("ampere", "8.0 8.6+ptx"),
    ("ampere+tegra", "8.7"),
    ("ada", "8.9+ptx"),
    ("hopper", "9.0+ptx"),
    ("blackwell", "10.0 10.3 12.0 12.1+ptx"),
    ("blackwell+tegra", "11.0"),
    ("rubin", "10.7+ptx"),
];

/// CMake's false constants, besides any word that ends in `-NOTFOUND`.
const CMAKE_FALSE: [&str; 7] = ["0", "off", "no", "false", "n", "ignore", "notfound"];

/// The name and the entries of the first of the variables that is set.
pub(super) fn read(
    environment: &Environment,
) -> Result<Option<(&'static str, Vec<Entry>)>, ParseArchError> {
    let set = VARIABLES
        .iter()
        .find_map(|it| Some((it, environment.text(it.name)?)));
    let Some((variable, text)) = set else {
        return Ok(None);
    };
    let mut entries = Vec::new();
    for word in split(&text, variable.separators) {
        let error = || ParseArchError::new(word, Some(variable.name), variable.forms);
        entries.extend((variable.parse)(&word.to_ascii_lowercase()).ok_or_else(error)?);
    }
    Ok(Some((variable.name, entries)))
}

fn cmake(word: &str) -> Option<Vec<Entry>> {
    if CMAKE_FALSE.contains(&word) || word.ends_with("-notfound") {
        return Some(Vec::new());
    }
    let entry = match word {
        "all" => Entry::All,
        "all-major" => Entry::AllMajor,
        "native" => Entry::Detected(Suffix::None),
        _ => {
            let endings = [("-real", Code::Machine), ("-virtual", Code::Ptx)];
            let (digits, code) = strip_ending(word, &endings).unwrap_or((word, Code::Both));
            Entry::One(Arch::from_digits(digits)?, code)
        }
    };
    Some(vec![entry])
}

fn torch(word: &str) -> Option<Vec<Entry>> {
    let named = TORCH_NAMES.iter().find(|(name, _)| *name == word);
    let entry = |word| {
        // PyTorch's extension builder accepts `native`, and its CMake files accept `auto`.
        if matches!(word, "native" | "auto") {
            return Some(Entry::Detected(Suffix::None));
        }
        let (digits, code) =
            strip_ending(word, &[("+ptx", Code::Both)]).unwrap_or((word, Code::Machine));
        Some(Entry::One(Arch::from_digits(digits)?, code))
    };
    named
        .map_or(word, |(_, members)| members)
        .split(' ')
        .map(entry)
        .collect()
}

fn compute_cap(word: &str) -> Option<Vec<Entry>> {
    Some(vec![Entry::One(word.parse().ok()?, Code::Both)])
}
