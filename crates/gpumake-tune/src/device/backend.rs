//! The interface that the CUDA and OpenCL backends implement.

use std::ops::Range;

use gpumake_engine::Digest;
use gpumake_project::tuning::Launch;
use serde::{Deserialize, Serialize};

/// Why a driver call failed.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum DeviceError {
    /// The driver rejected the request, and the device is still usable.
    #[error("{0}")]
    Refused(String),
    /// Something failed on the device.
    #[error("{0}")]
    Failed(String),
}

impl DeviceError {
    /// Reclassifies the error of a call that ran no kernel, and so left the device usable.
    pub(super) fn into_refusal(self) -> Self {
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
    /// A hash of the code, the kernel's name and the launch dimensions.
    pub(crate) fn fingerprint(&self) -> String {
        let (code, function, launch) = (Digest::of(&self.code), &self.function, self.launch);
        Digest::of(format!("{code} {function} {launch:?}")).to_string()
    }
}

/// The index of a buffer, in the order of allocation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferId(pub(super) usize);

/// An argument, ready for a launch.
#[derive(Clone, Debug)]
pub(crate) enum Binding {
    Scalar(Vec<u8>),
    Buffer(BufferId),
}

/// Makes a binary from a source and options, on any thread. A refusal holds the compiler's messages.
pub(crate) type Compile = Box<dyn FnOnce(&[u8], &str) -> Result<Vec<u8>, DeviceError> + Send>;

/// An open device.
pub(crate) trait Backend {
    /// The driver's own compiler, working in this device's context, if it has one.
    fn compiler(&self) -> Option<Compile> {
        None
    }

    /// Allocates a buffer of `bytes`. Kernels receive only the range `exposed` of it.
    fn allocate(&mut self, bytes: usize, exposed: Range<usize>) -> Result<BufferId, DeviceError>;

    /// Frees every buffer.
    fn free_buffers(&mut self);

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<(), DeviceError>;

    fn read(&mut self, buffer: BufferId, offset: usize, to: &mut [u8]) -> Result<(), DeviceError>;

    /// Makes `program` the one that [`Self::run`] launches.
    fn load(&mut self, program: &Program, arguments: &[Binding]) -> Result<(), DeviceError>;

    /// Launches the loaded program `count` times, and returns each launch's microseconds by the
    /// device's clock.
    fn run(&mut self, count: u32) -> Result<Vec<f64>, DeviceError>;
}
