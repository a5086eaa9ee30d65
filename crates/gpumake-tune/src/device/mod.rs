//! The devices that kernels are tuned on, with a backend for CUDA and one for OpenCL.
//!
//! Drivers are loaded at run time and only in worker processes, where a crash costs nothing.

mod backend;
mod cuda;
mod opencl;
mod properties;
mod selector;

use gpumake_toolchain::Language;

pub(crate) use backend::{Backend, Binding, BufferId, Compile, DeviceError, Program};
pub use properties::Device;
pub use selector::Selector;

/// The devices that this machine has for `language`.
pub(crate) fn list(language: Language) -> Result<Vec<Device>, DeviceError> {
    match language {
        Language::Cuda => cuda::list(),
        Language::OpenCl => opencl::list(),
        Language::C | Language::Cxx | Language::Hip => Ok(Vec::new()),
    }
}

/// Opens a device that [`list`] gave.
pub(crate) fn open(selector: Selector) -> Result<Box<dyn Backend>, DeviceError> {
    Ok(match selector {
        Selector::Cuda { device } => Box::new(cuda::Cuda::open(device)?),
        Selector::OpenCl { .. } => Box::new(opencl::OpenCl::open(selector)?),
    })
}
