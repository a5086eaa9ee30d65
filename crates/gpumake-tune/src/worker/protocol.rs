//! The messages between the tuner and a worker. Each is a length followed by postcard data.
//!
//! Both ends are the same binary, so the format needs no version.

use std::io::{self, Read, Write};
use std::time::Duration;

use gpumake_project::tuning::Argument;
use gpumake_toolchain::Language;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::device::{Device, Program, Selector};

/// How long an OpenCL compiler may take before it counts as hanging.
pub(super) const COMPILE_DEADLINE: Duration = Duration::from_secs(300);

/// What an OpenCL compiler is given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Source {
    pub(crate) text: Vec<u8>,
    pub(crate) options: String,
}

/// A binary, or the compiler's messages.
pub(crate) type Binary = Result<Vec<u8>, String>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Lists the devices.
    List(Language),
    /// Opens the device, and starts to compile these numbered sources. The reply comes soon, with
    /// the binaries that have been finished since the last one.
    Compile(Selector, Vec<(usize, Source)>),
    /// Opens the device, and fills its buffers.
    Prepare(Selector, Vec<Argument>),
    /// Runs the reference, and keeps its outputs as the right answer.
    RunReference(Program),
    /// Runs a candidate once on fresh data, and compares its outputs.
    RunAndCompare(Program),
    /// Runs the last candidate this many more times.
    Time(u32),
    /// Looks for writes outside the outputs.
    CheckGuards,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) devices: Vec<Device>,
    /// Each with the number of its source.
    pub(crate) binaries: Vec<(usize, Binary)>,
    /// The time of each launch.
    pub(crate) microseconds: Vec<f64>,
    /// What a check found wrong.
    pub(crate) failure: Option<String>,
}

pub(super) fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    channel.write_all(&(bytes.len() as u64).to_le_bytes())?;
    channel.write_all(&bytes)
}

pub(super) fn receive<T: DeserializeOwned>(mut channel: impl Read) -> io::Result<T> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    channel.read_exact(&mut length)?;
    channel
        .take(u64::from_le_bytes(length))
        .read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
