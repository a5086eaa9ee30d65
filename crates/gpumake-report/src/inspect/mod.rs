//! The GPU code in one file, and whether it runs on a GPU.

mod device;
mod fit;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gpumake_toolchain::binary::{self, Compression, Error, Format, Image, Search};
use serde::Serialize;

pub use device::{Device, capability, driver_version};
pub use fit::{Fit, Problem};

/// What a file holds.
#[derive(Debug, Serialize)]
pub struct Inspection {
    /// The file.
    #[serde(serialize_with = "gpumake_engine::json_path::as_text")]
    pub file: PathBuf,
    /// How many modules it has: about one for each source file.
    pub modules: usize,
    /// Its images, added up by format and architecture.
    pub archs: Vec<Total>,
    /// Its images, in order.
    pub images: Vec<Listed>,
    /// Whether it runs on each GPU that was asked about.
    pub gpus: Vec<Fit>,
}

/// The images of one format and architecture.
#[derive(Debug, Serialize)]
pub struct Total {
    /// The kind of code.
    pub format: Format,
    /// The architecture, as nvcc names it.
    pub arch: String,
    /// How many there are.
    pub images: usize,
    /// Their size once expanded.
    pub bytes: u64,
    /// The room that they take in the file.
    pub stored_bytes: u64,
}

/// One image. [`Image`] describes the fields.
#[derive(Debug, Serialize)]
#[allow(missing_docs, reason = "these are the fields of `Image`")]
pub struct Listed {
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
    /// Inspects a file. One with no code where nvcc puts it is searched throughout.
    pub fn of(path: &Path, search: Search, devices: &[Device]) -> Result<Self, Error> {
        let images = named_images(path, search)?;
        let devices = if images.is_empty() { &[] } else { devices };
        let fits = devices.iter().map(|device| Fit::of(&images, device));
        Ok(Self {
            file: path.to_owned(),
            modules: images.last().map_or(0, |image| image.module + 1),
            archs: totals(&images),
            gpus: fits.collect::<Result<_, _>>()?,
            images: images.iter().map(Listed::new).collect(),
        })
    }

    /// Whether it was held against a GPU, and runs on every one.
    pub fn runs(&self) -> bool {
        !self.gpus.is_empty() && self.gpus.iter().all(|fit| fit.runs)
    }
}

impl Listed {
    fn new(image: &Image) -> Self {
        Self {
            module: image.module,
            member: image.member.clone(),
            format: image.format,
            arch: arch_name(image),
            version: format!("{}.{}", image.version.0, image.version.1),
            relocatable: image.relocatable,
            compression: image.compression,
            bytes: image.bytes,
            stored_bytes: image.stored_bytes,
        }
    }
}

/// The images of a file that was asked for by name, which may hold them as plain data.
pub(crate) fn named_images(path: &Path, search: Search) -> Result<Vec<Image>, Error> {
    let images = binary::images_with(path, search)?;
    if images.is_empty() && search == Search::Registered {
        return binary::images_with(path, Search::Everywhere);
    }
    Ok(images)
}

fn totals(images: &[Image]) -> Vec<Total> {
    let mut totals = BTreeMap::new();
    for image in images {
        let total = totals.entry((image.format, image.arch)).or_insert(Total {
            format: image.format,
            arch: arch_name(image),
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

fn arch_name(image: &Image) -> String {
    let prefix = match image.format {
        Format::Cubin | Format::Other => "sm",
        Format::Ptx => "compute",
        Format::LtoIr => "lto",
    };
    format!("{prefix}_{}", image.arch)
}
