//! The binding to CUDA's driver API: safe queries about devices, and the raw functions that the
//! tuner needs to launch kernels.
//!
//! The library is loaded at the first call and each function is looked up at its own, so gpumake
//! starts without a driver, and an old driver fails only the calls that it lacks.
//!
//! The `cudarc` crate does not fit here. It panics on a missing function, prefers `libcuda.so`,
//! which may be a toolkit's stub, and would be compiled by every user of `gpumake-build`.

#![allow(unsafe_code, reason = "the driver is a C library")]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use libloading::Library;

use crate::Platform;
use crate::arch::Capability;

const DRIVER_LIBRARY: &str = Platform::NATIVE.driver_library();
pub(super) const ERROR_NO_DEVICE: c_int = 100;

/// A `CUcontext`, `CUmodule`, `CUfunction`, `CUstream` or `CUevent`.
pub type Handle = *mut c_void;

/// Why a call to the driver failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DriverError {
    /// The driver's library cannot be loaded.
    #[error("no NVIDIA driver is installed")]
    Absent,
    /// The library lacks a function.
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
    ImpossibleCapability(c_int, c_int),
}

/// Defines a Rust function for each driver function, which turns its `CUresult` into a `Result`.
macro_rules! bind {
    ($($visibility:vis fn $name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        /// Calls the driver's function of this name.
        ///
        /// # Safety
        /// The arguments must meet the conditions that `cuda.h` states for the function.
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "it mirrors cuda.h")]
        $visibility unsafe fn $name($($parameter: $type),*) -> Result<(), DriverError> {
            type Pointer = unsafe extern "C" fn($($type),*) -> c_int;
            static POINTER: OnceLock<Result<Pointer, DriverError>> = OnceLock::new();
            let function = stringify!($name);
            // SAFETY: the signatures below are those of `cuda.h`.
            let pointer = POINTER.get_or_init(|| unsafe { look_up(function) }).clone()?;
            // SAFETY: the caller answers for the arguments.
            match unsafe { pointer($($parameter),*) } {
                0 => Ok(()),
                code => Err(DriverError::Failed { function, code }),
            }
        }
    )*};
}

// Every driver since CUDA 11.4 exports these names.
bind! {
    fn cuInit(flags: c_uint);
    fn cuGetErrorName(code: c_int, name: *mut *const c_char);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut c_int, ordinal: c_int);
    fn cuDeviceGetName(name: *mut u8, length: c_int, device: c_int);
    fn cuDeviceGetUuid_v2(uuid: *mut [u8; 16], device: c_int);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    fn cuCtxSetCurrent(context: Handle);
    pub fn cuMemAlloc_v2(address: *mut u64, bytes: usize);
    pub fn cuMemFree_v2(address: u64);
    pub fn cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize);
    pub fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize);
    pub fn cuModuleLoadData(module: *mut Handle, image: *const u8);
    pub fn cuModuleUnload(module: Handle);
    pub fn cuModuleGetFunction(kernel: *mut Handle, module: Handle, name: *const c_char);
    pub fn cuFuncGetAttribute(value: *mut c_int, attribute: c_int, kernel: Handle);
    pub fn cuFuncSetAttribute(kernel: Handle, attribute: c_int, value: c_int);
    pub fn cuLaunchKernel(kernel: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: Handle,
        arguments: *mut *mut c_void, extra: *mut *mut c_void);
    pub fn cuEventCreate(event: *mut Handle, flags: c_uint);
    pub fn cuEventRecord(event: Handle, stream: Handle);
    pub fn cuEventSynchronize(event: Handle);
    pub fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
}

/// # Safety
/// `F` must be the type of a pointer to `function`.
unsafe fn look_up<F: Copy>(function: &'static str) -> Result<F, DriverError> {
    // The driver starts threads, so it is never unloaded.
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: the driver is made to be loaded at run time, as every CUDA program does.
    let library = LIBRARY.get_or_init(|| unsafe { Library::new(DRIVER_LIBRARY) }.ok());
    let library = library.as_ref().ok_or(DriverError::Absent)?;
    // SAFETY: the caller answers for the type.
    let symbol = unsafe { library.get::<F>(function.as_bytes()) };
    Ok(*symbol.map_err(|_| DriverError::Incomplete(function))?)
}

