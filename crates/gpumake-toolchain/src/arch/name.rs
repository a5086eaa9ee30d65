//! One architecture, and the GPUs that its code runs on.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::Version;

/// The GPUs of Tegra chips, such as Jetson's. NVIDIA's programming guide leaves them out of binary
/// compatibility, and nvlink refuses to mix their machine code with any other GPU's.
const TEGRA: [u32; 8] = [32, 53, 62, 72, 87, 88, 101, 110];

/// The first release whose machine code is the same for Tegra as for other GPUs.
const TEGRA_UNIFIED: Version = Version::new(13, 2);

/// A GPU's compute capability, such as 8.6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability {
    /// The generation.
    pub major: u32,
    /// The revision: one digit.
    pub minor: u32,
}

/// Which instructions an architecture has beyond the portable ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Suffix {
    /// Only the portable instructions: `90`.
    None,
    /// Also those of the GPU's family: `100f`.
    Family,
    /// Also those of exactly this GPU: `90a`.
    Specific,
}

/// What follows `sm_` or `compute_` in nvcc's names: `86`, `90a`, `100f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    /// The GPU that it is named after.
    pub capability: Capability,
    /// The `a` or `f` that follows the number.
    pub suffix: Suffix,
}

/// Text that names no architecture.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParseArchError(String);

impl ParseArchError {
    pub(super) fn new(text: &str, variable: Option<&str>, hint: &str) -> Self {
        let origin = in_variable(&variable);
        Self(format!(
            "cannot read `{text}`{origin} as an architecture\nhint: {hint}"
        ))
    }
}

/// The part of a message that names the environment variable that a list came from.
pub(super) fn in_variable(variable: &Option<&str>) -> String {
    variable.map_or_else(String::new, |name| format!(" (in {name})"))
}

impl Capability {
    /// `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// The capability that nvcc writes as `number`: 86 is 8.6.
    pub const fn from_number(number: u32) -> Self {
        Self::new(number / 10, number % 10)
    }

    /// The number in nvcc's names: 8.6 is 86.
    pub const fn number(self) -> u32 {
        self.major * 10 + self.minor
    }

    /// Whether it is the GPU of a Tegra chip.
    pub fn is_tegra(self) -> bool {
        TEGRA.contains(&self.number())
    }

    /// Whether this GPU shares machine code with no other GPU, when `toolkit` builds the code. An
    /// unknown toolkit counts as an old one.
    pub fn is_binary_incompatible(self, toolkit: Option<Version>) -> bool {
        self.is_tegra() && toolkit < Some(TEGRA_UNIFIED)
    }
}

impl Arch {
    /// Whether the machine code that `toolkit` builds for this architecture runs on `gpu`.
    pub fn machine_code_runs_on(self, gpu: Capability, toolkit: Option<Version>) -> bool {
        let are_incompatible =
            self.capability.is_binary_incompatible(toolkit) || gpu.is_binary_incompatible(toolkit);
        gpu == self.capability || (self.is_supported_by(gpu) && !are_incompatible)
    }

    /// Whether PTX for this architecture can be compiled for `gpu`, given a new enough driver.
    pub fn ptx_runs_on(self, gpu: Capability) -> bool {
        match self.suffix {
            Suffix::None => gpu >= self.capability,
            Suffix::Family | Suffix::Specific => self.is_supported_by(gpu),
        }
    }

    /// Whether `gpu` is of this architecture's generation, and has all its instructions.
    pub(super) fn is_supported_by(self, gpu: Capability) -> bool {
        let is_later = gpu.major == self.capability.major && gpu > self.capability;
        gpu == self.capability
            || match self.suffix {
                Suffix::None => is_later,
                // Each Tegra is a family of its own.
                Suffix::Family => is_later && !self.capability.is_tegra() && !gpu.is_tegra(),
                Suffix::Specific => false,
            }
    }

    /// Reads `90`, `9.0`, `90a` or `10.0f`.
    pub(super) fn from_digits(text: &str) -> Option<Self> {
        let (digits, suffix) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
            (Some(digits), _) => (digits, Suffix::Specific),
            (_, Some(digits)) => (digits, Suffix::Family),
            _ => (text, Suffix::None),
        };
        let (major, minor) = (digits.split_once('.'))
            .or_else(|| digits.split_at_checked(digits.len().checked_sub(1)?))?;
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let is_valid_major = is_number(major) && major.len() <= 2 && !major.starts_with('0');
        if !is_valid_major || !is_number(minor) || minor.len() != 1 {
            return None;
        }
        let capability = Capability::new(major.parse().ok()?, minor.parse().ok()?);
        Some(Self { capability, suffix })
    }
}

impl From<Capability> for Arch {
    fn from(capability: Capability) -> Self {
        Self {
            capability,
            suffix: Suffix::None,
        }
    }
}

/// Reads `90`, `9.0`, `sm_90a` or `compute_100f`.
impl FromStr for Arch {
    type Err = ParseArchError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text
            .strip_prefix("sm_")
            .or_else(|| text.strip_prefix("compute_"));
        Self::from_digits(digits.unwrap_or(text))
            .ok_or_else(|| ParseArchError::new(text, None, "write one such as 86, 9.0 or sm_90a"))
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

impl Serialize for Capability {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Without a prefix: `90a`.
impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.suffix {
            Suffix::None => "",
            Suffix::Family => "f",
            Suffix::Specific => "a",
        };
        write!(formatter, "{}{letter}", self.capability.number())
    }
}
