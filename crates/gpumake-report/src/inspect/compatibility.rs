//! Whether the driver would find an image for a GPU in each of a file's modules, and if not, why.

use std::collections::{BTreeMap, BTreeSet};

use gpumake_toolchain::Version;
use gpumake_toolchain::arch::{Capability, Suffix};
use gpumake_toolchain::binary::{Compression, Error, Format, Image};
use serde::Serialize;

use super::TargetGpu;

/// The first driver that expands Zstandard, by nvcc's notes on `--compress-mode`.
const ZSTD_DRIVER: Version = Version::new(12, 4);

/// Whether a file's code runs on one GPU.
#[derive(Debug, Serialize)]
pub struct Compatibility {
    /// The GPU.
    #[serde(flatten)]
    pub device: TargetGpu,
    /// Whether every module has an image that runs.
    pub runs: bool,
    /// How many modules have machine code for it.
    pub machine_code_modules: usize,
    /// How many have only PTX for it, which the driver compiles as it loads them.
    pub ptx_modules: usize,
    /// The modules that have neither, grouped by the reasons.
    pub problems: Vec<FailingModules>,
}

/// Modules that do not run, all for the same reasons.
#[derive(Debug, Serialize)]
pub struct FailingModules {
    /// How many there are.
    pub modules: usize,
    /// The members of an archive that hold them.
    pub members: BTreeSet<String>,
    /// Why each of their images does not run.
    pub reasons: Vec<String>,
    /// The driver that would run them as they are, if one would.
    pub needs_driver: Option<Version>,
}

/// What keeps one image from running.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mismatch {
    Gpu(String),
    Driver(Version, String),
}

impl Compatibility {
    pub(super) fn of(images: &[Image], device: &TargetGpu) -> Result<Self, Error> {
        let (mut machine_code, mut ptx) = (0, 0);
        let mut failures = BTreeMap::<_, Vec<&Image>>::new();
        for module in images.chunk_by(|a, b| a.module == b.module) {
            match choose(module, device)? {
                Ok(Format::Cubin) => machine_code += 1,
                Ok(_) => ptx += 1,
                Err(mismatches) => failures.entry(mismatches).or_default().push(&module[0]),
            }
        }
        let mut problems: Vec<_> = failures.into_iter().map(FailingModules::new).collect();
        problems.sort_by_key(|problem| std::cmp::Reverse(problem.modules));
        Ok(Self {
            device: device.clone(),
            runs: problems.is_empty(),
            machine_code_modules: machine_code,
            ptx_modules: ptx,
            problems,
        })
    }
}

impl FailingModules {
    fn new((mismatches, modules): (Vec<Mismatch>, Vec<&Image>)) -> Self {
        let needs = mismatches.iter().filter_map(|mismatch| match mismatch {
            Mismatch::Driver(version, _) => Some(*version),
            Mismatch::Gpu(_) => None,
        });
        Self {
            modules: modules.len(),
            members: modules.iter().flat_map(|it| it.member.clone()).collect(),
            needs_driver: needs.min(),
            reasons: (mismatches.into_iter())
                .map(|(Mismatch::Gpu(reason) | Mismatch::Driver(_, reason))| reason)
                .collect(),
        }
    }
}

/// The format that the driver would load a module from, or what is wrong with each image.
fn choose(module: &[Image], device: &TargetGpu) -> Result<Result<Format, Vec<Mismatch>>, Error> {
    let mut images: Vec<_> = module.iter().collect();
    images.sort_by_key(|image| (image.format, image.arch));
    let mut mismatches = Vec::new();
    for image in images {
        let mismatch = match (wrong_gpu(image, device.capability)?, device.driver) {
            (Some(reason), _) => Some(Mismatch::Gpu(reason)),
            (None, Some(driver)) => old_driver(image, driver)?,
            (None, None) => None,
        };
        match mismatch {
            Some(mismatch) => mismatches.push(mismatch),
            None => return Ok(Ok(image.format)),
        }
    }
    mismatches.dedup();
    Ok(Err(mismatches))
}

fn wrong_gpu(image: &Image, gpu: Capability) -> Result<Option<String>, Error> {
    let (arch, name) = (image.arch, image.arch_name());
    let first = arch.capability;
    // The toolkit's version matters only for Tegra, and reading it means expanding the image.
    let toolkit = match image.format {
        Format::Cubin if first.is_tegra() || (gpu.is_tegra() && gpu.major == first.major) => {
            image.cubin()?.toolkit
        }
        _ => None,
    };
    let kind = match image.format {
        Format::Cubin if arch.machine_code_runs_on(gpu, toolkit) => return Ok(None),
        Format::Ptx if arch.ptx_runs_on(gpu) => return Ok(None),
        Format::Cubin => "machine code",
        Format::Ptx => "PTX",
        Format::LtoIr => return Ok(Some(format!("{name} is only input for a device link"))),
        Format::Other => {
            return Ok(Some(format!(
                "{name} is of a kind that gpumake does not know"
            )));
        }
    };
    let reason = match (image.format, arch.suffix) {
        (Format::Ptx, Suffix::None) => format!("needs {first} or later"),
        _ if arch.suffix == Suffix::Specific || first.is_binary_incompatible(toolkit) => {
            format!("runs only on {first}")
        }
        _ if gpu.major == first.major && gpu > first => {
            format!("is not supported on {gpu}, a Tegra, which needs code of its own")
        }
        _ => format!("runs only on {first} and later {}.x", first.major),
    };
    Ok(Some(format!("{name} {kind} {reason}")))
}

fn old_driver(image: &Image, driver: Version) -> Result<Option<Mismatch>, Error> {
    let code = match image.format {
        Format::Ptx => {
            let (major, minor) = image.version;
            Some((ptx_release(major, minor), format!("is PTX {major}.{minor}")))
        }
        _ => cubin_toolkit(image, driver)?.map(|toolkit| {
            let first_of_major = Version::new(toolkit.major, 0);
            (first_of_major, format!("was built with CUDA {toolkit}"))
        }),
    };
    let compression = (image.compression == Compression::Zstd)
        .then(|| (ZSTD_DRIVER, "is compressed with Zstandard".to_owned()));
    let need = code.max(compression).filter(|(needed, _)| *needed > driver);
    Ok(need.map(|(needed, fact)| {
        let name = image.arch_name();
        let reason = format!("{name} {fact}, which needs a driver for CUDA {needed}");
        Mismatch::Driver(needed, reason)
    }))
}

/// The toolkit that made a cubin, unless its format's version shows that the driver is new
/// enough: that saves expanding every image of a large library.
fn cubin_toolkit(image: &Image, driver: Version) -> Result<Option<Version>, Error> {
    let newest_writer = match image.version {
        (1, ..=7) => 12,
        (1, 8) => 13,
        _ => u32::MAX,
    };
    if driver.major >= newest_writer {
        return Ok(None);
    }
    Ok(image.cubin()?.toolkit)
}

/// The CUDA release that introduced a version of the PTX ISA.
fn ptx_release(major: u16, minor: u16) -> Version {
    let (major, minor) = (u32::from(major), u32::from(minor));
    match (major, minor) {
        (..=5, _) => Version::new(8, 0),
        (6, ..=2) => Version::new(9, minor),
        (6, _) => Version::new(10, minor - 3),
        // CUDA 12.6 brought no new ISA.
        (8, 6..) => Version::new(12, minor + 1),
        _ => Version::new(major + 4, minor),
    }
}
