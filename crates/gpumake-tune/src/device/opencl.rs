//! Compiles and launches OpenCL kernels, through the ICD loader that `opencl3` loads at run time.

#![allow(unsafe_code, reason = "opencl3 leaves buffers and launches unsafe")]

use std::ffi::CString;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use gpumake_project::tuning::Launch;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device as ClDevice};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::event::Event;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::{Program as ClProgram, build_program};
use opencl3::types::CL_BLOCKING;

use super::{Backend, Binding, BufferId, Compile, Device, DeviceError, Program, Selector};

/// Names the OpenCL function that an error came from.
fn failed(function: &str) -> impl Fn(ClError) -> DeviceError {
    move |error| match (error.0, error.to_string()) {
        (DLOPEN_RUNTIME_LOAD_FAILED, _) => DeviceError::Refused("OpenCL is not installed".into()),
        (_, name) if name.starts_with("CL_") => {
            DeviceError::Failed(format!("{function} gave {name}"))
        }
        (code, _) => DeviceError::Failed(format!("{function} gave error {code}")),
    }
}

pub(super) fn list() -> Result<Vec<Device>, DeviceError> {
    let described = devices()?.into_iter().map(describe);
    (described.collect::<Result<_, _>>()).map_err(failed("clGetDeviceInfo"))
}

fn devices() -> Result<Vec<(Selector, ClDevice)>, DeviceError> {
    let platforms = opencl3::platform::get_platforms().map_err(failed("clGetPlatformIDs"))?;
    let mut found = Vec::new();
    for (platform, handle) in (0..).zip(platforms) {
        // One broken platform must not hide the devices of the others.
        let ids = handle.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        for (device, id) in (0..).zip(ids) {
            found.push((Selector::OpenCl { platform, device }, ClDevice::new(id)));
        }
    }
    Ok(found)
}

fn describe((selector, device): (Selector, ClDevice)) -> Result<Device, ClError> {
    let (extensions, item_sizes) = (device.extensions()?, device.max_work_item_sizes()?);
    let major = device.compute_capability_major_nv();
    Ok(Device {
        selector,
        vendor: device.vendor()?,
        // `gpumake_opencl_device` in the generated header must give the same answer.
        architecture: match (major, device.compute_capability_minor_nv()) {
            (Ok(major), Ok(minor)) => format!("sm_{major}{minor}"),
            _ if device.dev_type()? & CL_DEVICE_TYPE_CPU != 0 => "cpu".into(),
            _ => "gpu".into(),
        },
        name: device.name()?,
        driver: device.driver_version()?,
        uuid: device.uuid_khr().ok(),
        has_half: extensions.contains("cl_khr_fp16"),
        has_double: extensions.contains("cl_khr_fp64"),
        max_threads_per_block: device.max_work_group_size()? as u64,
        max_block_dim: [0, 1, 2].map(|axis| item_sizes.get(axis).map_or(1, |&size| size as u64)),
        max_grid_dim: [u32::MAX.into(); 3],
        max_shared_bytes: device.local_mem_size()?,
        memory_bytes: device.global_mem_size()?,
    })
}

fn compile(context: &Context, source: &[u8], options: &str) -> Result<Vec<u8>, DeviceError> {
    // Bytes that are not UTF-8, such as Latin-1 in a comment, are replaced.
    let program = ClProgram::create_from_source(context, &String::from_utf8_lossy(source));
    let program = program.map_err(failed("clCreateProgramWithSource"))?;
    build(context, &program, options)?;
    let binaries = program.get_binaries().map_err(failed("clGetProgramInfo"))?;
    Ok(binaries.into_iter().next().unwrap_or_default())
}

/// `Program::build` is avoided, since it also makes a query that OpenCL 1.1 lacks.
fn build(context: &Context, program: &ClProgram, options: &str) -> Result<(), DeviceError> {
    let (device, options) = (
        context.default_device(),
        CString::new(options).unwrap_or_default(),
    );
    let Err(code) = build_program(program.get(), &[device], &options, None, null_mut()) else {
        return Ok(());
    };
    let error = failed("clBuildProgram")(code.into());
    let log = (program.get_build_log(device)).map_err(failed("clGetProgramBuildInfo"))?;
    Err(DeviceError::Refused(format!("{}\n{error}", log.trim_end())))
}

/// A context and a queue on one device. The fields are in the order in which they are released.
pub(super) struct OpenCl {
    loaded: Option<(Kernel, Launch)>,
    /// The sub-buffer that kernels receive, and its parent.
    buffers: Vec<(Buffer<u8>, Buffer<u8>)>,
    queue: CommandQueue,
    context: Arc<Context>,
    device: ClDevice,
}

