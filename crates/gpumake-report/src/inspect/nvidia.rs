//! Whether NVIDIA's driver can load one image on a GPU.

use gpumake_toolchain::Version;
use gpumake_toolchain::arch::{Arch, Capability, Suffix};
use gpumake_toolchain::binary::{Compression, Error, Format, Image};

use super::mismatch::{Mismatch, unknown_kind};

/// The first driver that expands Zstandard, by nvcc's notes on `--compress-mode`.
const ZSTD_DRIVER: Version = Version::new(12, 4);

/// What keeps an image for `arch` from running, if anything does.
pub(super) fn mismatch(
    image: &Image,
    arch: Arch,
    gpu: Capability,
    driver: Option<Version>,
) -> Result<Option<Mismatch>, Error> {
    match (wrong_gpu(image, arch, gpu)?, driver) {
        (Some(reason), _) => Ok(Some(Mismatch::Gpu(reason))),
        // What bitcode needs of a driver depends on the toolkit that links it.
        (None, Some(driver)) if image.format != Format::Bitcode => old_driver(image, driver),
        (None, _) => Ok(None),
    }
}

fn wrong_gpu(image: &Image, arch: Arch, gpu: Capability) -> Result<Option<String>, Error> {
    let name = image.arch_name();
    let first = arch.capability;
    // The toolkit's version matters only for Tegra, and reading it means expanding the image.
    let toolkit = match image.format {
        Format::Cubin if first.is_tegra() || (gpu.is_tegra() && gpu.major == first.major) => {
            image.cubin()?.toolkit
        }
        _ => None,
    };
    let kind = match image.format {
        Format::Cubin | Format::Bitcode if arch.machine_code_runs_on(gpu, toolkit) => {
            return Ok(None);
        }
        Format::Ptx if arch.ptx_runs_on(gpu) => return Ok(None),
        Format::Cubin => "machine code",
        Format::Ptx => "PTX",
        Format::Bitcode => "bitcode",
        Format::LtoIr => return Ok(Some(format!("{name} is only input for a device link"))),
        Format::CodeObject | Format::Spirv | Format::Other => return Ok(Some(unknown_kind(image))),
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
