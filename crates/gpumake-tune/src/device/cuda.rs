//! CUDA's driver API.

#![allow(unsafe_code, reason = "the driver is a C library")]

use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::Range;
use std::ptr::{null, null_mut};

use gpumake_project::tuning::Launch;

use super::library::{Handle, library, text};
use super::{Binding, BufferId, Device, Driver, Fault, Program, Selector};

library!(Api = "libcuda.so.1" {
    cuInit(u32) -> i32;
    cuGetErrorName(i32, *mut *const c_char) -> i32;
    cuDriverGetVersion(*mut i32) -> i32;
    cuDeviceGetCount(*mut i32) -> i32;
    cuDeviceGet(*mut i32, i32) -> i32;
    cuDeviceGetName(*mut u8, i32, i32) -> i32;
    cuDeviceGetUuid_v2(*mut [u8; 16], i32) -> i32;
    cuDeviceGetAttribute(*mut i32, i32, i32) -> i32;
    cuDeviceTotalMem_v2(*mut usize, i32) -> i32;
    cuDevicePrimaryCtxRetain(*mut Handle, i32) -> i32;
    cuCtxSetCurrent(Handle) -> i32;
    cuMemAlloc_v2(*mut u64, usize) -> i32;
    cuMemFree_v2(u64) -> i32;
    cuMemcpyHtoD_v2(u64, *const u8, usize) -> i32;
    cuMemcpyDtoH_v2(*mut u8, u64, usize) -> i32;
    cuModuleLoadData(*mut Handle, *const u8) -> i32;
    cuModuleUnload(Handle) -> i32;
    cuModuleGetFunction(*mut Handle, Handle, *const c_char) -> i32;
    cuFuncGetAttribute(*mut i32, i32, Handle) -> i32;
    cuFuncSetAttribute(Handle, i32, i32) -> i32;
    cuLaunchKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void, *mut *mut c_void) -> i32;
    cuEventCreate(*mut Handle, u32) -> i32;
    cuEventRecord(Handle, Handle) -> i32;
    cuEventSynchronize(Handle) -> i32;
    cuEventElapsedTime(*mut f32, Handle, Handle) -> i32;
});

const DEVICE_THREAD_LIMIT: i32 = 1;
const DEVICE_BLOCK_LIMITS: [i32; 3] = [2, 3, 4];
const DEVICE_GRID_LIMITS: [i32; 3] = [5, 6, 7];
const DEVICE_CAPABILITY: [i32; 2] = [75, 76];
const DEVICE_SHARED_LIMIT: i32 = 97;
const FUNCTION_THREAD_LIMIT: i32 = 0;
const FUNCTION_DYNAMIC_SHARED_BYTES: i32 = 8;
const DEFAULT_STREAM: Handle = null_mut();

/// Calls a function of the driver, and names it in the fault.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: every call passes handles that the driver gave and has not taken back, and
        // pointers to values that outlive it and are as large as it is told.
        $api.check(stringify!($function), unsafe { ($api.$function)($($argument),*) })
    };
}

impl Api {
    fn start() -> Result<Self, Fault> {
        let api = Self::load()?;
        call!(api, cuInit(0))?;
        Ok(api)
    }

    fn check(&self, function: &str, status: i32) -> Result<(), Fault> {
        if status == 0 {
            return Ok(());
        }
        let mut name = null();
        // SAFETY: on success the driver points `name` at a static C string.
        let name = unsafe {
            ((self.cuGetErrorName)(status, &mut name) == 0).then(|| CStr::from_ptr(name))
        };
        let name = name.map_or_else(|| format!("error {status}"), |name| text(name.to_bytes()));
        Err(Fault::Failed(format!("{function} gave {name}")))
    }

    fn device(&self, ordinal: u16) -> Result<i32, Fault> {
        let mut device = 0;
        call!(self, cuDeviceGet(&mut device, ordinal.into()))?;
        Ok(device)
    }

