//! The GPU code in one file, and whether it runs on a GPU.

mod amd;
mod compatibility;
mod mismatch;
mod nvidia;
mod target_gpu;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gpumake_toolchain::Version;
use gpumake_toolchain::binary::{self, Compression, Error, Format, Image, Search};
use serde::Serialize;

pub use compatibility::{Compatibility, FailingModules};
pub use target_gpu::{Model, TargetGpu, driver_version};

/// What a file holds.
#[derive(Debug, Serialize)]
pub struct Inspection {
    /// The file.
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    pub file: PathBuf,
    /// How many modules it has: about one for each source file.
    pub modules: usize,
    /// Its images, added up by format and architecture.
    pub archs: Vec<ArchTotal>,
    /// Its images, in order.
    pub images: Vec<ImageInfo>,
    /// Whether it runs on each GPU that was asked about.
    pub gpus: Vec<Compatibility>,
    /// Why there was no GPU to ask about, if there was none.
    #[serde(skip)]
    pub why_no_gpu: Option<String>,
}

/// The images of one format and architecture.
#[derive(Debug, Serialize)]
pub struct ArchTotal {
    /// The kind of code.
    pub format: Format,
    /// The architecture, as the compiler names it.
    pub arch: String,
    /// How many there are.
    pub images: usize,
    /// Their size once expanded.
    pub bytes: u64,
    /// Their size in the file.
    pub stored_bytes: u64,
}

/// One image. [`Image`] describes the fields.
#[derive(Debug, Serialize)]
#[allow(missing_docs, reason = "these are the fields of `Image`")]
pub struct ImageInfo {
    pub module: usize,
    pub member: Option<String>,
    pub format: Format,
    pub arch: String,
    pub version: String,
    pub relocatable: bool,
    pub compression: Compression,
    pub bytes: u64,
    pub stored_bytes: u64,
}

impl Inspection {
    /// Inspects a file, for the `named` GPUs or else this machine's. If the compilers' sections
    /// hold no code, all of its data is searched.
    pub fn of(
        path: &Path,
        search: Search,
        named: &[Model],
        driver: Option<Version>,
    ) -> Result<Self, Error> {
        let images = named_images(path, search)?;
        let chosen = TargetGpu::choose(named, driver, &images);
        let devices = match &chosen {
            Ok(devices) if !images.is_empty() => devices.as_slice(),
            _ => &[],
        };
        let fits = devices
            .iter()
            .map(|device| Compatibility::of(&images, device));
        Ok(Self {
            file: path.to_owned(),
            modules: images.last().map_or(0, |image| image.module + 1),
            archs: totals(&images),
            gpus: fits.collect::<Result<_, _>>()?,
            images: images.iter().map(ImageInfo::new).collect(),
            why_no_gpu: chosen.err(),
        })
    }

    /// Whether it was checked against at least one GPU, and runs on all of them.
    pub fn runs(&self) -> bool {
        !self.gpus.is_empty() && self.gpus.iter().all(|fit| fit.runs)
    }
}

impl ImageInfo {
    fn new(image: &Image) -> Self {
        Self {
            module: image.module,
            member: image.member.clone(),
            format: image.format,
            arch: image.arch_name(),
            version: format!("{}.{}", image.version.0, image.version.1),
            relocatable: image.relocatable,
            compression: image.compression,
            bytes: image.bytes,
            stored_bytes: image.stored_bytes,
        }
    }
}

/// The images of a file that the user named. If the compilers' sections hold none, its data is
/// searched.
pub(crate) fn named_images(path: &Path, search: Search) -> Result<Vec<Image>, Error> {
    let images = binary::images_with(path, search)?;
    if images.is_empty() && search == Search::Registered {
        return binary::images_with(path, Search::Everywhere);
    }
    Ok(images)
}

fn totals(images: &[Image]) -> Vec<ArchTotal> {
    let mut totals = BTreeMap::new();
    for image in images {
        let total = totals
            .entry((image.format, image.arch))
            .or_insert(ArchTotal {
                format: image.format,
                arch: image.arch_name(),
                images: 0,
                bytes: 0,
                stored_bytes: 0,
            });
        total.images += 1;
        total.bytes = total.bytes.saturating_add(image.bytes);
        total.stored_bytes += image.stored_bytes;
    }
    totals.into_values().collect()
}
