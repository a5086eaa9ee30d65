//! Expands and checks the values of single keys: names, choices, flags, macros and architectures.

use gpumake_toolchain::Language;
use gpumake_toolchain::commands::hands_on;
use gpumake_toolchain::identifier::is_identifier;

use crate::manifest::{ArchText, FlagKeys, Located, Mistake, Text, strings};
use crate::scope::Scope;
use crate::standard::Standard;
use crate::target::{FlagTable, Flags, macro_name};

/// The longest name of a target; with a suffix it must still fit in a file's name.
const NAME_LIMIT: usize = 200;

/// An architecture list with its `${…}` replaced; a list's members are joined.
pub(super) fn archs(
    scope: &Scope<'_>,
    archs: Option<&Located<ArchText>>,
) -> Result<Option<Located<ArchText>>, Mistake> {
    let Some(archs) = archs else {
        return Ok(None);
    };
    let entries = scope.expand(&archs.with(archs.0.clone()))?;
    let entries: Vec<&str> = entries.iter().map(|entry| entry.as_str()).collect();
    let archs = archs.with(ArchText(entries.join(",")));
    archs.parse()?;
    Ok(Some(archs))
}

/// The value of a key that takes one of a few words. The first is the default.
pub(super) fn choice<T: Copy, const N: usize>(
    scope: &Scope<'_>,
    written: Option<&Text>,
    choices: [(&str, T); N],
    noun: &str,
) -> Result<T, Mistake> {
    let Some(written) = written else {
        return Ok(choices[0].1);
    };
    let word = scope.one(written)?;
    let chosen = choices.iter().find(|(known, _)| *known == *word);
    chosen.map(|(_, value)| *value).ok_or_else(|| {
        word.mistake(format!("`{word}` is not a {noun}"))
            .suggest(&word, choices.map(|(known, _)| known))
    })
}

/// Names become files, CMake targets and pkg-config modules, so they must be valid as all three.
pub(super) fn check_name(name: &Text, noun: &str) -> Result<(), Mistake> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || "_-+.".contains(c);
    if name.len() > NAME_LIMIT {
        let limit = format!("the limit of {NAME_LIMIT} characters");
        return Err(name.mistake(format!("this {noun}'s name is longer than {limit}")));
    }
    if name.is_empty() || name.starts_with(['-', '+', '.']) || !name.chars().all(is_part) {
        let hint =
            "use letters, digits and `_`, and after the first character also `-`, `+` and `.`";
        let mistake = name.mistake(format!("`{name}` cannot be a {noun}'s name"));
        return Err(mistake.hint(hint));
    }
    Ok(())
}

pub(super) fn flags(scope: &Scope<'_>, keys: FlagKeys<'_>) -> Result<FlagTable, Mistake> {
    Ok(FlagTable {
        defines: defines(scope, keys.defines)?,
        c: arguments(scope, keys.c_flags)?,
        cxx: arguments(scope, keys.cxx_flags)?,
        cuda: cuda_arguments(scope, keys.cuda_flags)?,
        hip: arguments(scope, keys.hip_flags)?,
        c_standard: Standard::read(keys.c_standard, Language::C)?,
        cxx_standard: Standard::read(keys.cxx_standard, Language::Cxx)?,
        switches: keys.switches,
        ..FlagTable::default()
    })
}

/// The flags of an options file take its place, so that later tables can override them.
fn cuda_arguments(scope: &Scope<'_>, entries: &[Text]) -> Result<Vec<Text>, Mistake> {
    let written = arguments(scope, entries)?;
    Ok(
        match scope
            .machine()
            .inline_options_files(&Vec::from_iter(strings(&written)))
        {
            Some(all) => all.into_iter().map(|flag| written[0].with(flag)).collect(),
            None => written,
        },
    )
}

/// Flags, one an entry. An empty entry, as from an option that is not set, gives none.
pub(super) fn arguments(scope: &Scope<'_>, entries: &[Text]) -> Result<Vec<Text>, Mistake> {
    let mut arguments = scope.all(entries)?;
    arguments.retain(|argument| !argument.is_empty());
    let is_several = |argument: &&Text| {
        let first = argument.split_once(" -").map(|(first, _)| first);
        first.is_some_and(|first| {
            first.starts_with('-') && !first.starts_with("-D") && !first.contains(['=', '/'])
        })
    };
    // What is handed on to another program may be a list.
    let follows_option = |index: usize| index > 0 && hands_on(&arguments[index - 1]);
    let own = arguments
        .iter()
        .enumerate()
        .filter(|(index, _)| !follows_option(*index));
    match own.map(|(_, argument)| argument).find(is_several) {
        Some(several) => {
            let words: Vec<_> = several.split_whitespace().collect();
            Err(several
                .mistake(format!("`{several}` is several flags in one entry"))
                .hint(format!("write \"{}\"", words.join("\", \""))))
        }
        None => Ok(arguments),
    }
}

pub(super) fn defines(scope: &Scope<'_>, entries: &[Text]) -> Result<Vec<Text>, Mistake> {
    let defines = scope.for_macros().all(entries)?;
    for define in &defines {
        let name = macro_name(define);
        if !is_identifier(name) {
            let meant = define.strip_prefix("-D").unwrap_or("NAME=VALUE");
            return Err(define
                .mistake(format!("`{name}` cannot be a macro's name"))
                .hint(format!("write \"{meant}\"")));
        }
        if define.contains(['\n', '\r']) {
            return Err(define.mistake(format!("the value of the macro `{name}` has a line break")));
        }
    }
    Ok(defines)
}

/// Nobody here can mend the warnings of fetched code, and `-Werror` would make them failures.
pub(super) fn silence(flags: &mut Flags, dependency: &Text) {
    let quiet = || vec![dependency.with("-w".to_owned())];
    flags.push(FlagTable {
        c: quiet(),
        cxx: quiet(),
        cuda: quiet(),
        hip: quiet(),
        ..FlagTable::default()
    });
}
