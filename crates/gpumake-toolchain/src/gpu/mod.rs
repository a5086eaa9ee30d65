//! The GPUs of this machine, from NVIDIA's driver, which is loaded at run time, and from AMD's.

pub mod amd;
pub mod cuda;

use std::sync::OnceLock;

use serde::Serialize;

use cuda::Device;
pub use cuda::DriverError;

use crate::arch::Capability;
use crate::{Environment, Version};

/// NVIDIA's driver, and the GPUs that it shows to this process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Driver {
    /// The newest CUDA release whose PTX this driver can compile.
    pub version: Version,
    /// The GPUs, in the driver's order. `CUDA_VISIBLE_DEVICES` can leave none.
    pub gpus: Vec<Gpu>,
}

/// One GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gpu {
    /// The product's name.
    pub name: String,
    /// Its compute capability.
    pub capability: Capability,
}

impl Driver {
    /// Asks the driver, once for each process. This initialises CUDA, which can take a second.
    pub fn probe(environment: &Environment) -> Result<Self, DriverError> {
        static ANSWER: OnceLock<Result<Driver, DriverError>> = OnceLock::new();
        environment.note("CUDA_VISIBLE_DEVICES");
        let ask = || {
            Ok(Self {
                version: Self::version()?,
                gpus: gpus()?,
            })
        };
        ANSWER.get_or_init(ask).clone()
    }

    /// The newest CUDA release that the driver knows. This touches no GPU, and is quick.
    pub fn version() -> Result<Version, DriverError> {
        let number = cuda::driver_version()?;
        Ok(Version::new(number / 1000, number % 1000 / 10))
    }
}

fn gpus() -> Result<Vec<Gpu>, DriverError> {
    match Device::all() {
        Err(DriverError::Failed { code, .. }) if code == cuda::ERROR_NO_DEVICE => Ok(Vec::new()),
        devices => devices?.into_iter().map(gpu).collect(),
    }
}

fn gpu(device: Device) -> Result<Gpu, DriverError> {
    Ok(Gpu {
        name: device.name()?,
        capability: device.capability()?,
    })
}
