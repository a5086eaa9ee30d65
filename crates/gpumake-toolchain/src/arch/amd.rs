//! AMD's architectures, which LLVM calls target ids: `gfx1100`, or `gfx90a:xnack+` with a feature.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::ParseArchError;

const FORMS: &str = "AMD's look like gfx90a, gfx1100, gfx11-generic or gfx90a:sramecc+:xnack-";

/// Portable code, which the runtime compiles for the GPU that it finds.
const SPIR_V: &str = "amdgcnspirv";

/// A processor, with the features that its code needs to be on or off.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AmdArch {
    processor: String,
    features: BTreeMap<String, bool>,
}

/// The architectures of a HIP compile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct AmdArchs(pub(super) BTreeSet<AmdArch>);

impl AmdArch {
    /// Whether an entry of a list is meant as one of AMD's.
    pub(super) fn claims(word: &str) -> bool {
        let word = word.to_ascii_lowercase();
        word.starts_with("gfx") || word == SPIR_V
    }

    /// Checks only the form. Which processors and features exist is for the compiler to say.
    pub(super) fn read(word: &str, variable: Option<&str>) -> Result<Self, ParseArchError> {
        Self::parse(&word.to_ascii_lowercase())
            .ok_or_else(|| ParseArchError::new(word, variable, FORMS))
    }

    fn parse(word: &str) -> Option<Self> {
        let mut parts = word.split(':');
        let processor = parts.next()?.to_owned();
        let is_numbered = processor.strip_prefix("gfx").is_some_and(|number| {
            number.starts_with(|c: char| c.is_ascii_digit())
                && number
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '-')
        });
        let mut features = BTreeMap::new();
        for feature in parts {
            let name = feature.strip_suffix(['+', '-'])?;
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic());
            if !is_name || (features.insert(name.to_owned(), feature.ends_with('+'))).is_some() {
                return None;
            }
        }
        (is_numbered || processor == SPIR_V).then_some(Self {
            processor,
            features,
        })
    }

    /// The name without features, such as `gfx90a`.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// Whether some GPU runs the code of both.
    fn overlaps(&self, other: &Self) -> bool {
        let agrees = |(name, is_on)| other.features.get(name).is_none_or(|it| it == is_on);
        self.processor == other.processor && self.features.iter().all(agrees)
    }
}

impl AmdArchs {
    /// Each architecture, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &AmdArch> {
        self.0.iter()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `gpu` has code here. Generic and portable code is taken to run on any.
    pub fn run_on(&self, gpu: &AmdArch) -> bool {
        let is_general = |name: &str| name.ends_with("-generic") || name == SPIR_V;
        (self.iter()).any(|arch| arch.overlaps(gpu) || is_general(&arch.processor))
    }

    /// Those that a source's `own` list has too, or `None` if there are none.
    pub fn shared_with(&self, own: &Self) -> Option<Self> {
        let is_wanted = |arch: &&AmdArch| own.iter().any(|it| it.overlaps(arch));
        Some(Self::from_iter(self.iter().filter(is_wanted).cloned())).filter(|it| !it.is_empty())
    }
}

impl FromIterator<AmdArch> for AmdArchs {
    fn from_iter<I: IntoIterator<Item = AmdArch>>(archs: I) -> Self {
        Self(archs.into_iter().collect())
    }
}

impl FromStr for AmdArch {
    type Err = ParseArchError;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::read(word, None)
    }
}

/// The canonical target id, whose features are in the order of their names.
impl fmt::Display for AmdArch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.processor)?;
        self.features.iter().try_for_each(|(name, &is_on)| {
            write!(formatter, ":{name}{}", if is_on { '+' } else { '-' })
        })
    }
}

impl fmt::Display for AmdArchs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Vec::from_iter(self.iter().map(AmdArch::to_string)).join(", "))
    }
}

impl Serialize for AmdArch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archs(text: &str) -> AmdArchs {
        text.split(',').map(|word| word.parse().unwrap()).collect()
    }

    #[test]
    fn a_target_id_is_made_canonical() {
        let list = archs("GFX90A:xnack-:sramecc+,gfx11-generic");
        assert_eq!(list.to_string(), "gfx11-generic, gfx90a:sramecc+:xnack-");
        for word in ["gfx", "gfx90a:xnack", "gfx90a:+", "gfx90a:xnack+:xnack-"] {
            assert!(word.parse::<AmdArch>().is_err(), "{word}");
        }
    }

    #[test]
    fn a_source_keeps_the_builds_ids_that_its_own_do_not_contradict() {
        let build = archs("gfx1030,gfx90a:xnack+,gfx90a:xnack-");
        let shared = |own| build.shared_with(&archs(own)).map(|it| it.to_string());
        assert_eq!(shared("gfx90a").unwrap(), "gfx90a:xnack-, gfx90a:xnack+");
        assert_eq!(shared("gfx90a:xnack-,gfx942").unwrap(), "gfx90a:xnack-");
        assert_eq!(shared("gfx942"), None);
    }

    #[test]
    fn code_runs_on_its_own_processor() {
        let gpu = "gfx1100".parse().unwrap();
        assert!(archs("gfx90a,gfx1100").run_on(&gpu));
        assert!(archs("gfx11-generic").run_on(&gpu));
        assert!(!archs("gfx90a,gfx1101").run_on(&gpu));
    }
}
