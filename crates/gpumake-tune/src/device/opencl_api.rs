//! OpenCL's C API: its functions, their errors, and the queries that describe a device.

#![allow(unsafe_code, reason = "the driver is a C library")]

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use super::library::{Handle, library, text};
use super::{Device, Fault, Selector};

library!(Api = "libOpenCL.so.1" {
    clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateContext(*const isize, u32, *const Handle, Handle, Handle, *mut i32) -> Handle;
    clCreateCommandQueue(Handle, Handle, u64, *mut i32) -> Handle;
    clCreateBuffer(Handle, u64, usize, Handle, *mut i32) -> Handle;
    clCreateSubBuffer(Handle, u64, u32, *const [usize; 2], *mut i32) -> Handle;
    clReleaseMemObject(Handle) -> i32;
    clEnqueueWriteBuffer(Handle, Handle, u32, usize, usize, *const u8, u32, Handle, Handle) -> i32;
    clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut u8, u32, Handle, Handle) -> i32;
    clCreateProgramWithSource(Handle, u32, *const *const u8, *const usize, *mut i32) -> Handle;
    clCreateProgramWithBinary(Handle, u32, *const Handle, *const usize, *const *const u8, *mut i32, *mut i32) -> Handle;
    clBuildProgram(Handle, u32, *const Handle, *const c_char, Handle, Handle) -> i32;
    clGetProgramInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetProgramBuildInfo(Handle, Handle, u32, usize, *mut u8, *mut usize) -> i32;
    clReleaseProgram(Handle) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clGetKernelInfo(Handle, u32, usize, *mut u32, *mut usize) -> i32;
    clGetKernelWorkGroupInfo(Handle, Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    clSetKernelArg(Handle, u32, usize, *const c_void) -> i32;
    clReleaseKernel(Handle) -> i32;
    clEnqueueNDRangeKernel(Handle, Handle, u32, *const usize, *const usize, *const usize, u32, Handle, *mut Handle) -> i32;
    clWaitForEvents(u32, *const Handle) -> i32;
    clGetEventProfilingInfo(Handle, u32, usize, *mut u64, *mut usize) -> i32;
    clReleaseEvent(Handle) -> i32;
});

const DEVICE_TYPE: u32 = 0x1000;
const DEVICE_BLOCK_LIMITS: u32 = 0x1005;
const DEVICE_THREAD_LIMIT: u32 = 0x1004;
const DEVICE_MEMORY: u32 = 0x101F;
pub(super) const DEVICE_LOCAL_MEMORY: u32 = 0x1023;
const DEVICE_NAME: u32 = 0x102B;
const DEVICE_VENDOR: u32 = 0x102C;
const DRIVER_VERSION: u32 = 0x102D;
const DEVICE_EXTENSIONS: u32 = 0x1030;
const DEVICE_UUID: u32 = 0x106A;
const NVIDIA_CAPABILITY: [u32; 2] = [0x4000, 0x4001];
const TYPE_CPU: u64 = 1 << 1;
const TYPE_ALL: u64 = 0xFFFF_FFFF;

/// The errors that a kernel or its manifest can cause.
const ERRORS: [(i32, &str); 15] = [
    (-4, "CL_MEM_OBJECT_ALLOCATION_FAILURE"),
    (-5, "CL_OUT_OF_RESOURCES"),
    (-6, "CL_OUT_OF_HOST_MEMORY"),
    (-11, "CL_BUILD_PROGRAM_FAILURE"),
    (-14, "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"),
    (-38, "CL_INVALID_MEM_OBJECT"),
    (-43, "CL_INVALID_BUILD_OPTIONS"),
    (-46, "CL_INVALID_KERNEL_NAME"),
    (-50, "CL_INVALID_ARG_VALUE"),
    (-51, "CL_INVALID_ARG_SIZE"),
    (-54, "CL_INVALID_WORK_GROUP_SIZE"),
    (-55, "CL_INVALID_WORK_ITEM_SIZE"),
    (-61, "CL_INVALID_BUFFER_SIZE"),
    (-63, "CL_INVALID_GLOBAL_WORK_SIZE"),
    (-1001, "CL_PLATFORM_NOT_FOUND_KHR"),
];

/// Calls a function that returns a status, and names it in the fault.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),*)) => {{
        // SAFETY: every call passes handles that the driver gave and has not taken back, and
        // pointers to values that outlive it and are as large as it is told.
        let status = unsafe { ($api.$function)($($argument),*) };
        $crate::device::opencl_api::check(stringify!($function), status)
    }};
}