    fn attributes<const COUNT: usize>(
        &self,
        device: i32,
        names: [i32; COUNT],
    ) -> Result<[u64; COUNT], Fault> {
        let mut values = [0; COUNT];
        for (value, name) in values.iter_mut().zip(names) {
            call!(self, cuDeviceGetAttribute(value, name, device))?;
        }
        Ok(values.map(|value| value.unsigned_abs().into()))
    }

    fn describe(&self, ordinal: u16) -> Result<Device, Fault> {
        let device = self.device(ordinal)?;
        let (mut name, mut version, mut memory, mut uuid) = ([0; 256], 0, 0, [0; 16]);
        call!(
            self,
            cuDeviceGetName(name.as_mut_ptr(), name.len() as i32, device)
        )?;
        call!(self, cuDriverGetVersion(&mut version))?;
        call!(self, cuDeviceTotalMem_v2(&mut memory, device))?;
        call!(self, cuDeviceGetUuid_v2(&mut uuid, device))?;
        let [major, minor] = self.attributes(device, DEVICE_CAPABILITY)?;
        let [thread_limit, shared_limit] =
            self.attributes(device, [DEVICE_THREAD_LIMIT, DEVICE_SHARED_LIMIT])?;
        Ok(Device {
            selector: Selector::Cuda { device: ordinal },
            vendor: "NVIDIA".into(),
            architecture: format!("sm_{major}{minor}"),
            name: text(&name),
            driver: format!("CUDA {}.{}", version / 1000, version % 1000 / 10),
            uuid: Some(uuid),
            has_half: (major, minor) >= (5, 3),
            has_double: true,
            thread_limit,
            block_limits: self.attributes(device, DEVICE_BLOCK_LIMITS)?,
            grid_limits: self.attributes(device, DEVICE_GRID_LIMITS)?,
            shared_limit,
            memory: memory as u64,
        })
    }
}

pub(super) fn list() -> Result<Vec<Device>, Fault> {
    let api = Api::start()?;
    let mut count = 0;
    call!(api, cuDeviceGetCount(&mut count))?;
    (0..count as u16)
        .map(|ordinal| api.describe(ordinal))
        .collect()
}

/// A device's primary context, current on this thread.
pub(super) struct Cuda {
    api: Api,
    /// Each buffer's address, and the address that kernels are given.
    buffers: Vec<(u64, u64)>,
    events: Vec<Handle>,
    module: Option<Handle>,
    loaded: Option<Loaded>,
}

struct Loaded {
    function: Handle,
    launch: Launch,
    arguments: Vec<Vec<u8>>,
}

impl Cuda {
    pub(super) fn open(ordinal: u16) -> Result<Self, Fault> {
        let api = Api::start()?;
        let (device, mut context) = (api.device(ordinal)?, null_mut());
        call!(api, cuDevicePrimaryCtxRetain(&mut context, device))?;
        call!(api, cuCtxSetCurrent(context))?;
        Ok(Self {
            api,
            buffers: Vec::new(),
            events: Vec::new(),
            module: None,
            loaded: None,
        })
    }

    fn load_function(&mut self, program: &Program) -> Result<Handle, Fault> {
        let (mut module, mut function, mut limit) = (null_mut(), null_mut(), 0);
        let name = CString::new(&*program.function).unwrap_or_default();
        call!(
            self.api,
            cuModuleLoadData(&mut module, program.code.as_ptr())
        )?;
        self.module = Some(module);
        call!(
            self.api,
            cuModuleGetFunction(&mut function, module, name.as_ptr())
        )?;
        call!(
            self.api,
            cuFuncGetAttribute(&mut limit, FUNCTION_THREAD_LIMIT, function)
        )?;
        let threads = program.launch.threads();
        if threads > limit as u64 {
            return Err(Fault::Refused(format!(
                "{threads} threads in a block, and the kernel allows {limit}"
            )));
        }
        if let Some(bytes) = program.launch.shared_bytes {
            call!(
                self.api,
                cuFuncSetAttribute(function, FUNCTION_DYNAMIC_SHARED_BYTES, bytes as i32)
            )?;
        }
        Ok(function)
    }
}

