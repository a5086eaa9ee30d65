//! Launches CUDA kernels through the driver API.

#![allow(unsafe_code, reason = "the driver is a C library")]

use std::ffi::{CString, c_int};
use std::ops::Range;
use std::ptr::null_mut;

use gpumake_project::tuning::Launch;
use gpumake_toolchain::gpu::cuda::{self, Attribute, Handle};
use gpumake_toolchain::gpu::{Driver, DriverError};

use super::{Backend, Binding, BufferId, Device, DeviceError, Program, Selector};

const FUNC_MAX_THREADS_PER_BLOCK: c_int = 0;
const FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;
const DEFAULT_STREAM: Handle = null_mut();

impl From<DriverError> for DeviceError {
    fn from(error: DriverError) -> Self {
        let DriverError::Failed { function, code } = error else {
            return Self::Refused(error.to_string());
        };
        let name = cuda::error_name(code).unwrap_or_else(|| format!("error {code}"));
        Self::Failed(format!("{function} gave {name}"))
    }
}

pub(super) fn list() -> Result<Vec<Device>, DeviceError> {
    (0..).zip(cuda::Device::all()?).map(describe).collect()
}

fn describe((ordinal, device): (u16, cuda::Device)) -> Result<Device, DeviceError> {
    use Attribute::*;
    let get = |name| (device.attribute(name)).map(|value| u64::from(value.unsigned_abs()));
    let capability = device.capability()?.number();
    let version = Driver::version()?;
    Ok(Device {
        selector: Selector::Cuda { device: ordinal },
        vendor: "NVIDIA".into(),
        architecture: format!("sm_{capability}"),
        name: device.name()?,
        driver: format!("CUDA {version}"),
        uuid: Some(device.uuid()?),
        has_half: capability >= 53,
        has_double: true,
        max_threads_per_block: get(MaxThreadsPerBlock)?,
        max_block_dim: [get(MaxBlockDimX)?, get(MaxBlockDimY)?, get(MaxBlockDimZ)?],
        max_grid_dim: [get(MaxGridDimX)?, get(MaxGridDimY)?, get(MaxGridDimZ)?],
        max_shared_bytes: get(MaxSharedMemoryPerBlockOptin)?,
        memory_bytes: device.memory_bytes()? as u64,
    })
}

/// A device's primary context, current on this thread.
#[derive(Default)]
pub(super) struct Cuda {
    /// Each buffer's address, and the address that kernels receive.
    buffers: Vec<(u64, u64)>,
    events: Vec<Handle>,
    module: Option<Handle>,
    /// Cleared before `module` is unloaded or `buffers` are freed.
    loaded: Option<LoadedKernel>,
}

struct LoadedKernel {
    function: Handle,
    launch: Launch,
    arguments: Vec<Vec<u8>>,
}

impl Cuda {
    pub(super) fn open(ordinal: u16) -> Result<Self, DeviceError> {
        let device = cuda::Device::all()?.get(usize::from(ordinal)).copied();
        let gone = || DeviceError::Refused(format!("cuda:{ordinal} has gone"));
        device.ok_or_else(gone)?.make_current()?;
        Ok(Self::default())
    }

    fn load_function(&mut self, program: &Program) -> Result<Handle, DeviceError> {
        let (mut module, mut function, mut limit) = (null_mut(), null_mut(), 0);
        let name = CString::new(&*program.function).unwrap_or_default();
        // SAFETY: the code is a whole cubin, and each handle comes from the call before.
        unsafe {
            cuda::cuModuleLoadData(&mut module, program.code.as_ptr())?;
            self.module = Some(module);
            cuda::cuModuleGetFunction(&mut function, module, name.as_ptr())?;
            cuda::cuFuncGetAttribute(&mut limit, FUNC_MAX_THREADS_PER_BLOCK, function)?;
        }
        let threads = program.launch.threads();
        if threads > limit as u64 {
            let reason = format!("{threads} threads in a block, and the kernel allows {limit}");
            return Err(DeviceError::Refused(reason));
        }
        if let Some(bytes) = program.launch.shared_bytes {
            let attribute = FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function's module is loaded.
            unsafe { cuda::cuFuncSetAttribute(function, attribute, bytes as c_int) }?;
        }
        Ok(function)
    }
}

