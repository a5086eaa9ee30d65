//! The GPUs of this machine, from NVIDIA's driver, which is loaded at run time.

#![allow(unsafe_code, reason = "the driver is a C library")]

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::OnceLock;

use libloading::Library;
use serde::Serialize;

use crate::arch::Capability;
use crate::{Environment, Version};

const DRIVER_LIBRARY: &str = "libcuda.so.1";
const ERROR_NO_DEVICE: c_int = 100;
const ATTRIBUTE_MAJOR: c_int = 75;
const ATTRIBUTE_MINOR: c_int = 76;

/// NVIDIA's driver, and the GPUs that it shows to this process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Driver {
    /// The newest CUDA release whose PTX this driver can compile.
    pub version: Version,
    /// The GPUs, in the driver's order. `CUDA_VISIBLE_DEVICES` can leave none.
    pub gpus: Vec<Gpu>,
}

/// One GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gpu {
    /// The product's name.
    pub name: String,
    /// Its compute capability.
    pub capability: Capability,
}

/// Why the GPUs cannot be listed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DriverError {
    /// The driver's library cannot be loaded.
    #[error("no NVIDIA driver is installed")]
    Absent,
    /// The library is not a whole driver.
    #[error("{DRIVER_LIBRARY} has no function {0}")]
    Incomplete(&'static str),
    /// A call failed.
    #[error("the NVIDIA driver's {function} failed with error {code}")]
    Failed {
        /// The driver's function.
        function: &'static str,
        /// Its `CUresult`.
        code: c_int,
    },
    /// The driver's answer cannot be right.
    #[error("the NVIDIA driver reports the compute capability {0}.{1}, which no GPU has")]
    Nonsense(c_int, c_int),
}

impl Driver {
    /// Asks the driver, once for each process. This initialises CUDA, which can take a second.
    pub fn probe(environment: &Environment) -> Result<Self, DriverError> {
        static ANSWER: OnceLock<Result<Driver, DriverError>> = OnceLock::new();
        environment.note("CUDA_VISIBLE_DEVICES");
        let ask = || {
            Ok(Self {
                version: Self::version()?,
                gpus: gpus()?,
            })
        };
        ANSWER.get_or_init(ask).clone()
    }

    /// The newest CUDA release that the driver knows. This touches no GPU, and is quick.
    pub fn version() -> Result<Version, DriverError> {
        let mut number = 0;
        // SAFETY: the signature is cuda.h's, and the pointer is to a live integer.
        unsafe {
            call(
                "cuDriverGetVersion",
                |get: unsafe extern "C" fn(*mut c_int) -> c_int| get(&mut number),
            )
        }?;
        let number = number.unsigned_abs();
        Ok(Version::new(number / 1000, number % 1000 / 10))
    }
}

fn gpus() -> Result<Vec<Gpu>, DriverError> {
    // SAFETY: the signature is cuda.h's, and the flags must be zero.
    match unsafe {
        call("cuInit", |init: unsafe extern "C" fn(c_uint) -> c_int| {
            init(0)
        })
    } {
        Err(DriverError::Failed { code, .. }) if code == ERROR_NO_DEVICE => return Ok(Vec::new()),
        other => other?,
    }
    let mut count = 0;
    // SAFETY: the signature is cuda.h's, and the pointer is to a live integer.
    unsafe {
        call(
            "cuDeviceGetCount",
            |get: unsafe extern "C" fn(*mut c_int) -> c_int| get(&mut count),
        )
    }?;
    (0..count).map(gpu).collect()
}

fn gpu(ordinal: c_int) -> Result<Gpu, DriverError> {
    type Get = unsafe extern "C" fn(*mut c_int, c_int) -> c_int;
    let mut device = 0;
    // SAFETY: the signature is cuda.h's, and the pointer is to a live integer.
    unsafe { call("cuDeviceGet", |get: Get| get(&mut device, ordinal)) }?;
    let major = attribute(device, ATTRIBUTE_MAJOR)?;
    let minor = attribute(device, ATTRIBUTE_MINOR)?;
    // Emulators report 9999.9999.
    if !(1..100).contains(&major) || !(0..10).contains(&minor) {
        return Err(DriverError::Nonsense(major, minor));
    }
    Ok(Gpu {
        name: name(device)?,
        capability: Capability::new(major.unsigned_abs(), minor.unsigned_abs()),
    })
}

fn attribute(device: c_int, attribute: c_int) -> Result<c_int, DriverError> {
    type Get = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;
    let mut value = 0;
    // SAFETY: the signature is cuda.h's, and the pointer is to a live integer.
    unsafe {
        call("cuDeviceGetAttribute", |get: Get| {
            get(&mut value, attribute, device)
        })
    }?;
    Ok(value)
}

fn name(device: c_int) -> Result<String, DriverError> {
    type Get = unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int;
    const LENGTH: c_int = 256;
    let mut buffer = [0_u8; LENGTH as usize];
    // SAFETY: the signature is cuda.h's, and the buffer has the length that is passed with it.
    unsafe {
        call("cuDeviceGetName", |get: Get| {
            get(buffer.as_mut_ptr().cast(), LENGTH, device)
        })
    }?;
    let name = CStr::from_bytes_until_nul(&buffer).unwrap_or_default();
    Ok(name.to_string_lossy().into_owned())
}

/// Looks up a function of the driver, lets `invoke` call it, and checks its result.
///
/// # Safety
/// `F` must be the type of the function.
unsafe fn call<F: Copy>(
    function: &'static str,
    invoke: impl FnOnce(F) -> c_int,
) -> Result<(), DriverError> {
    // The driver starts threads, so it is never unloaded.
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: the driver is made to be loaded at run time, as every CUDA program does.
    let library = LIBRARY.get_or_init(|| unsafe { Library::new(DRIVER_LIBRARY) }.ok());
    let library = library.as_ref().ok_or(DriverError::Absent)?;
    // SAFETY: the caller vouches for the type.
    let symbol = unsafe { library.get::<F>(function.as_bytes()) };
    match invoke(*symbol.map_err(|_| DriverError::Incomplete(function))?) {
        0 => Ok(()),
        code => Err(DriverError::Failed { function, code }),
    }
}