/// Calls a function that returns a handle, and whose last argument takes the status.
macro_rules! create {
    ($api:expr, $function:ident($($argument:expr),*)) => {{
        let mut status = 0;
        // SAFETY: as in `call`.
        let handle = unsafe { ($api.$function)($($argument),*, &mut status) };
        $crate::device::opencl_api::check(stringify!($function), status).map(|()| handle)
    }};
}

pub(super) use {call, create};

pub(super) fn check(function: &str, status: i32) -> Result<(), Fault> {
    match ERRORS.iter().find(|(code, _)| *code == status) {
        _ if status == 0 => Ok(()),
        Some((_, name)) => Err(Fault::Failed(format!("{function} gave {name}"))),
        None => Err(Fault::Failed(format!("{function} gave error {status}"))),
    }
}

impl Api {
    /// Every device, with the numbers that select it.
    pub(super) fn devices(&self) -> Result<Vec<(Selector, Handle)>, Fault> {
        const LIMIT: usize = 64;
        let (mut platforms, mut count) = ([null_mut(); LIMIT], 0);
        call!(
            self,
            clGetPlatformIDs(LIMIT as u32, platforms.as_mut_ptr(), &mut count)
        )?;
        let mut found = Vec::new();
        for (platform, id) in (0..count as u16).zip(platforms) {
            let (mut devices, mut count) = ([null_mut(); LIMIT], 0);
            // A platform without devices answers with an error.
            if call!(
                self,
                clGetDeviceIDs(id, TYPE_ALL, LIMIT as u32, devices.as_mut_ptr(), &mut count)
            )
            .is_ok()
            {
                let numbered = (0..count as u16).zip(devices);
                found.extend(
                    numbered.map(|(device, id)| (Selector::OpenCl { platform, device }, id)),
                );
            }
        }
        Ok(found)
    }

    /// A property whose type is `T`, which is made of integers.
    pub(super) fn number<T: Default + Copy>(&self, device: Handle, name: u32) -> Result<T, Fault> {
        let mut value = T::default();
        call!(
            self,
            clGetDeviceInfo(
                device,
                name,
                size_of::<T>(),
                (&raw mut value).cast(),
                null_mut()
            )
        )?;
        Ok(value)
    }

    fn string(&self, device: Handle, name: u32) -> Result<String, Fault> {
        let mut size = 0;
        call!(
            self,
            clGetDeviceInfo(device, name, 0, null_mut(), &mut size)
        )?;
        let mut bytes = vec![0_u8; size];
        call!(
            self,
            clGetDeviceInfo(device, name, size, bytes.as_mut_ptr().cast(), null_mut())
        )?;
        Ok(text(&bytes))
    }

    /// The generated header's `gpumake_opencl_device` gives the same answer.
    fn architecture(&self, device: Handle) -> Result<String, Fault> {
        Ok(
            match NVIDIA_CAPABILITY.map(|name| self.number::<u32>(device, name)) {
                [Ok(major), Ok(minor)] => format!("sm_{major}{minor}"),
                _ if self.number::<u64>(device, DEVICE_TYPE)? & TYPE_CPU != 0 => "cpu".into(),
                _ => "gpu".into(),
            },
        )
    }

    pub(super) fn describe(&self, selector: Selector, device: Handle) -> Result<Device, Fault> {
        let extensions = self.string(device, DEVICE_EXTENSIONS)?;
        let block_limits: [usize; 3] = self.number(device, DEVICE_BLOCK_LIMITS)?;
        Ok(Device {
            selector,
            vendor: self.string(device, DEVICE_VENDOR)?,
            architecture: self.architecture(device)?,
            name: self.string(device, DEVICE_NAME)?,
            driver: self.string(device, DRIVER_VERSION)?,
            uuid: self.number(device, DEVICE_UUID).ok(),
            has_half: extensions.contains("cl_khr_fp16"),
            has_double: extensions.contains("cl_khr_fp64"),
            thread_limit: self.number::<usize>(device, DEVICE_THREAD_LIMIT)? as u64,
            block_limits: block_limits.map(|limit| limit as u64),
            grid_limits: [u32::MAX.into(); 3],
            shared_limit: self.number(device, DEVICE_LOCAL_MEMORY)?,
            memory: self.number(device, DEVICE_MEMORY)?,
        })
    }
}
