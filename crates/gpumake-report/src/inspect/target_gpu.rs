//! The GPU and driver that a file is checked against: this machine's, or ones that a user names.

use gpumake_toolchain::arch::{Arch, Capability};
use gpumake_toolchain::gpu::{Driver, DriverError};
use gpumake_toolchain::{Environment, Version};
use serde::Serialize;

/// Products, by the number of their compute capability.
const PRODUCTS: [(u32, &[&str]); 12] = [
    (60, &["p100"]),
    (61, &["p4", "p40", "gtx1060", "gtx1070", "gtx1080"]),
    (70, &["v100"]),
    (75, &["t4", "rtx2060", "rtx2070", "rtx2080"]),
    (80, &["a30", "a100", "a800"]),
    (
        86,
        &[
            "a10", "a10g", "a40", "rtx3060", "rtx3070", "rtx3080", "rtx3090",
        ],
    ),
    (87, &["orin"]),
    (
        89,
        &[
            "l4", "l40", "l40s", "rtx4060", "rtx4070", "rtx4080", "rtx4090",
        ],
    ),
    (90, &["h20", "h100", "h200", "h800", "gh200"]),
    (100, &["b100", "b200", "gb200"]),
    (103, &["b300", "gb300"]),
    (120, &["rtx5060", "rtx5070", "rtx5080", "rtx5090"]),
];

/// A GPU with a driver version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TargetGpu {
    /// The product's name, if the driver gave it.
    pub name: Option<String>,
    /// Its compute capability.
    pub capability: Capability,
    /// The newest CUDA release that the driver supports. With `None`, the driver is not checked.
    pub driver: Option<Version>,
}

impl TargetGpu {
    /// The `named` GPUs, or else each model in this machine. `driver` overrides the driver's
    /// version.
    pub fn choose(named: &[Capability], driver: Option<Version>) -> Result<Vec<Self>, DriverError> {
        let driver = driver.map(Version::release);
        if !named.is_empty() {
            let device = |&capability| Self {
                name: None,
                capability,
                driver,
            };
            return Ok(named.iter().map(device).collect());
        }
        let mut present = Driver::probe(&Environment::default())?;
        present.gpus.dedup();
        let devices = present.gpus.into_iter().map(|gpu| Self {
            name: Some(gpu.name),
            capability: gpu.capability,
            driver: driver.or(Some(present.version)),
        });
        Ok(devices.collect())
    }
}

/// Reads a GPU as `8.6`, `86`, `sm_86`, or a product such as `A100` or `RTX 4090`.
pub fn capability(text: &str) -> Result<Capability, String> {
    let text = text.trim().to_lowercase();
    let product = text.replace([' ', '-'], "");
    let product = product.trim_start_matches("nvidia");
    let known = PRODUCTS.iter().find(|(_, names)| names.contains(&product));
    known
        .map(|&(number, _)| Capability::from_number(number))
        .or_else(|| Some(text.parse::<Arch>().ok()?.capability))
        .ok_or_else(|| "write a compute capability such as 8.6, or a product such as A100".into())
}

/// Parses a driver's CUDA version. Rejects the driver's own version number, such as 550.54, which
/// would pass for a very new CUDA.
pub fn driver_version(text: &str) -> Result<Version, &'static str> {
    let version = text.parse().ok().filter(|it: &Version| it.major < 100);
    version.ok_or("write the CUDA version that nvidia-smi shows, such as 12.4")
}
