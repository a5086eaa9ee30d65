//! A target id: a processor, and the features that are required to be on or off.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::processor::{Feature, Processor};

/// What `--offload-arch` takes and `rocminfo` prints: `gfx90a:sramecc+:xnack-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    /// The processor.
    pub processor: Processor,
    /// For each [`Feature`]: on, off, or either.
    settings: [Option<bool>; 2],
}

impl TargetId {
    /// Whether `text` is meant as a target id, though it may be a faulty one.
    pub fn is_meant_by(text: &str) -> bool {
        text.starts_with("gfx") || text.starts_with("amdgcn")
    }

    /// Whether `feature` is on, if the id says.
    pub fn setting(self, feature: Feature) -> Option<bool> {
        self.settings[feature as usize]
    }

    pub(crate) fn with(mut self, feature: Feature, setting: Option<bool>) -> Self {
        self.settings[feature as usize] = setting;
        self
    }

    /// Whether `other` has each setting that this id states.
    pub fn features_hold_in(self, other: Self) -> bool {
        let holds = |(own, other): (Option<bool>, _)| own.is_none() || own == other;
        self.settings.into_iter().zip(other.settings).all(holds)
    }

    /// Whether code for this id runs on `gpu`, which states all its features.
    pub fn runs_on(self, gpu: Self) -> bool {
        self.processor.covers(gpu.processor) && self.features_hold_in(gpu)
    }

    /// Whether some GPU runs the code of both.
    pub(super) fn overlaps(self, other: Self) -> bool {
        let mut settings = self.settings.into_iter().zip(other.settings);
        self.processor == other.processor
            && settings.all(|(own, other)| own.zip(other).is_none_or(|(own, other)| own == other))
    }

    /// Each way to set the features that the processor has and this id leaves open.
    pub fn configurations(self) -> Vec<Self> {
        let features = self.processor.features().iter();
        let open = features.filter(|&&feature| self.setting(feature).is_none());
        open.fold(vec![self], |ids, &feature| {
            let both = |id: Self| [false, true].map(|is_on| id.with(feature, Some(is_on)));
            ids.into_iter().flat_map(both).collect()
        })
    }

    /// The settings alone, such as `xnack+`.
    pub fn stated_features(self) -> impl Iterator<Item = String> {
        Feature::ALL.into_iter().filter_map(move |feature| {
            let sign = if self.setting(feature)? { '+' } else { '-' };
            Some(format!("{}{sign}", feature.name()))
        })
    }
}

impl From<Processor> for TargetId {
    fn from(processor: Processor) -> Self {
        Self {
            processor,
            settings: [None; 2],
        }
    }
}

impl FromStr for TargetId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("`{text}` is not a target id such as gfx1100 or gfx90a:xnack+");
        let mut parts = text.split(':');
        let processor = parts.next().and_then(Processor::named);
        parts.try_fold(Self::from(processor.ok_or_else(malformed)?), |id, part| {
            let name = part.strip_suffix(['+', '-']).ok_or_else(malformed)?;
            let mut features = id.processor.features().iter().copied();
            match features.find(|feature| feature.name() == name) {
                Some(feature) if id.setting(feature).is_some() => Err(malformed()),
                Some(feature) => Ok(id.with(feature, Some(part.ends_with('+')))),
                None => Err(format!("{} has no feature `{name}`", id.processor)),
            }
        })
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.processor.fmt(formatter)?;
        self.stated_features()
            .try_for_each(|feature| write!(formatter, ":{feature}"))
    }
}

impl Serialize for TargetId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_are_printed_in_canonical_order() {
        let id: TargetId = "gfx90a:xnack-:sramecc+".parse().unwrap();
        assert_eq!(id.to_string(), "gfx90a:sramecc+:xnack-");
    }

    #[test]
    fn nonsense_is_no_target_id() {
        for text in [
            "gfx",
            "gfx9",
            "gfxé00",
            "gfx90a:",
            "gfx90a:xnack",
            "gfx90a:xnack+:xnack-",
            "gfx1100:xnack+",
            "gfx900-with-a-name-that-never-ends",
        ] {
            assert!(text.parse::<TargetId>().is_err(), "{text}");
        }
    }
}
