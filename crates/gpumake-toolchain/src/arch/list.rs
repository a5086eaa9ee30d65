//! Architecture lists as users type them.

use std::str::FromStr;

use super::entry::{Code, Entry, split, strip_ending};
use super::families::Family;
use super::{Arch, ArchError, ParseArchError, Suffix, other_tools};
use crate::Environment;

const FORMS: &str = "write a list such as 80,90; entries look like 86, 9.0, sm_90a, 90-real, \
                     compute_90, 9.0+PTX, 8.6(8.0), hopper, auto or all-major";

/// A parsed list that has not yet been resolved against a toolkit or this machine's GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArchList {
    pub(super) entries: Vec<Entry>,
    /// The variable that the list came from, for messages.
    pub(super) variable: Option<&'static str>,
}

impl ArchList {
    /// The list that decides a build: from a flag, `GPUMAKE_ARCHS`, the project, other tools'
    /// variables, or else `auto`.
    pub fn choose(
        flag: Option<Self>,
        project: Option<Self>,
        environment: &Environment,
    ) -> Result<Self, ArchError> {
        const OWN: &str = "GPUMAKE_ARCHS";
        if let Some(list) = flag {
            return Ok(list);
        }
        if let Some(text) = environment.text(OWN) {
            return Self::read(&text, Some(OWN));
        }
        if let Some(list) = project {
            return Ok(list);
        }
        match other_tools::read(environment)? {
            Some((variable, entries)) => {
                let variable = Some(variable);
                Ok(Self { entries, variable })
            }
            None => Self::read("auto", None),
        }
    }

    /// Whether the result depends on this machine's GPUs.
    pub fn probes_gpus(&self) -> bool {
        (self.entries.iter()).any(|entry| matches!(entry, Entry::Detected(_)))
    }

    fn read(text: &str, variable: Option<&'static str>) -> Result<Self, ArchError> {
        let words = split(text, &[',', ';']);
        let entries = match words
            .iter()
            .find(|word| word.eq_ignore_ascii_case("default"))
        {
            Some(_) if words.len() == 1 => Vec::new(),
            Some(word) => return Err(ArchError::DefaultInList((*word).to_owned())),
            None => {
                (words.iter().map(|word| read_entry(word, variable))).collect::<Result<_, _>>()?
            }
        };
        Ok(Self { entries, variable })
    }
}

impl FromStr for ArchList {
    type Err = ArchError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::read(text, None)
    }
}

fn read_entry(word: &str, variable: Option<&'static str>) -> Result<Entry, ArchError> {
    match parse_entry(&word.to_ascii_lowercase()) {
        Some(Entry::Derived { real, from, .. }) if !from.ptx_runs_on(real.capability) => {
            Err(ArchError::VirtualTooNew { real, from })
        }
        Some(entry) => Ok(entry),
        None => Err(ParseArchError::new(word, variable, FORMS).into()),
    }
}

fn parse_entry(word: &str) -> Option<Entry> {
    match word {
        "auto" | "native" => return Some(Entry::Detected(Suffix::None)),
        "auto-a" => return Some(Entry::Detected(Suffix::Specific)),
        "all" => return Some(Entry::All),
        "all-major" => return Some(Entry::AllMajor),
        _ => {}
    }
    if let Some(digits) = word.strip_prefix("compute_") {
        return Some(Entry::One(Arch::from_digits(digits)?, Code::Ptx));
    }
    let endings = [
        ("-real", Code::Machine),
        ("-virtual", Code::Ptx),
        ("+ptx", Code::Both),
    ];
    let (name, code) = strip_ending(word, &endings).unwrap_or((word, Code::Unstated));
    if let Some(family) = Family::named(name) {
        return Some(Entry::Family(family, code));
    }
    let name = name.strip_prefix("sm_").unwrap_or(name);
    match name.strip_suffix(')').and_then(|name| name.split_once('(')) {
        None => Some(Entry::One(Arch::from_digits(name)?, code)),
        Some(_) if code == Code::Ptx => None,
        Some((real, from)) => Some(Entry::Derived {
            real: Arch::from_digits(real)?,
            from: from.parse().ok()?,
            with_ptx: code == Code::Both,
        }),
    }
}
