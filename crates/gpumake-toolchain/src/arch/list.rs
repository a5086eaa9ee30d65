//! Architecture lists as users type them.

use std::str::FromStr;

use super::entry::{Code, Entry, split, strip_ending};
use super::families::Family;
use super::{AmdArchs, Arch, ArchError, ParseArchError, Suffix, TargetId, other_tools};
use crate::{Environment, gpu};

const OWN_VARIABLE: &str = "GPUMAKE_ARCHS";

/// The lists of AMD's architectures that CMake, PyTorch and hipcc read.
const AMD_VARIABLES: [&str; 3] = ["HIPARCHS", "PYTORCH_ROCM_ARCH", "HCC_AMDGPU_TARGET"];

const FORMS: &str = "write a list such as 80,90; entries look like 86, 9.0, sm_90a, 90-real, \
                     compute_90, 9.0+PTX, 8.6(8.0), hopper, auto or all-major";

/// A parsed list that has not yet been resolved against a toolkit or this machine's GPUs. It may
/// name both vendors' architectures: CUDA takes NVIDIA's, and HIP takes AMD's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArchList {
    pub(super) entries: Vec<Entry>,
    amd: AmdArchs,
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
        if let Some(list) = Self::stated(flag, project, Self::serves_nvidia, environment)? {
            return Ok(list);
        }
        match other_tools::read(environment)? {
            Some((variable, entries)) => Ok(Self {
                entries,
                amd: AmdArchs::default(),
                variable: Some(variable),
            }),
            None => Self::read("auto", None),
        }
    }

    /// [`Self::choose`], for HIP.
    pub fn choose_for_hip(
        flag: Option<Self>,
        project: Option<Self>,
        environment: &Environment,
    ) -> Result<Self, ArchError> {
        if let Some(list) = Self::stated(flag, project, Self::serves_amd, environment)? {
            return Ok(list);
        }
        let mut variables = AMD_VARIABLES.into_iter();
        match variables.find_map(|name| Some((name, environment.text(name)?))) {
            Some((name, text)) => Self::read(&text, Some(name)),
            None => Self::read("auto", None),
        }
    }

    /// The variable outlasts one project, so it counts only if it `serves` the vendor.
    fn stated(
        flag: Option<Self>,
        project: Option<Self>,
        serves: fn(&Self) -> bool,
        environment: &Environment,
    ) -> Result<Option<Self>, ArchError> {
        if flag.is_some() {
            return Ok(flag);
        }
        let text = environment.text(OWN_VARIABLE);
        let own = text.map(|text| Self::read(&text, Some(OWN_VARIABLE)));
        Ok(own.transpose()?.filter(serves).or(project))
    }

    /// Whether it says what to build CUDA for. `default` does, with no entries.
    pub fn serves_nvidia(&self) -> bool {
        !self.entries.is_empty() || self.amd.is_empty()
    }

    /// Whether it says what to build HIP for.
    pub fn serves_amd(&self) -> bool {
        !self.amd.is_empty() || self.probes_gpus()
    }

    /// AMD's architectures in the list, with those of this machine's GPUs for `auto`.
    pub fn resolve_for_hip(&self) -> Result<AmdArchs, ArchError> {
        let detected = self.probes_gpus().then(gpu::amd::gpus).unwrap_or_default();
        let archs = AmdArchs::from_iter(self.amd.iter().cloned().chain(detected));
        match (archs.is_empty(), self.probes_gpus()) {
            (false, _) => Ok(archs),
            (true, true) => Err(ArchError::NoAmdGpu),
            (true, false) => Err(ArchError::NoAmd(self.variable)),
        }
    }

    /// Whether the result depends on this machine's GPUs.
    pub fn probes_gpus(&self) -> bool {
        (self.entries.iter()).any(|entry| matches!(entry, Entry::Detected(_)))
    }

    fn read(text: &str, variable: Option<&'static str>) -> Result<Self, ArchError> {
        let words = split(text, &[',', ';']).into_iter();
        let (amd, words): (Vec<_>, Vec<_>) =
            words.partition(|word| TargetId::is_meant_by(&word.to_ascii_lowercase()));
        let amd = amd.iter().map(|word| {
            let id = word.to_ascii_lowercase().parse::<TargetId>();
            id.map_err(|problem| ParseArchError::new(word, variable, &problem))
        });
        let amd = amd.collect::<Result<AmdArchs, _>>()?;
        let entries = match words
            .iter()
            .find(|word| word.eq_ignore_ascii_case("default"))
        {
            Some(_) if words.len() == 1 && amd.is_empty() => Vec::new(),
            Some(word) => return Err(ArchError::DefaultInList((*word).to_owned())),
            None => {
                (words.iter().map(|word| read_entry(word, variable))).collect::<Result<_, _>>()?
            }
        };
        Ok(Self {
            entries,
            amd,
            variable,
        })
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
