//! How a user names a device.

use std::fmt;
use std::str::FromStr;

use gpumake_toolchain::Language;
use serde::{Deserialize, Serialize};

/// `cuda[:DEVICE]` or `opencl[:PLATFORM[:DEVICE]]`. Numbers count from 0, and default to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the grammar above describes them")]
pub enum Selector {
    Cuda { device: u16 },
    OpenCl { platform: u16, device: u16 },
}

impl Selector {
    pub(crate) fn language(self) -> Language {
        match self {
            Self::Cuda { .. } => Language::Cuda,
            Self::OpenCl { .. } => Language::OpenCl,
        }
    }
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let lower = text.to_lowercase();
        let mut parts = lower.split(':').map(str::trim);
        let language = parts.next();
        let numbers: Result<Vec<u16>, _> = parts.map(str::parse).collect();
        let (platform, device) = match (language, numbers.as_deref()) {
            (Some("cuda"), Ok([])) => return Ok(Self::Cuda { device: 0 }),
            (Some("cuda"), Ok(&[device])) => return Ok(Self::Cuda { device }),
            (Some("opencl"), Ok([])) => (0, 0),
            (Some("opencl"), Ok(&[platform])) => (platform, 0),
            (Some("opencl"), Ok(&[platform, device])) => (platform, device),
            _ => {
                return Err(
                    "expected `cuda[:DEVICE]` or `opencl[:PLATFORM[:DEVICE]]`, with numbers",
                );
            }
        };
        Ok(Self::OpenCl { platform, device })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&match self {
            Self::Cuda { device } => format!("cuda:{device}"),
            Self::OpenCl { platform, device } => format!("opencl:{platform}:{device}"),
        })
    }
}
