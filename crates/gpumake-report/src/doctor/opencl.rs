//! The OpenCL platforms of this machine, from the ICD loader, which is loaded at run time.

use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use serde::Serialize;

/// One vendor's OpenCL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Platform {
    /// Its name.
    pub name: String,
    /// Its `CL_PLATFORM_VERSION`.
    pub version: String,
    /// The names of its devices.
    pub devices: Vec<String>,
}

/// The installed platforms, or `None` if there is no OpenCL library.
pub(super) fn platforms() -> Option<Vec<Platform>> {
    let platforms = match opencl3::platform::get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => return None,
        // The loader reports an empty list as an error.
        found => found.unwrap_or_default(),
    };
    let text = |found: Result<String, ClError>| found.unwrap_or_default().trim().to_owned();
    let described = platforms.iter().map(|platform| {
        let ids = platform
            .get_devices(CL_DEVICE_TYPE_ALL)
            .into_iter()
            .flatten();
        Platform {
            name: text(platform.name()),
            version: text(platform.version()),
            devices: ids.map(|id| text(Device::new(id).name())).collect(),
        }
    });
    Some(described.collect())
}
