//! The forms in which a source can be embedded.

use super::EmbedError;
use crate::arch::{Archs, Target};

/// What a source is compiled to before it is embedded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    /// Machine code for every listed GPU, and PTX.
    #[default]
    Fatbin,
    /// PTX for the oldest listed architecture.
    Ptx,
    /// Machine code for one architecture.
    Cubin,
    /// OptiX IR for the oldest listed architecture.
    OptixIr,
    /// The source itself, with its local includes inlined.
    Source,
}

impl Format {
    /// The extension of a file in this format.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Fatbin => "fatbin",
            Self::Ptx => "ptx",
            Self::Cubin => "cubin",
            Self::OptixIr => "optixir",
            Self::Source => "src",
        }
    }

    /// The extension of a file that HIP is compiled to: a bundle of code objects, or one.
    pub fn hip_extension(self) -> &'static str {
        match self {
            Self::Fatbin => "hipfb",
            Self::Cubin => "hsaco",
            _ => self.extension(),
        }
    }

    /// nvcc's mode and architecture arguments. [`Self::Source`] is not compiled, and has none.
    pub fn nvcc_args(self, archs: &Archs) -> Result<Vec<String>, EmbedError> {
        let (mode, targets) = match self {
            Self::Source => return Ok(Vec::new()),
            Self::Fatbin => ("-fatbin", archs.targets().collect()),
            Self::Ptx => ("-ptx", Vec::from_iter(archs.for_ptx())),
            Self::OptixIr => ("-optix-ir", Vec::from_iter(archs.for_ptx())),
            Self::Cubin if archs.is_default() || archs.machine_code().len() == 1 => {
                ("-cubin", archs.machine_code())
            }
            Self::Cubin => return Err(EmbedError::CubinArchs(archs.clone())),
        };
        Ok(std::iter::once(mode.to_owned())
            .chain(targets.into_iter().map(Target::arg))
            .collect())
    }
}