impl OpenCl {
    pub(super) fn open(selector: Selector) -> Result<Self, DeviceError> {
        let found = devices()?.into_iter().find(|each| each.0 == selector);
        let (_, device) = found.ok_or(DeviceError::Refused(format!("{selector} has gone")))?;
        let context = Context::from_device(&device).map_err(failed("clCreateContext"))?;
        let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE);
        Ok(Self {
            loaded: None,
            buffers: Vec::new(),
            queue: queue.map_err(failed("clCreateCommandQueue"))?,
            context: Arc::new(context),
            device,
        })
    }

    /// The kernel keeps its program alive.
    fn load_kernel(&self, code: &[u8], function: &str) -> Result<Kernel, DeviceError> {
        // SAFETY: there is one binary for the one device, which belongs to the context.
        let program =
            unsafe { ClProgram::create_from_binary(&self.context, &[self.device.id()], &[code]) };
        let program = program.map_err(failed("clCreateProgramWithBinary"))?;
        build(&self.context, &program, "")?;
        let kernel = Kernel::create(&program, function).map_err(failed("clCreateKernel"));
        kernel.map_err(|error| {
            DeviceError::Refused(format!("cannot find the kernel `{function}`: {error}"))
        })
    }

    fn bind(
        &self,
        kernel: &Kernel,
        bindings: &[Binding],
        launch: Launch,
    ) -> Result<(), DeviceError> {
        let given = bindings.len() + usize::from(launch.shared_bytes.is_some());
        let taken = kernel.num_args().map_err(failed("clGetKernelInfo"))?;
        if taken as usize != given {
            let reason = format!("the kernel takes {taken} arguments, and is given {given}");
            return Err(DeviceError::Refused(reason));
        }
        // OpenCL rejects a local argument of no bytes.
        let local_bytes = launch.shared_bytes.unwrap_or(0).max(1) as usize;
        for index in 0..taken {
            // SAFETY: each value has the size that is passed with it, and the driver copies it.
            let outcome = unsafe {
                match bindings.get(index as usize) {
                    Some(Binding::Scalar(bytes)) => {
                        set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast())
                            .map_err(ClError)
                    }
                    Some(Binding::Buffer(id)) => kernel.set_arg(index, &self.buffers[id.0].0.get()),
                    None => kernel.set_arg_local_buffer(index, local_bytes),
                }
            };
            outcome.map_err(failed("clSetKernelArg")).map_err(|error| {
                DeviceError::Refused(format!("argument {} does not fit: {error}", index + 1))
            })?;
        }
        Ok(())
    }

    /// Some drivers launch a kernel that needs too much local memory, and then abort.
    fn check_local_memory(&self, kernel: &Kernel) -> Result<(), DeviceError> {
        let limit = (self.device.local_mem_size()).map_err(failed("clGetDeviceInfo"))?;
        let wanted = kernel.get_local_mem_size(self.device.id());
        let wanted = wanted.map_err(failed("clGetKernelWorkGroupInfo"))?;
        if wanted > limit {
            let reason = format!("{wanted} bytes of local memory, and the device allows {limit}");
            return Err(DeviceError::Refused(reason));
        }
        Ok(())
    }

    fn enqueue(&self) -> Result<Event, DeviceError> {
        let (kernel, launch) = self.loaded.as_ref().expect("`load` comes before `run`");
        let local = launch.block.map(|length| length as usize);
        let global = [0, 1, 2].map(|axis| (launch.block[axis] * launch.grid[axis]) as usize);
        let (global, local) = (global.as_ptr(), local.as_ptr());
        // SAFETY: both arrays have three elements, and `bind` has set every argument.
        let event = unsafe {
            (self.queue).enqueue_nd_range_kernel(kernel.get(), 3, null(), global, local, &[])
        };
        event.map_err(failed("clEnqueueNDRangeKernel"))
    }
}

impl Backend for OpenCl {
    fn compiler(&self) -> Option<Compile> {
        let context = Arc::clone(&self.context);
        Some(Box::new(move |source, options| {
            compile(&context, source, options)
        }))
    }

    fn allocate(&mut self, bytes: usize, exposed: Range<usize>) -> Result<BufferId, DeviceError> {
        // SAFETY: there is no host pointer.
        let whole = unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, bytes, null_mut()) };
        let whole = whole.map_err(failed("clCreateBuffer"))?;
        // SAFETY: the driver checks that the region lies within the buffer.
        let part =
            unsafe { whole.create_sub_buffer(CL_MEM_READ_WRITE, exposed.start, exposed.len()) };
        let part = part.map_err(failed("clCreateSubBuffer"))?;
        self.buffers.push((part, whole));
        Ok(BufferId(self.buffers.len() - 1))
    }

    fn free_buffers(&mut self) {
        self.loaded = None;
        self.buffers.clear();
    }

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<(), DeviceError> {
        let (queue, whole) = (&self.queue, &mut self.buffers[buffer.0].1);
        // SAFETY: the write blocks, so the slice outlives it.
        let event = unsafe { queue.enqueue_write_buffer(whole, CL_BLOCKING, 0, bytes, &[]) };
        event.map(drop).map_err(failed("clEnqueueWriteBuffer"))
    }

    fn read(&mut self, buffer: BufferId, offset: usize, to: &mut [u8]) -> Result<(), DeviceError> {
        let (queue, whole) = (&self.queue, &self.buffers[buffer.0].1);
        // SAFETY: the read blocks, so the slice outlives it.
        let event = unsafe { queue.enqueue_read_buffer(whole, CL_BLOCKING, offset, to, &[]) };
        event.map(drop).map_err(failed("clEnqueueReadBuffer"))
    }

    fn load(&mut self, program: &Program, arguments: &[Binding]) -> Result<(), DeviceError> {
        self.loaded = None;
        let kernel = self.load_kernel(&program.code, &program.function);
        let kernel = kernel.map_err(DeviceError::into_refusal)?;
        self.bind(&kernel, arguments, program.launch)?;
        self.check_local_memory(&kernel)?;
        self.loaded = Some((kernel, program.launch));
        Ok(())
    }

    fn run(&mut self, count: u32) -> Result<Vec<f64>, DeviceError> {
        let mut events = vec![self.enqueue().map_err(DeviceError::into_refusal)?];
        for _ in 1..count {
            events.push(self.enqueue()?);
        }
        events.iter().map(microseconds).collect()
    }
}

fn microseconds(event: &Event) -> Result<f64, DeviceError> {
    event.wait().map_err(failed("clWaitForEvents"))?;
    let unknown = failed("clGetEventProfilingInfo");
    let start = event.profiling_command_start().map_err(&unknown);
    let end = event.profiling_command_end().map_err(&unknown);
    Ok(end?.saturating_sub(start?) as f64 / 1e3)
}