impl LoadedKernel {
    fn enqueue(&self) -> Result<(), DeviceError> {
        // The launch has been checked against the device's limits, so each number fits.
        let [grid_x, grid_y, grid_z] = self.launch.grid.map(|length| length as u32);
        let [block_x, block_y, block_z] = self.launch.block.map(|length| length as u32);
        let pointer = |bytes: &Vec<u8>| bytes.as_ptr().cast_mut().cast();
        let mut arguments: Vec<_> = self.arguments.iter().map(pointer).collect();
        // SAFETY: the function's module is loaded, and `symbol::find` has checked the number and
        // the sizes of the arguments against the cubin.
        Ok(unsafe {
            cuda::cuLaunchKernel(
                self.function,
                grid_x,
                grid_y,
                grid_z,
                block_x,
                block_y,
                block_z,
                self.launch.shared_bytes.unwrap_or(0) as u32,
                DEFAULT_STREAM,
                arguments.as_mut_ptr(),
                null_mut(),
            )
        }?)
    }
}

impl Backend for Cuda {
    fn allocate(&mut self, bytes: usize, exposed: Range<usize>) -> Result<BufferId, DeviceError> {
        let mut address = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { cuda::cuMemAlloc_v2(&mut address, bytes) }?;
        self.buffers.push((address, address + exposed.start as u64));
        Ok(BufferId(self.buffers.len() - 1))
    }

    fn free_buffers(&mut self) {
        self.loaded = None;
        for (address, _) in self.buffers.drain(..) {
            // SAFETY: the address came from `cuMemAlloc`, and is forgotten here.
            let _ = unsafe { cuda::cuMemFree_v2(address) };
        }
    }

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<(), DeviceError> {
        let address = self.buffers[buffer.0].0;
        // SAFETY: the driver has read the slice, and no more, when the call returns.
        Ok(unsafe { cuda::cuMemcpyHtoD_v2(address, bytes.as_ptr(), bytes.len()) }?)
    }

    fn read(&mut self, buffer: BufferId, offset: usize, to: &mut [u8]) -> Result<(), DeviceError> {
        let address = self.buffers[buffer.0].0 + offset as u64;
        // SAFETY: the driver has filled the slice, and no more, when the call returns.
        Ok(unsafe { cuda::cuMemcpyDtoH_v2(to.as_mut_ptr(), address, to.len()) }?)
    }

    fn load(&mut self, program: &Program, arguments: &[Binding]) -> Result<(), DeviceError> {
        self.loaded = None;
        if let Some(module) = self.module.take() {
            // SAFETY: no handle to the module or to its function is left.
            unsafe { cuda::cuModuleUnload(module) }?;
        }
        let function = self.load_function(program);
        let bytes = |binding: &Binding| match binding {
            Binding::Scalar(bytes) => bytes.clone(),
            Binding::Buffer(buffer) => self.buffers[buffer.0].1.to_ne_bytes().to_vec(),
        };
        self.loaded = Some(LoadedKernel {
            function: function.map_err(DeviceError::into_refusal)?,
            launch: program.launch,
            arguments: arguments.iter().map(bytes).collect(),
        });
        Ok(())
    }

    /// All launches are queued before the first wait, which keeps host latency out of the times.
    fn run(&mut self, count: u32) -> Result<Vec<f64>, DeviceError> {
        let count = count as usize;
        let loaded = self.loaded.as_ref().expect("`load` comes before `run`");
        while self.events.len() <= count {
            let mut event = null_mut();
            // SAFETY: the pointer is to a live handle.
            unsafe { cuda::cuEventCreate(&mut event, 0) }?;
            self.events.push(event);
        }
        let events = &self.events[..=count];
        // SAFETY: the events came from `cuEventCreate`, and are never destroyed.
        let record = |event| unsafe { cuda::cuEventRecord(event, DEFAULT_STREAM) };
        record(events[0])?;
        for (index, &event) in events[1..].iter().enumerate() {
            match loaded.enqueue() {
                Err(error) if index == 0 => return Err(error.into_refusal()),
                enqueued => enqueued?,
            }
            record(event)?;
        }
        // SAFETY: as for `record`.
        unsafe { cuda::cuEventSynchronize(events[count]) }?;
        let elapsed = |pair: &[Handle]| {
            let mut milliseconds = 0.0;
            // SAFETY: as for `record`, and the pointer is to a live `float`.
            unsafe { cuda::cuEventElapsedTime(&mut milliseconds, pair[0], pair[1]) }?;
            Ok(f64::from(milliseconds) * 1e3)
        };
        events.windows(2).map(elapsed).collect()
    }
}
