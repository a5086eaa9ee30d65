//! What a worker process does: answer the tuner, or compile one OpenCL source.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use gpumake_engine::sys::worker;

use super::builds::Builds;
use super::harness::Harness;
use super::protocol::{self, COMPILE_DEADLINE, Reply, Request};
use crate::device::{self, Backend, Compile, DeviceError, Selector};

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
    let source = fs_err::read(source)?;
    let binary = device::open(selector).and_then(|backend| compiler(&*backend)?(&source, options));
    fs_err::write(output, binary.map_err(io::Error::other)?)
}

fn serve() -> io::Result<()> {
    let channel = worker::channel_to_parent()?;
    let (mut harness, builds) = (None, Builds::new());
    loop {
        match protocol::receive(&channel) {
            Ok(request) => protocol::send(&channel, &answer(request, &mut harness, &builds))?,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            Err(error) => return Err(error),
        }
    }
}

fn answer(
    request: Request,
    slot: &mut Option<Harness>,
    builds: &Builds,
) -> Result<Reply, DeviceError> {
    let mut reply = Reply::default();
    match (request, slot) {
        (Request::List(language), _) => reply.devices = device::list(language)?,
        (Request::Compile(selector, sources), slot) => {
            let backend = &*open(selector, slot)?.backend;
            for (number, source) in sources {
                let started = builds.start(number, source, compiler(backend)?);
                started.map_err(|error| DeviceError::Failed(error.to_string()))?;
            }
            reply.binaries = builds.take_finished();
        }
        (Request::Prepare(selector, arguments), slot) => {
            open(selector, slot)?.prepare(&arguments)?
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

/// A worker opens its device once, and so has one context on it.
fn open(selector: Selector, slot: &mut Option<Harness>) -> Result<&mut Harness, DeviceError> {
    match slot {
        Some(harness) => Ok(harness),
        None => Ok(slot.insert(Harness::new(device::open(selector)?))),
    }
}

fn compiler(backend: &dyn Backend) -> Result<Compile, DeviceError> {
    (backend.compiler()).ok_or_else(|| DeviceError::Refused("the driver has no compiler".into()))
}
