//! A device's identity and limits.

use gpumake_engine::{Digest, Key};
use gpumake_project::tuning::{Component, Element, Launch};
use serde::{Deserialize, Serialize};

use super::Selector;

/// A device, as its driver describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// The value of `--device` that selects it.
    pub selector: Selector,
    /// The vendor's name.
    pub vendor: String,
    /// Such as `sm_90`; or `gpu` or `cpu`, where the driver tells no more.
    pub architecture: String,
    /// The product's name.
    pub name: String,
    /// The driver's version.
    pub driver: String,
    /// The same for one physical device through CUDA and OpenCL, if the driver reports it.
    pub(crate) uuid: Option<[u8; 16]>,
    pub(crate) has_half: bool,
    pub(crate) has_double: bool,
    pub(crate) max_threads_per_block: u64,
    pub(crate) max_block_dim: [u64; 3],
    pub(crate) max_grid_dim: [u64; 3],
    pub(crate) max_shared_bytes: u64,
    pub(crate) memory_bytes: u64,
}

impl Device {
    /// Adds the device's model and driver version to `key`.
    pub(crate) fn add_to_key(&self, key: Key) -> Key {
        key.setting("vendor", &self.vendor)
            .setting("device", &self.name)
            .setting("driver", &self.driver)
    }

    /// Identifies the physical device, so that two tuners can take turns on it.
    pub(crate) fn hardware_id(&self) -> Digest {
        match self.uuid {
            Some(uuid) => Digest::of(uuid),
            None => Digest::of(format!("{} {}", self.selector, self.name)),
        }
    }

    /// Whether the device is the CPU, where running compilers would disturb the timings.
    pub(crate) fn is_cpu(&self) -> bool {
        self.architecture == "cpu"
    }

    pub(crate) fn supports(&self, precision: Element) -> bool {
        match precision.component {
            Component::Half => self.has_half,
            Component::Double => self.has_double,
            _ => true,
        }
    }

    /// Describes the first limit of the device that `launch` exceeds, if there is one.
    pub(crate) fn exceeded_limit(&self, launch: &Launch) -> Option<String> {
        let (block, grid) = (self.max_block_dim, self.max_grid_dim);
        let (max_threads, max_shared) = (self.max_threads_per_block, self.max_shared_bytes);
        let shared = launch.shared_bytes.unwrap_or(0);
        let totals = [
            (launch.threads(), max_threads, "threads in a block"),
            (shared, max_shared, "bytes of shared memory"),
        ];
        let axes = (0..3).flat_map(|axis| {
            let (threads, blocks) = (launch.block[axis], launch.grid[axis]);
            [
                (threads, block[axis], "threads along one axis of a block"),
                (blocks, grid[axis], "blocks along one axis"),
            ]
        });
        let (wanted, limit, what) = totals.into_iter().chain(axes).find(|row| row.0 > row.1)?;
        Some(format!("{wanted} {what}, and the device allows {limit}"))
    }
}
