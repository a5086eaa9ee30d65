//! Compiles and launches OpenCL kernels.

#![allow(unsafe_code, reason = "the driver is a C library")]

use std::ffi::CString;
use std::ops::Range;
use std::ptr::{null, null_mut};

use gpumake_project::tuning::Launch;

use super::library::{Handle, text};
use super::opencl_api::{Api, DEVICE_LOCAL_MEMORY, call, create};
use super::{Binding, BufferId, Device, Driver, Fault, Program, Selector};

const BLOCKING: u32 = 1;
const READ_WRITE: u64 = 1;
const QUEUE_PROFILING: u64 = 1 << 1;
const PROGRAM_BINARY_SIZES: u32 = 0x1165;
const PROGRAM_BINARIES: u32 = 0x1166;
const PROGRAM_BUILD_LOG: u32 = 0x1183;
const KERNEL_ARGUMENT_COUNT: u32 = 0x1191;
const KERNEL_LOCAL_MEMORY: u32 = 0x11B2;
const BUFFER_REGION: u32 = 0x1220;
const PROFILING_START: u32 = 0x1282;
const PROFILING_END: u32 = 0x1283;

pub(super) fn list() -> Result<Vec<Device>, Fault> {
    let api = Api::load()?;
    let devices = api.devices()?.into_iter();
    devices
        .map(|(selector, device)| api.describe(selector, device))
        .collect()
}

/// The device's binary of `source`. A refusal holds the compiler's messages.
pub(crate) fn compile(selector: Selector, source: &[u8], options: &str) -> Result<Vec<u8>, Fault> {
    let opencl = OpenCl::open(selector)?;
    let api = &opencl.api;
    let program = create!(
        api,
        clCreateProgramWithSource(opencl.context, 1, &source.as_ptr(), &source.len())
    )?;
    opencl.build(program, options)?;
    let (mut size, word) = (0_usize, size_of::<usize>());
    call!(
        api,
        clGetProgramInfo(
            program,
            PROGRAM_BINARY_SIZES,
            word,
            (&raw mut size).cast(),
            null_mut()
        )
    )?;
    let mut binary = vec![0_u8; size];
    let mut start = binary.as_mut_ptr();
    call!(
        api,
        clGetProgramInfo(
            program,
            PROGRAM_BINARIES,
            word,
            (&raw mut start).cast(),
            null_mut()
        )
    )?;
    Ok(binary)
}

/// A context and a queue on one device.
pub(super) struct OpenCl {
    api: Api,
    device: Handle,
    context: Handle,
    queue: Handle,
    /// Each buffer, and the part of it that kernels are given.
    buffers: Vec<(Handle, Handle)>,
    program: Option<Handle>,
    kernel: Option<(Handle, Launch)>,
}

impl OpenCl {
    pub(super) fn open(selector: Selector) -> Result<Self, Fault> {
        let api = Api::load()?;
        let found = api.devices()?.into_iter().find(|each| each.0 == selector);
        let (_, device) = found.ok_or_else(|| Fault::Refused(format!("{selector} has gone")))?;
        let context = create!(
            api,
            clCreateContext(null(), 1, &device, null_mut(), null_mut())
        )?;
        let queue = create!(api, clCreateCommandQueue(context, device, QUEUE_PROFILING))?;
        Ok(Self {
            api,
            device,
            context,
            queue,
            buffers: Vec::new(),
            program: None,
            kernel: None,
        })
    }

    fn build(&self, program: Handle, options: &str) -> Result<(), Fault> {
        let Self { api, device, .. } = self;
        let options = CString::new(options).unwrap_or_default();
        let Err(fault) = call!(
            api,
            clBuildProgram(program, 1, device, options.as_ptr(), null_mut(), null_mut())
        ) else {
            return Ok(());
        };
        let mut size = 0;
        call!(
            api,
            clGetProgramBuildInfo(
                program,
                *device,
                PROGRAM_BUILD_LOG,
                0,
                null_mut(),
                &mut size
            )
        )?;
        let mut log = vec![0; size];
        call!(
            api,
            clGetProgramBuildInfo(
                program,
                *device,
                PROGRAM_BUILD_LOG,
                size,
                log.as_mut_ptr(),
                null_mut()
            )
        )?;
        Err(Fault::Refused(format!(
            "{}\n{fault}",
            text(&log).trim_end()
        )))
    }

    fn unload(&mut self) -> Result<(), Fault> {
        if let Some((kernel, _)) = self.kernel.take() {
            call!(self.api, clReleaseKernel(kernel))?;
        }
        self.program
            .take()
            .map_or(Ok(()), |program| call!(self.api, clReleaseProgram(program)))
    }

    fn load_kernel(&mut self, program: &Program) -> Result<Handle, Fault> {
        let Program {
            code,
            function,
            launch,
        } = program;
        let handle = create!(
            self.api,
            clCreateProgramWithBinary(
                self.context,
                1,
                &self.device,
                &code.len(),
                &code.as_ptr(),
                null_mut()
            )
        )?;
        self.program = Some(handle);
        self.build(handle, "")?;
        let name = CString::new(&**function).unwrap_or_default();
        let kernel = create!(self.api, clCreateKernel(handle, name.as_ptr())).map_err(|fault| {
            Fault::Refused(format!("cannot find the kernel `{function}`: {fault}"))
        })?;
        self.kernel = Some((kernel, *launch));
        Ok(kernel)
    }

