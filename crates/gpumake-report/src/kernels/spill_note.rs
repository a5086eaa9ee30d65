//! The note in a build's summary about kernels that spill registers.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use gpumake_toolchain::binary::{self, Architecture, Error, Format, Image};

/// The kernels that spill, of those in some files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpillNote {
    count: usize,
    worst: SpillingKernel,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct SpillingKernel {
    store_bytes: u64,
    symbol: String,
    arch: Architecture,
}

impl SpillingKernel {
    fn all_in(image: &Image) -> Result<Vec<Self>, Error> {
        let new = |symbol, store_bytes| Self {
            store_bytes,
            symbol,
            arch: image.arch,
        };
        Ok(match image.format {
            Format::Cubin => (image.cubin()?.kernels.into_iter())
                .filter(|it| it.spills.any() || it.callee_spills.any())
                .map(|it| {
                    new(
                        it.symbol,
                        it.spills.store_bytes + it.callee_spills.store_bytes,
                    )
                })
                .collect(),
            Format::CodeObject => (image.code_object()?.kernels.iter())
                .filter(|it| it.spill_store_bytes() > 0)
                .map(|it| new(it.symbol.clone(), it.spill_store_bytes()))
                .collect(),
            _ => Vec::new(),
        })
    }
}

impl SpillNote {
    /// The note for binaries that were just built, if any kernel in them spills.
    /// It starts no program, and passes over what it cannot read: a note must not fail a build.
    pub fn of(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Option<Self> {
        let images = files
            .into_iter()
            .flat_map(|file| binary::images(file.as_ref()).unwrap_or_default());
        let spilling = images.flat_map(|image| SpillingKernel::all_in(&image).unwrap_or_default());
        let spilling = Vec::from_iter(spilling);
        Some(Self {
            count: BTreeSet::from_iter(spilling.iter().map(|it| &it.symbol)).len(),
            worst: spilling.into_iter().max()?,
        })
    }
}

impl fmt::Display for SpillNote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = binary::demangle(&self.worst.symbol);
        match self.count {
            1 => write!(formatter, "1 kernel spills registers: ")?,
            count => write!(formatter, "{count} kernels spill registers, most of all ")?,
        }
        write!(
            formatter,
            "{name} ({} bytes on {}); see `gpumake kernels --spills`",
            self.worst.store_bytes,
            self.worst.arch.name()
        )
    }
}
