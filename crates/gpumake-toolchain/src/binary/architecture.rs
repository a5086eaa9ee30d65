//! What an image was compiled for, whichever vendor makes the GPU.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::arch::Arch;
use crate::arch::TargetId;

/// An architecture of either vendor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Architecture {
    /// NVIDIA's: `sm_90a`.
    Nvidia(Arch),
    /// AMD's: `gfx90a:xnack+`.
    Amd(TargetId),
}

impl Architecture {
    /// The name of its machine code: `sm_90a` or `gfx90a:xnack+`.
    pub fn name(self) -> String {
        match self {
            Self::Nvidia(arch) => format!("sm_{arch}"),
            Self::Amd(target) => target.to_string(),
        }
    }
}

/// As in a list of architectures: `90a` or `gfx90a:xnack+`.
impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nvidia(arch) => arch.fmt(formatter),
            Self::Amd(target) => target.fmt(formatter),
        }
    }
}

impl FromStr for Architecture {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if TargetId::is_meant_by(text) {
            return text.parse().map(Self::Amd);
        }
        text.parse().map(Self::Nvidia).map_err(|_| {
            format!("`{text}` is not an architecture such as 86, 9.0, sm_90a or gfx90a")
        })
    }
}

impl Serialize for Architecture {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.name())
    }
}

impl<'de> Deserialize<'de> for Architecture {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(de::Error::custom)
    }
}
