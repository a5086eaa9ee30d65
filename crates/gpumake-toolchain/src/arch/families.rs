//! Facts about NVIDIA's GPU families, and the CUDA releases that build for them.

use super::{Arch, Capability, Suffix};
use crate::Version;

/// A generation of GPUs, known by a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Family {
    pub(super) name: &'static str,
    numbers: &'static [u32],
}

const FAMILIES: [(&str, &[u32]); 10] = [
    ("kepler", &[35, 37]),
    ("maxwell", &[50, 52, 53]),
    ("pascal", &[60, 61, 62]),
    ("volta", &[70, 72]),
    ("turing", &[75]),
    ("ampere", &[80, 86, 87, 88]),
    ("ada", &[89]),
    ("hopper", &[90]),
    ("blackwell", &[100, 101, 103, 110, 120, 121]),
    ("rubin", &[107]),
];

/// The first CUDA release that builds for each recent GPU.
const INTRODUCED: [(&[u32], Version); 8] = [
    (&[80], Version::new(11, 0)),
    (&[86], Version::new(11, 1)),
    (&[87], Version::new(11, 4)),
    (&[89, 90], Version::new(11, 8)),
    (&[100, 120], Version::new(12, 8)),
    (&[103, 121], Version::new(12, 9)),
    (&[88, 110], Version::new(13, 0)),
    (&[107], Version::new(13, 4)),
];

/// The first CUDA release with the `f` suffix.
const FAMILY_SUFFIX: Version = Version::new(12, 9);

impl Family {
    pub(super) fn named(name: &str) -> Option<Self> {
        let &(name, numbers) = FAMILIES.iter().find(|(known, _)| *known == name)?;
        Some(Self { name, numbers })
    }

    pub(super) fn members(self) -> impl Iterator<Item = Arch> {
        (self.numbers.iter()).map(|&number| Capability::from_number(number).into())
    }
}

/// A hint that names the CUDA release to use for an architecture that `toolkit` lacks.
pub(super) fn toolkit_hint(arch: Arch, toolkit: Version, newest: Capability) -> String {
    let number = arch.capability.number();
    let introduced = INTRODUCED
        .iter()
        .find(|(numbers, _)| numbers.contains(&number));
    let needs = match (number, arch.suffix, introduced) {
        (..=89, Suffix::Specific, _) => return "the `a` suffix starts at sm_90".to_owned(),
        (..=99, Suffix::Family, _) => return "the `f` suffix starts at sm_100".to_owned(),
        (101, ..) if toolkit.major >= 13 => return "CUDA 13 calls it sm_110".to_owned(),
        (101, ..) => "CUDA 12.9".to_owned(),
        (35 | 37, ..) => "CUDA 11".to_owned(),
        (50 | 52 | 53 | 60 | 61 | 62 | 70 | 72, ..) => "CUDA 12".to_owned(),
        (_, Suffix::Family, Some(&(_, first))) => {
            format!("CUDA {} or later", first.max(FAMILY_SUFFIX))
        }
        (_, _, Some((_, first))) => format!("CUDA {first} or later"),
        _ if arch.capability > newest => "a newer toolkit".to_owned(),
        _ => return format!("it knows no sm_{arch}"),
    };
    format!("sm_{arch} needs {needs}")
}
