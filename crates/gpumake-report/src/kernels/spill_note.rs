//! The note in a build's summary about kernels that spill registers.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use gpumake_toolchain::binary::{self, Architecture};

use super::row::{Launch, Row};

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

impl SpillNote {
    /// The note for binaries that were just built, if any kernel in them spills.
    /// It starts no program, and passes over what it cannot read: a note must not fail a build.
    pub fn of(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Option<Self> {
        let images = files
            .into_iter()
            .flat_map(|file| binary::images(file.as_ref()).unwrap_or_default());
        let rows = images.flat_map(|image| {
            Row::all_in(&image, Path::new(""), Launch::default()).unwrap_or_default()
        });
        let spilling = Vec::from_iter(rows.filter(Row::spills).map(|row| SpillingKernel {
            store_bytes: row.all_spill_store_bytes(),
            symbol: row.symbol,
            arch: row.arch,
        }));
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
