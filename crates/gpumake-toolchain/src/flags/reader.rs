//! Groups a host compiler's arguments into flags, each with its value.

use super::FlagError;
use crate::Dialect;

/// One flag: an argument, and the next one if that is its value.
pub(super) struct Flag<'a> {
    pub(super) words: Vec<&'a str>,
    pub(super) meaning: Meaning<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning<'a> {
    /// nvcc's option, and a macro's name or definition.
    Macro(&'static str, &'a str),
    /// nvcc's option, and an include folder.
    Folder(&'static str, &'a str),
    /// A header that is read before the source.
    Header(&'a str),
    /// The name of a C++ standard.
    Standard(&'a str),
    Other,
}

/// Host options that nvcc has too: the name after the first dash or slash, and nvcc's option.
/// The value is joined to the name, or is the next argument.
const GNU_OPTIONS: [(&str, &str); 7] = [
    ("D", "-D"),
    ("U", "-U"),
    ("I", "-I"),
    ("isystem", "-isystem="),
    ("include", "-include="),
    ("std=", "-std="),
    ("-std=", "-std="),
];
const MSVC_OPTIONS: [(&str, &str); 7] = [
    ("D", "-D"),
    ("U", "-U"),
    ("I", "-I"),
    ("external:I", "-isystem="),
    ("FI", "-include="),
    ("std:", "-std="),
    ("std=", "-std="),
];

/// Flags that only start like one of the options above.
const LOOKALIKES: [&str; 8] = [
    "-include-pch",
    "-isystem-after",
    "-std=c1",
    "-std=c2",
    "-std=c9",
    "-std=gnu1",
    "-std=gnu2",
    "-std=gnu9",
];

/// Other flags of gcc and clang whose value is the next argument.
const TAKE_A_VALUE: [&str; 33] = [
    "--param",
    "--sysroot",
    "--system-header-prefix",
    "--target",
    "-B",
    "-L",
    "-MF",
    "-MJ",
    "-MQ",
    "-MT",
    "-T",
    "-Xassembler",
    "-Xclang",
    "-Xlinker",
    "-Xpreprocessor",
    "-gcc-toolchain",
    "-idirafter",
    "-imacros",
    "-imultilib",
    "-include-pch",
    "-iprefix",
    "-iquote",
    "-isysroot",
    "-isystem-after",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-l",
    "-mllvm",
    "-o",
    "-target",
    "-u",
    "-x",
    "-z",
];

/// How nvcc's own flags start, which users put among host flags by mistake.
const NVCC_FLAGS: [&str; 9] = [
    "--compiler-options",
    "--expt-",
    "--extended-lambda",
    "--generate-code",
    "--use_fast_math",
    "-Xcompiler",
    "-Xptxas",
    "-arch=sm_",
    "-gencode",
];

pub(super) fn read(
    arguments: &[impl AsRef<str>],
    dialect: Dialect,
) -> Result<Vec<Flag<'_>>, FlagError> {
    let mut words = arguments.iter().map(AsRef::as_ref);
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        // A script's unset variable leaves an empty argument, which says nothing.
        if !word.is_empty() {
            flags.push(read_flag(word, &mut words, dialect)?.checked()?);
        }
    }
    Ok(flags)
}

fn read_flag<'a>(
    word: &'a str,
    rest: &mut impl Iterator<Item = &'a str>,
    dialect: Dialect,
) -> Result<Flag<'a>, FlagError> {
    let (starts, options): (&[char], _) = match dialect {
        Dialect::Gcc | Dialect::Clang => (&['-'], GNU_OPTIONS),
        Dialect::Msvc => (&['-', '/'], MSVC_OPTIONS),
    };
    if !word.starts_with('@') && !word.starts_with(starts) || word.len() == 1 {
        return Err(FlagError::NotAFlag(word.to_owned()));
    }
    let mut words = vec![word];
    let mut take_value = || {
        let value = rest.next().filter(|value| !value.is_empty());
        words.extend(value);
        value.ok_or_else(|| FlagError::MissingValue(word.to_owned()))
    };
    let is_lookalike =
        word.starts_with('@') || LOOKALIKES.iter().any(|start| word.starts_with(start));
    let known = options
        .iter()
        .find_map(|&(name, option)| Some((option, word[1..].strip_prefix(name)?)));
    let meaning = match known.filter(|_| !is_lookalike) {
        Some(("-std=", name)) => Meaning::Standard(name),
        Some((option, joined)) => {
            let value = if joined.is_empty() {
                take_value()?
            } else {
                joined
            };
            match option {
                "-D" | "-U" => Meaning::Macro(option, value),
                "-include=" => Meaning::Header(value),
                _ => Meaning::Folder(option, value),
            }
        }
        None if dialect != Dialect::Msvc && TAKE_A_VALUE.contains(&word) => {
            take_value()?;
            Meaning::Other
        }
        None => Meaning::Other,
    };
    Ok(Flag { words, meaning })
}

impl Flag<'_> {
    pub(super) fn typed(&self) -> String {
        self.words.join(" ")
    }

    fn checked(self) -> Result<Self, FlagError> {
        let first = self.words[0];
        let name = first.split(['=', ',', '/']).next().unwrap_or(first);
        let mistake = match self.meaning {
            _ if self
                .words
                .iter()
                .any(|word| word.contains(['\n', '\r', '\0'])) =>
            {
                FlagError::Unquotable
            }
            Meaning::Macro(_, text) if !names_a_macro(text) => FlagError::BadMacro,
            Meaning::Other if NVCC_FLAGS.iter().any(|start| first.starts_with(start)) => {
                FlagError::NvccFlag
            }
            Meaning::Other if name.contains(" -") => FlagError::SeveralFlags,
            _ => return Ok(self),
        };
        Err(mistake(self.typed()))
    }
}

fn names_a_macro(text: &str) -> bool {
    let name = text.split(['=', '(', '#']).next().unwrap_or(text);
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}