    fn bind(&self, kernel: Handle, arguments: &[Binding], launch: Launch) -> Result<(), Fault> {
        let place = |binding: &Binding| match binding {
            Binding::Scalar(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Binding::Buffer(buffer) => (
                size_of::<Handle>(),
                (&raw const self.buffers[buffer.0].1).cast(),
            ),
        };
        // OpenCL takes no empty local argument.
        let local = launch
            .shared_bytes
            .map(|bytes| (bytes.max(1) as usize, null()));
        let places: Vec<_> = arguments.iter().map(place).chain(local).collect();
        let (given, mut taken) = (places.len(), 0);
        call!(
            self.api,
            clGetKernelInfo(
                kernel,
                KERNEL_ARGUMENT_COUNT,
                size_of::<u32>(),
                &mut taken,
                null_mut()
            )
        )?;
        if taken as usize != given {
            return Err(Fault::Refused(format!(
                "the kernel takes {taken} arguments, and is given {given}"
            )));
        }
        for (index, (size, pointer)) in (0..).zip(places) {
            call!(self.api, clSetKernelArg(kernel, index, size, pointer)).map_err(|fault| {
                Fault::Refused(format!("argument {} does not fit: {fault}", index + 1))
            })?;
        }
        Ok(())
    }

    /// Some drivers launch a kernel that wants too much, and abort.
    fn check_local_memory(&self, kernel: Handle) -> Result<(), Fault> {
        let limit: u64 = self.api.number(self.device, DEVICE_LOCAL_MEMORY)?;
        let mut wanted = 0_u64;
        let place = (&raw mut wanted).cast();
        call!(
            self.api,
            clGetKernelWorkGroupInfo(
                kernel,
                self.device,
                KERNEL_LOCAL_MEMORY,
                size_of::<u64>(),
                place,
                null_mut()
            )
        )?;
        if wanted > limit {
            return Err(Fault::Refused(format!(
                "{wanted} bytes of local memory, and the device allows {limit}"
            )));
        }
        Ok(())
    }

    fn enqueue(&self) -> Result<Handle, Fault> {
        let (kernel, Launch { block, grid, .. }) =
            self.kernel.expect("a program is loaded before it runs");
        let local = block.map(|length| length as usize);
        let global = [0, 1, 2].map(|axis| (block[axis] * grid[axis]) as usize);
        let mut event = null_mut();
        call!(
            self.api,
            clEnqueueNDRangeKernel(
                self.queue,
                kernel,
                3,
                null(),
                global.as_ptr(),
                local.as_ptr(),
                0,
                null_mut(),
                &mut event
            )
        )?;
        Ok(event)
    }

    fn microseconds(&self, event: Handle) -> Result<f64, Fault> {
        let (mut start, mut end, size) = (0, 0, size_of::<u64>());
        call!(self.api, clWaitForEvents(1, &event))?;
        call!(
            self.api,
            clGetEventProfilingInfo(event, PROFILING_START, size, &mut start, null_mut())
        )?;
        call!(
            self.api,
            clGetEventProfilingInfo(event, PROFILING_END, size, &mut end, null_mut())
        )?;
        call!(self.api, clReleaseEvent(event))?;
        Ok(end.saturating_sub(start) as f64 / 1e3)
    }
}

impl Driver for OpenCl {
    fn allocate(&mut self, bytes: usize, exposed: Range<usize>) -> Result<BufferId, Fault> {
        let whole = create!(
            self.api,
            clCreateBuffer(self.context, READ_WRITE, bytes, null_mut())
        )?;
        let region = [exposed.start, exposed.len()];
        let part = create!(
            self.api,
            clCreateSubBuffer(whole, READ_WRITE, BUFFER_REGION, &region)
        )?;
        self.buffers.push((whole, part));
        Ok(BufferId(self.buffers.len() - 1))
    }

    fn free_buffers(&mut self) {
        let _ = self.unload();
        for buffer in self
            .buffers
            .drain(..)
            .flat_map(|(whole, part)| [part, whole])
        {
            let _ = call!(self.api, clReleaseMemObject(buffer));
        }
    }

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<(), Fault> {
        let (whole, _) = self.buffers[buffer.0];
        call!(
            self.api,
            clEnqueueWriteBuffer(
                self.queue,
                whole,
                BLOCKING,
                0,
                bytes.len(),
                bytes.as_ptr(),
                0,
                null_mut(),
                null_mut()
            )
        )
    }

    fn read(&mut self, buffer: BufferId, offset: usize, bytes: &mut [u8]) -> Result<(), Fault> {
        let (whole, _) = self.buffers[buffer.0];
        call!(
            self.api,
            clEnqueueReadBuffer(
                self.queue,
                whole,
                BLOCKING,
                offset,
                bytes.len(),
                bytes.as_mut_ptr(),
                0,
                null_mut(),
                null_mut()
            )
        )
    }

    fn load(&mut self, program: &Program, arguments: &[Binding]) -> Result<(), Fault> {
        self.unload()?;
        let kernel = self.load_kernel(program).map_err(Fault::refusal)?;
        self.bind(kernel, arguments, program.launch)?;
        self.check_local_memory(kernel)
    }

    fn run(&mut self, count: u32) -> Result<Vec<f64>, Fault> {
        let mut events = vec![self.enqueue().map_err(Fault::refusal)?];
        for _ in 1..count {
            events.push(self.enqueue()?);
        }
        events
            .into_iter()
            .map(|event| self.microseconds(event))
            .collect()
    }
}
