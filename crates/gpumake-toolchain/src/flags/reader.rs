//! Groups a host compiler's arguments into flags, each with its value.

use super::error::FlagError;
use crate::Dialect;

/// One flag: an argument, and the next one if that is its value.
pub(super) struct Flag<'a> {
    pub(super) args: Vec<&'a str>,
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

/// Flags that have the prefix of an option above, but are different options.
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
const TAKE_A_VALUE: [&str; 36] = [
    "--param",
    "--specs",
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
    "-resource-dir",
    "-specs",
    "-target",
    "-u",
    "-x",
    "-z",
];

/// Prefixes of nvcc's own flags, which users put among host flags by mistake.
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
    let mut rest = arguments.iter().map(AsRef::as_ref);
    let mut flags = Vec::new();
    while let Some(arg) = rest.next() {
        // An unset variable in a script leaves an empty argument, which is ignored.
        if !arg.is_empty() {
            flags.push(read_flag(arg, &mut rest, dialect)?.checked()?);
        }
    }
    Ok(flags)
}

fn read_flag<'a>(
    arg: &'a str,
    rest: &mut impl Iterator<Item = &'a str>,
    dialect: Dialect,
) -> Result<Flag<'a>, FlagError> {
    let (starts, options): (&[char], _) = match dialect {
        Dialect::Gcc | Dialect::Clang => (&['-'], GNU_OPTIONS),
        Dialect::Msvc => (&['-', '/'], MSVC_OPTIONS),
    };
    if !arg.starts_with('@') && !arg.starts_with(starts) || arg.len() == 1 {
        return Err(FlagError::NotAFlag(arg.to_owned()));
    }
    let mut args = vec![arg];
    let mut take_value = || {
        let value = rest.next().filter(|value| !value.is_empty());
        args.extend(value);
        value.ok_or_else(|| FlagError::MissingValue(arg.to_owned()))
    };
    let is_lookalike =
        arg.starts_with('@') || LOOKALIKES.iter().any(|start| arg.starts_with(start));
    let known = options
        .iter()
        .find_map(|&(name, option)| Some((option, arg[1..].strip_prefix(name)?)));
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
        None if dialect != Dialect::Msvc && TAKE_A_VALUE.contains(&arg) => {
            take_value()?;
            Meaning::Other
        }
        None => Meaning::Other,
    };
    Ok(Flag { args, meaning })
}

impl Flag<'_> {
    pub(super) fn typed(&self) -> String {
        self.args.join(" ")
    }

    fn checked(self) -> Result<Self, FlagError> {
        let first = self.args[0];
        let name = first.split(['=', ',', '/']).next().unwrap_or(first);
        let mistake = match self.meaning {
            _ if self.args.iter().any(|arg| arg.contains(['\n', '\r', '\0'])) => {
                FlagError::Unquotable
            }
            Meaning::Macro(_, text) if !is_macro_definition(text) => FlagError::BadMacro,
            Meaning::Other if NVCC_FLAGS.iter().any(|start| first.starts_with(start)) => {
                FlagError::NvccFlag
            }
            Meaning::Other if name.contains(" -") => FlagError::SeveralFlags,
            _ => return Ok(self),
        };
        Err(mistake(self.typed()))
    }
}

fn is_macro_definition(text: &str) -> bool {
    let name = text.split(['=', '(', '#']).next().unwrap_or(text);
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}