impl Loaded {
    /// The launch is within the device's limits, so each number fits.
    fn enqueue(&self, api: &Api) -> Result<(), Fault> {
        let Launch {
            block,
            grid,
            shared_bytes,
        } = self.launch;
        let [block, grid] = [block, grid].map(|axes| axes.map(|length| length as u32));
        let shared_bytes = shared_bytes.unwrap_or(0) as u32;
        let arguments = self.arguments.iter();
        let mut pointers: Vec<_> = arguments
            .map(|bytes| bytes.as_ptr().cast_mut().cast())
            .collect();
        call!(
            api,
            cuLaunchKernel(
                self.function,
                grid[0],
                grid[1],
                grid[2],
                block[0],
                block[1],
                block[2],
                shared_bytes,
                DEFAULT_STREAM,
                pointers.as_mut_ptr(),
                null_mut()
            )
        )
    }
}

impl Driver for Cuda {
    fn allocate(&mut self, bytes: usize, exposed: Range<usize>) -> Result<BufferId, Fault> {
        let mut address = 0;
        call!(self.api, cuMemAlloc_v2(&mut address, bytes))?;
        self.buffers.push((address, address + exposed.start as u64));
        Ok(BufferId(self.buffers.len() - 1))
    }

    fn free_buffers(&mut self) {
        self.loaded = None;
        for (address, _) in self.buffers.drain(..) {
            let _ = call!(self.api, cuMemFree_v2(address));
        }
    }

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<(), Fault> {
        call!(
            self.api,
            cuMemcpyHtoD_v2(self.buffers[buffer.0].0, bytes.as_ptr(), bytes.len())
        )
    }

    fn read(&mut self, buffer: BufferId, offset: usize, bytes: &mut [u8]) -> Result<(), Fault> {
        let address = self.buffers[buffer.0].0 + offset as u64;
        call!(
            self.api,
            cuMemcpyDtoH_v2(bytes.as_mut_ptr(), address, bytes.len())
        )
    }

    fn load(&mut self, program: &Program, arguments: &[Binding]) -> Result<(), Fault> {
        self.loaded = None;
        if let Some(module) = self.module.take() {
            call!(self.api, cuModuleUnload(module))?;
        }
        let function = self.load_function(program).map_err(Fault::refusal)?;
        let bytes = |binding: &Binding| match binding {
            Binding::Scalar(bytes) => bytes.clone(),
            Binding::Buffer(buffer) => self.buffers[buffer.0].1.to_ne_bytes().to_vec(),
        };
        let arguments = arguments.iter().map(bytes).collect();
        self.loaded = Some(Loaded {
            function,
            launch: program.launch,
            arguments,
        });
        Ok(())
    }

    /// The launches follow each other with no wait, so that the host's pace stays out of the times.
    fn run(&mut self, count: u32) -> Result<Vec<f64>, Fault> {
        let (api, count) = (&self.api, count as usize);
        let loaded = self
            .loaded
            .as_ref()
            .expect("a program is loaded before it runs");
        while self.events.len() <= count {
            let mut event = null_mut();
            call!(api, cuEventCreate(&mut event, 0))?;
            self.events.push(event);
        }
        let events = &self.events[..=count];
        call!(api, cuEventRecord(events[0], DEFAULT_STREAM))?;
        for (index, event) in events[1..].iter().enumerate() {
            let enqueued = loaded.enqueue(api);
            if index == 0 {
                enqueued.map_err(Fault::refusal)
            } else {
                enqueued
            }?;
            call!(api, cuEventRecord(*event, DEFAULT_STREAM))?;
        }
        call!(api, cuEventSynchronize(events[count]))?;
        let elapsed = |pair: &[Handle]| {
            let mut milliseconds = 0.0;
            call!(api, cuEventElapsedTime(&mut milliseconds, pair[0], pair[1]))?;
            Ok(f64::from(milliseconds) * 1e3)
        };
        events.windows(2).map(elapsed).collect()
    }
}
