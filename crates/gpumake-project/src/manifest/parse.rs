//! Parses a manifest, and rewords serde's errors in the terms of TOML.

use serde::Deserialize;

use super::{Manifest, ManifestFile, Mistake, Offset, Text};

/// Serde's names for kinds of value, and TOML's.
const WORDS: [(&str, &str); 5] = [
    ("a sequence", "a list"),
    ("a map", "a table"),
    ("a boolean", "true or false"),
    ("u32", "a whole number"),
    ("u8", "a whole number up to 255"),
];

impl Manifest {
    /// Parses a manifest.
    pub(crate) fn parse(file: &ManifestFile) -> Result<Self, Mistake> {
        let parsed = toml::from_str::<Self>(&file.text);
        // A manifest for a newer gpumake fails on its new keys, but the version is what to report.
        let minimum = match &parsed {
            Ok(manifest) => manifest.project.gpumake.clone(),
            Err(_) => minimum_version(&file.text),
        };
        minimum.as_ref().map(check_minimum_version).transpose()?;
        parsed.map_err(|error| reword(&error, file))
    }
}

fn minimum_version(text: &str) -> Option<Text> {
    #[derive(Deserialize)]
    struct Outline {
        project: Project,
    }
    #[derive(Deserialize)]
    struct Project {
        gpumake: Text,
    }
    let outline: Outline = toml::from_str(text).ok()?;
    Some(outline.project.gpumake)
}

fn check_minimum_version(minimum: &Text) -> Result<(), Mistake> {
    let own = env!("CARGO_PKG_VERSION");
    if version_parts(minimum)? > version_parts(&minimum.with(own.to_owned()))? {
        let message = format!("this project needs gpumake {minimum} or later, and this is {own}");
        return Err(minimum.mistake(message).hint("update gpumake"));
    }
    Ok(())
}

/// The numbers of a version such as `1.2`, padded with zeros.
pub(crate) fn version_parts(version: &Text) -> Result<[u32; 3], Mistake> {
    let numbers: Result<Vec<u32>, _> = version.split('.').map(str::parse).collect();
    match numbers.as_deref() {
        Ok(&[major]) => Ok([major, 0, 0]),
        Ok(&[major, minor]) => Ok([major, minor, 0]),
        Ok(&[major, minor, patch]) => Ok([major, minor, patch]),
        _ => Err(version
            .mistake(format!("`{version}` is not a version"))
            .hint("write up to three numbers, such as \"1.2.0\"")),
    }
}

fn reword(error: &toml::de::Error, file: &ManifestFile) -> Mistake {
    let (span, text) = (error.span().unwrap_or_default(), &file.text);
    let offset = Offset(span.start.max(file.start));
    let written = text.get(span).unwrap_or_default();
    let message = error.message();
    let unknown = [("unknown field `", "key"), ("unknown variant `", "value")];
    for (opening, noun) in unknown {
        if let Some((name, rest)) = message
            .strip_prefix(opening)
            .and_then(|rest| rest.split_once("`, "))
        {
            let known = rest.split('`').skip(1).step_by(2);
            return Mistake::new(offset, format!("unknown {noun} `{name}`")).suggest(name, known);
        }
    }
    if let Some(key) = message.strip_prefix("missing field ") {
        let mistake = Mistake::new(offset, format!("the key {key} is missing"));
        return match key {
            "`project`" => {
                mistake.hint("a manifest starts with [project] and, below it, name = \"…\"")
            }
            _ => mistake,
        };
    }
    match message.strip_prefix("invalid ") {
        Some(rest) if rest.starts_with("type: ") || rest.starts_with("value: ") => {
            wrong_type(offset, rest, written)
        }
        _ => syntax(offset, message, text),
    }
}

fn wrong_type(offset: Offset, message: &str, written: &str) -> Mistake {
    let (found, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
    let is_scalar = !written.starts_with(['[', '{']);
    let found = match found.split_once(": ") {
        _ if is_scalar => written.to_owned(),
        Some((_, "map")) => "a table".to_owned(),
        _ => "a list".to_owned(),
    };
    let wanted = match WORDS.iter().find(|(serde, _)| *serde == expected) {
        Some((_, toml)) => toml,
        None if expected.starts_with("struct ") => "a table",
        None => expected,
    };
    let mistake = Mistake::new(offset, format!("expected {wanted}, but found {found}"));
    let is_quoted = written.starts_with(['"', '\'']);
    match expected {
        "a sequence" if !written.contains('\n') && !written.starts_with('{') => {
            mistake.hint(format!("write [{written}]"))
        }
        "struct OptionTable" if is_scalar => {
            mistake.hint(format!("write {{ default = {written} }}"))
        }
        "struct DependencyTable" if is_quoted => {
            mistake.hint(format!("write {{ pkg-config = {written} }}"))
        }
        _ if is_scalar && !is_quoted && expected.contains("a string") => {
            mistake.hint(format!("write it in quotes: \"{written}\""))
        }
        _ if is_quoted && ["a boolean", "u32", "u8"].contains(&expected) => {
            mistake.hint("write it without quotes")
        }
        _ => mistake,
    }
}

/// A syntax error, with a hint for characters that come from pasting text.
fn syntax(offset: Offset, message: &str, text: &str) -> Mistake {
    let mistake = Mistake::new(offset, message.trim_end());
    let line_start = text.get(..offset.0).and_then(|before| before.rfind('\n'));
    let rest = &text[line_start.map_or(0, |newline| newline + 1)..];
    let line = rest.lines().next().unwrap_or_default();
    if line.contains(['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']) {
        mistake.hint("this line has curly quotes; TOML takes straight ones, \" or '")
    } else if line.contains(['\u{a0}', '\u{200b}']) {
        mistake.hint("this line has a no-break or zero-width space; type a plain space")
    } else if line.starts_with("```") {
        mistake.hint("this line is a Markdown fence; remove it, and the one that closes it")
    } else {
        mistake
    }
}
