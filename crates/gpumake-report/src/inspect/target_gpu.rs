//! The GPU and driver that a file is checked against: this machine's, or ones that a user names.

use std::collections::BTreeSet;
use std::str::FromStr;

use gpumake_toolchain::arch::{Arch, Capability, TargetId};
use gpumake_toolchain::binary::{Architecture, Image};
use gpumake_toolchain::gpu::{Driver, amd};
use gpumake_toolchain::{Environment, Version};
use serde::Serialize;

/// NVIDIA's products, by the number of their compute capability.
const NVIDIA_PRODUCTS: [(u32, &[&str]); 12] = [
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

/// AMD's products, by their processor.
const AMD_PRODUCTS: [(&str, &[&str]); 11] = [
    ("gfx906", &["mi50", "mi60"]),
    ("gfx908", &["mi100"]),
    ("gfx90a", &["mi210", "mi250", "mi250x"]),
    ("gfx942", &["mi300a", "mi300x", "mi325x"]),
    ("gfx950", &["mi350x", "mi355x"]),
    ("gfx1030", &["rx6800", "rx6800xt", "rx6900xt", "w6800"]),
    ("gfx1100", &["rx7900xt", "rx7900xtx", "w7800", "w7900"]),
    ("gfx1101", &["rx7700xt", "rx7800xt"]),
    ("gfx1102", &["rx7600"]),
    ("gfx1200", &["rx9060xt"]),
    ("gfx1201", &["rx9070", "rx9070xt"]),
];

/// What decides which code a GPU runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Model {
    /// An NVIDIA GPU's compute capability.
    #[serde(rename = "capability")]
    Nvidia(Capability),
    /// An AMD GPU's processor, and those of its features that are known.
    #[serde(rename = "target_id")]
    Amd(TargetId),
}

/// A GPU with a driver version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TargetGpu {
    /// The product's name, if the driver gave it.
    pub name: Option<String>,
    /// Its architecture.
    #[serde(flatten)]
    pub model: Model,
    /// The newest CUDA release that the driver supports. With `None`, the driver is not checked.
    pub driver: Option<Version>,
}

impl TargetGpu {
    /// The `named` GPUs, or else each model in this machine whose vendor `images` has code for.
    /// `driver` overrides the version of NVIDIA's driver. An error says why there is no GPU.
    pub(super) fn choose(
        named: &[Model],
        driver: Option<Version>,
        images: &[Image],
    ) -> Result<Vec<Self>, String> {
        let driver = driver.map(Version::release);
        let unnamed = |model| Self {
            name: None,
            model,
            driver: driver.filter(|_| matches!(model, Model::Nvidia(_))),
        };
        if !named.is_empty() {
            return Ok(named.iter().copied().map(unnamed).collect());
        }
        let is_amd = |image: &Image| matches!(image.arch, Architecture::Amd(_));
        let (mut devices, mut why_none) = (Vec::new(), String::new());
        if images.iter().any(is_amd) {
            devices.extend(
                BTreeSet::from_iter(amd::gpus())
                    .into_iter()
                    .map(Model::Amd)
                    .map(unnamed),
            );
            why_none = "this machine shows no AMD GPU".to_owned();
        }
        if images.is_empty() || !images.iter().all(is_amd) {
            why_none = match Driver::probe(&Environment::default()) {
                Ok(present) => {
                    devices.extend(Self::under(present, driver));
                    "the driver shows no GPU".to_owned()
                }
                Err(error) => error.to_string(),
            };
        }
        if devices.is_empty() {
            Err(why_none)
        } else {
            Ok(devices)
        }
    }

    fn under(mut present: Driver, driver: Option<Version>) -> impl Iterator<Item = Self> {
        present.gpus.dedup();
        present.gpus.into_iter().map(move |gpu| Self {
            name: Some(gpu.name),
            model: Model::Nvidia(gpu.capability),
            driver: driver.or(Some(present.version)),
        })
    }
}

/// Reads `8.6`, `86`, `sm_86`, `gfx90a:xnack-`, or a product such as `A100`, `RTX 4090` or `MI300X`.
impl FromStr for Model {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let product = text.replace([' ', '-'], "");
        let brands = ["nvidia", "amd", "instinct", "radeon", "pro"];
        let product = brands
            .iter()
            .fold(&*product, |rest, it| rest.trim_start_matches(it));
        if let Some(&(number, _)) = NVIDIA_PRODUCTS.iter().find(|it| it.1.contains(&product)) {
            return Ok(Self::Nvidia(Capability::from_number(number)));
        }
        let known = AMD_PRODUCTS.iter().find(|it| it.1.contains(&product));
        let text = known.map_or(&*text, |it| it.0);
        if TargetId::is_meant_by(text) {
            let id: TargetId = text.parse()?;
            return match id.processor.is_gpu() {
                true => Ok(Self::Amd(id)),
                false => Err(format!(
                    "{} stands for several GPUs; name one",
                    id.processor
                )),
            };
        }
        let arch = text.parse::<Arch>().map_err(|_| {
            "write a compute capability such as 8.6, a processor such as gfx90a, or a product such \
             as A100"
        })?;
        Ok(Self::Nvidia(arch.capability))
    }
}

/// Parses a driver's CUDA version. Rejects the driver's own version number, such as 550.54, which
/// would pass for a very new CUDA.
pub fn driver_version(text: &str) -> Result<Version, &'static str> {
    let version = text.parse().ok().filter(|it: &Version| it.major < 100);
    version.ok_or("write the CUDA version that nvidia-smi shows, such as 12.4")
}
