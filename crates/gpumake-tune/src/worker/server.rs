//! What a worker process does: answer the tuner, or compile one OpenCL source.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use gpumake_engine::sys::worker;

use super::harness::Harness;
use super::protocol::{self, Reply, Request};
use crate::device::{self, DeviceError};

/// How long an OpenCL compiler may take before it counts as hanging.
const COMPILE_DEADLINE: Duration = Duration::from_secs(300);

/// The main function of a worker. With no `arguments` it answers requests on its standard input;
/// with a device, a source, an output and options, it compiles.
pub fn run_worker(arguments: &[OsString]) -> io::Result<()> {
    worker::bind_to_parent()?;
    match arguments {
        [] => serve(),
        [selector, source, output, options] => {
            let (selector, options) = (selector.to_string_lossy(), options.to_string_lossy());
            compile(&selector, source.as_ref(), output.as_ref(), &options)
        }
        _ => Err(io::Error::other("only `gpumake tune` starts a worker")),
    }
}

fn compile(selector: &str, source: &Path, output: &Path, options: &str) -> io::Result<()> {
    std::thread::spawn(|| {
        std::thread::sleep(COMPILE_DEADLINE);
        eprintln!(
            "error: the compiler gave no answer in {} s",
            COMPILE_DEADLINE.as_secs()
        );
        std::process::abort();
    });
    let selector = selector.parse().map_err(io::Error::other)?;
    let binary = device::compile_opencl(selector, &fs_err::read(source)?, options);
    fs_err::write(output, binary.map_err(io::Error::other)?)
}

fn serve() -> io::Result<()> {
    let channel = worker::channel_to_parent()?;
    let mut harness = None;
    loop {
        match protocol::receive(&channel) {
            Ok(request) => protocol::send(&channel, &answer(request, &mut harness))?,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            Err(error) => return Err(error),
        }
    }
}

fn answer(request: Request, slot: &mut Option<Harness>) -> Result<Reply, DeviceError> {
    let mut reply = Reply::default();
    match (request, slot) {
        (Request::List(language), _) => reply.devices = device::list(language)?,
        (Request::Prepare(_, arguments), Some(harness)) => harness.prepare(&arguments)?,
        (Request::Prepare(selector, arguments), slot) => {
            slot.insert(Harness::new(device::open(selector)?))
                .prepare(&arguments)?;
        }
        (Request::RunReference(program), Some(harness)) => {
            harness.run_on_fresh_outputs(&program)?;
            reply.failure = harness.record_reference_outputs()?;
        }
        (Request::RunAndCompare(program), Some(harness)) => {
            reply.microseconds = harness.run_on_fresh_outputs(&program)?;
            reply.failure = harness.compare_outputs()?;
        }
        (Request::Time(count), Some(harness)) => reply.microseconds = harness.run_again(count)?,
        (Request::CheckGuards, Some(harness)) => reply.failure = harness.find_stray_write()?,
        (_, None) => return Err(DeviceError::Refused("no device is open".into())),
    }
    Ok(reply)
}