/// The newest CUDA release that the driver supports, as 1000 × major + 10 × minor.
pub(super) fn driver_version() -> Result<u32, DriverError> {
    let mut version = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { cuDriverGetVersion(&mut version) }?;
    Ok(version.unsigned_abs())
}

/// The name of a `CUresult`, such as `CUDA_ERROR_ILLEGAL_ADDRESS`, if the driver knows it.
pub fn error_name(code: c_int) -> Option<String> {
    let mut name = null();
    // SAFETY: on success the driver points `name` at a static C string.
    let name = unsafe { cuGetErrorName(code, &mut name).map(|()| CStr::from_ptr(name)) };
    Some(name.ok()?.to_string_lossy().into_owned())
}

/// The values of `CUdevice_attribute` that gpumake reads.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "cuda.h documents them")]
pub enum Attribute {
    MaxThreadsPerBlock = 1,
    MaxBlockDimX = 2,
    MaxBlockDimY = 3,
    MaxBlockDimZ = 4,
    MaxGridDimX = 5,
    MaxGridDimY = 6,
    MaxGridDimZ = 7,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    MaxSharedMemoryPerBlockOptin = 97,
}

/// A `CUdevice`.
#[derive(Clone, Copy, Debug)]
pub struct Device(c_int);

impl Device {
    /// Its compute capability.
    pub fn capability(self) -> Result<Capability, DriverError> {
        let major = self.attribute(Attribute::ComputeCapabilityMajor)?;
        let minor = self.attribute(Attribute::ComputeCapabilityMinor)?;
        // Emulators report 9999.9999.
        if !(1..100).contains(&major) || !(0..10).contains(&minor) {
            return Err(DriverError::ImpossibleCapability(major, minor));
        }
        Ok(Capability::new(major.unsigned_abs(), minor.unsigned_abs()))
    }

    /// Initialises the driver, and lists the devices in the order of their ordinals.
    pub fn all() -> Result<Vec<Self>, DriverError> {
        let mut count = 0;
        // SAFETY: the flags are zero, as they must be, and the pointer is to a live integer.
        unsafe { cuInit(0).and_then(|()| cuDeviceGetCount(&mut count)) }?;
        let get = |ordinal| {
            let mut device = 0;
            // SAFETY: the pointer is to a live integer.
            unsafe { cuDeviceGet(&mut device, ordinal) }.map(|()| Self(device))
        };
        (0..count).map(get).collect()
    }

    /// The product's name.
    pub fn name(self) -> Result<String, DriverError> {
        let mut buffer = [0; 256];
        // SAFETY: the buffer has the length that is passed with it.
        unsafe { cuDeviceGetName(buffer.as_mut_ptr(), buffer.len() as c_int, self.0) }?;
        let name = CStr::from_bytes_until_nul(&buffer).unwrap_or_default();
        Ok(name.to_string_lossy().into_owned())
    }

    /// The value of an attribute.
    pub fn attribute(self, attribute: Attribute) -> Result<c_int, DriverError> {
        let mut value = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { cuDeviceGetAttribute(&mut value, attribute as c_int, self.0) }.map(|()| value)
    }

    /// The UUID of the GPU, or of its MIG instance.
    pub fn uuid(self) -> Result<[u8; 16], DriverError> {
        let mut uuid = [0; 16];
        // SAFETY: a `CUuuid` is 16 bytes.
        unsafe { cuDeviceGetUuid_v2(&mut uuid, self.0) }.map(|()| uuid)
    }

    /// The size of the device's memory.
    pub fn memory_bytes(self) -> Result<usize, DriverError> {
        let mut bytes = 0;
        // SAFETY: the pointer is to a live `size_t`.
        unsafe { cuDeviceTotalMem_v2(&mut bytes, self.0) }.map(|()| bytes)
    }

    /// Makes the device's primary context current on this thread. It is never released.
    pub fn make_current(self) -> Result<(), DriverError> {
        let mut context = null_mut();
        // SAFETY: the second call is given the context that the first one wrote.
        unsafe {
            cuDevicePrimaryCtxRetain(&mut context, self.0)?;
            cuCtxSetCurrent(context)
        }
    }
}
