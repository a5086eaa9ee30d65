//! The OpenCL platforms of this machine, from the ICD loader, which is loaded at run time.

#![allow(unsafe_code, reason = "the loader is a C library")]

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use libloading::Library;
use serde::Serialize;

const LOADER: &str = "libOpenCL.so.1";
const PLATFORM_VERSION: u32 = 0x0901;
const PLATFORM_NAME: u32 = 0x0902;
const DEVICE_NAME: u32 = 0x102B;
const DEVICE_TYPE_ALL: u64 = 0xFFFF_FFFF;

/// How many platforms, and how many devices of each, are listed.
const CAPACITY: u32 = 64;

type Handle = *mut c_void;
type ListPlatforms = unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> i32;
type ListDevices = unsafe extern "C" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
type Describe = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32;

/// One vendor's OpenCL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Platform {
    /// Its name.
    pub name: String,
    /// Its version, in the vendor's words.
    pub version: String,
    /// The names of its devices.
    pub devices: Vec<String>,
}

/// The installed platforms, or `None` if there is no OpenCL library.
pub(super) fn platforms() -> Option<Vec<Platform>> {
    // SAFETY: the loader is made to be loaded at run time. It is never unloaded, since the
    // vendors' libraries start threads.
    let loader = Box::leak(Box::new(unsafe { Library::new(LOADER) }.ok()?));
    // SAFETY: the signatures are those of CL/cl.h.
    let (list_platforms, list_devices, describe_platform, describe_device) = unsafe {
        (
            *loader.get::<ListPlatforms>(b"clGetPlatformIDs").ok()?,
            *loader.get::<ListDevices>(b"clGetDeviceIDs").ok()?,
            *loader.get::<Describe>(b"clGetPlatformInfo").ok()?,
            *loader.get::<Describe>(b"clGetDeviceInfo").ok()?,
        )
    };
    let platform = |id| {
        // SAFETY: `id` is the loader's own, and `handles` gives room for `CAPACITY` devices.
        let devices = handles(|ids, count| unsafe {
            list_devices(id, DEVICE_TYPE_ALL, CAPACITY, ids, count)
        });
        Platform {
            name: text(describe_platform, id, PLATFORM_NAME),
            version: text(describe_platform, id, PLATFORM_VERSION),
            devices: devices
                .into_iter()
                .map(|id| text(describe_device, id, DEVICE_NAME))
                .collect(),
        }
    };
    // SAFETY: `handles` gives room for `CAPACITY` platforms.
    let ids = handles(|ids, count| unsafe { list_platforms(CAPACITY, ids, count) });
    Some(ids.into_iter().map(platform).collect())
}

/// The handles that `list` writes. OpenCL reports an empty list as an error.
fn handles(list: impl FnOnce(*mut Handle, *mut u32) -> i32) -> Vec<Handle> {
    let (mut ids, mut count) = (vec![null_mut(); CAPACITY as usize], 0);
    let succeeded = list(ids.as_mut_ptr(), &mut count) == 0;
    ids.truncate(if succeeded { count as usize } else { 0 });
    ids
}

fn text(describe: Describe, id: Handle, property: u32) -> String {
    let mut buffer = [0_u8; 1024];
    // SAFETY: `id` is the loader's own, and the buffer has the length that is passed with it.
    unsafe {
        describe(
            id,
            property,
            buffer.len(),
            buffer.as_mut_ptr().cast(),
            null_mut(),
        )
    };
    let text = CStr::from_bytes_until_nul(&buffer).unwrap_or_default();
    text.to_string_lossy().trim().to_owned()
}
