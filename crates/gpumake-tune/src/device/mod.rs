//! Devices, and the one seam between the tuner and their drivers.
//!
//! Drivers are loaded at run time and only in worker processes, where a crash costs nothing.

mod cuda;
mod library;
mod opencl;
mod opencl_api;
mod selector;

use std::ops::Range;

use gpumake_engine::{Digest, Key};
use gpumake_project::tuning::{Component, Element, Launch};
use gpumake_toolchain::Language;
use serde::{Deserialize, Serialize};

pub(crate) use opencl::compile as compile_opencl;
pub use selector::Selector;

/// What a device is, and what it can do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// How to ask for it.
    pub selector: Selector,
    /// Its maker.
    pub vendor: String,
    /// Such as `sm_90`; or `gpu` or `cpu`, where the driver tells no more.
    pub architecture: String,
    /// Its name.
    pub name: String,
    /// The driver's version.
    pub driver: String,
    /// What tells it from its twins, however it is numbered or reached, if the driver says.
    pub(crate) uuid: Option<[u8; 16]>,
    pub(crate) has_half: bool,
    pub(crate) has_double: bool,
    /// The most threads in a block, in all and along each axis.
    pub(crate) thread_limit: u64,
    pub(crate) block_limits: [u64; 3],
    pub(crate) grid_limits: [u64; 3],
    pub(crate) shared_limit: u64,
    pub(crate) memory: u64,
}

impl Device {
    /// `key` with what tells one kind of device and driver from another.
    pub(crate) fn identify(&self, key: Key) -> Key {
        key.setting("vendor", &self.vendor)
            .setting("device", &self.name)
            .setting("driver", &self.driver)
    }

    /// Equal for the same piece of hardware.
    pub(crate) fn hardware(&self) -> Digest {
        match self.uuid {
            Some(uuid) => Digest::of(uuid),
            None => Digest::of(format!("{} {}", self.selector, self.name)),
        }
    }

    /// Whether it computes on the cores that compile, so that the two would disturb each other.
    pub(crate) fn is_processor(&self) -> bool {
        self.architecture == "cpu"
    }

    pub(crate) fn supports(&self, precision: Element) -> bool {
        match precision.component {
            Component::Half => self.has_half,
            Component::Double => self.has_double,
            _ => true,
        }
    }

    /// Why no kernel could be launched in this shape.
    pub(crate) fn refuses(&self, launch: &Launch) -> Option<String> {
        let axes = (0..3).flat_map(|axis| {
            [
                (
                    launch.block[axis],
                    self.block_limits[axis],
                    "threads along one axis of a block",
                ),
                (
                    launch.grid[axis],
                    self.grid_limits[axis],
                    "blocks along one axis",
                ),
            ]
        });
        let totals = [
            (launch.threads(), self.thread_limit, "threads in a block"),
            (
                launch.shared_bytes.unwrap_or(0),
                self.shared_limit,
                "bytes of shared memory",
            ),
        ];
        let (wanted, limit, what) = totals.into_iter().chain(axes).find(|row| row.0 > row.1)?;
        Some(format!("{wanted} {what}, and the device allows {limit}"))
    }
}

/// Why a driver did not do as asked.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Fault {
    /// It declined, and is still usable.
    #[error("{0}")]
    Refused(String),
    /// Something failed on the device.
    #[error("{0}")]
    Failed(String),
}

impl Fault {
    /// The same fault, from a call that runs nothing.
    fn refusal(self) -> Self {
        Self::Refused(self.to_string())
    }
}

/// A compiled kernel, and how to launch it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    pub(crate) code: Vec<u8>,
    pub(crate) function: String,
    pub(crate) launch: Launch,
}

impl Program {
    /// Equal for two programs that would do the same on the device.
    pub(crate) fn fingerprint(&self) -> String {
        let (code, function, launch) = (Digest::of(&self.code), &self.function, self.launch);
        Digest::of(format!("{code} {function} {launch:?}")).to_string()
    }
}

/// Counts a driver's buffers in the order that they were made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferId(usize);

/// An argument, ready for a launch.
#[derive(Clone, Debug)]
pub(crate) enum Binding {
    Scalar(Vec<u8>),
    Buffer(BufferId),
}

/// An open device.
pub(crate) trait Driver {
    /// Makes a buffer of `bytes`, of which kernels are given the part `exposed`.
    fn allocate(&mut self, bytes: usize, exposed: Range<usize>) -> Result<BufferId, Fault>;

    /// Frees every buffer.
    fn free_buffers(&mut self);

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<(), Fault>;

    fn read(&mut self, buffer: BufferId, offset: usize, bytes: &mut [u8]) -> Result<(), Fault>;

    /// Makes `program` the one that [`Self::run`] launches.
    fn load(&mut self, program: &Program, arguments: &[Binding]) -> Result<(), Fault>;

    /// Launches it `count` times, and gives each launch's microseconds by the device's clock.
    fn run(&mut self, count: u32) -> Result<Vec<f64>, Fault>;
}

/// The devices that this machine has for `language`.
pub(crate) fn list(language: Language) -> Result<Vec<Device>, Fault> {
    match language {
        Language::Cuda => cuda::list(),
        Language::OpenCl => opencl::list(),
        Language::C | Language::Cxx => Ok(Vec::new()),
    }
}

/// Opens a device that [`list`] gave.
pub(crate) fn open(selector: Selector) -> Result<Box<dyn Driver>, Fault> {
    Ok(match selector {
        Selector::Cuda { device } => Box::new(cuda::Cuda::open(device)?),
        Selector::OpenCl { .. } => Box::new(opencl::OpenCl::open(selector)?),
    })
}
