//! The note in a build's summary about kernels that spill registers.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use gpumake_toolchain::arch::Arch;
use gpumake_toolchain::binary::{self, Format};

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
    arch: Arch,
}

impl SpillNote {
    /// The note for objects, cubins or fatbins that were just built, if any kernel in them spills.
    /// It starts no program, and passes over what it cannot read: a note must not fail a build.
    pub fn of(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Option<Self> {
        let images = files
            .into_iter()
            .flat_map(|file| binary::images(file.as_ref()).unwrap_or_default());
        let cubins = images
            .filter(|image| image.format == Format::Cubin)
            .filter_map(|image| image.cubin().ok());
        let mut spilling = Vec::new();
        for cubin in cubins {
            spilling.extend(cubin.kernels.into_iter().filter_map(|kernel| {
                (kernel.spills.any() || kernel.callee_spills.any()).then_some(SpillingKernel {
                    store_bytes: kernel.spills.store_bytes + kernel.callee_spills.store_bytes,
                    symbol: kernel.symbol,
                    arch: cubin.arch,
                })
            }));
        }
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
            "{name} ({} bytes on sm_{}); see `gpumake kernels --spills`",
            self.worst.store_bytes, self.worst.arch
        )
    }
}
