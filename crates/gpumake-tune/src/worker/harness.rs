//! Holds a kernel's arguments on a device, and checks them after a launch.
//!
//! Each buffer lies between two guard zones. They hold ordinary random numbers of the buffer's
//! type, not a marker such as NaN, which `y[i] += x[i]` past the end would write back unchanged.

use std::ops::Range;

use gpumake_project::tuning::{Argument, Buffer, Component, Contents, Element, Tolerance};

use super::data::{self, Expected};
use crate::device::{Backend, Binding, BufferId, DeviceError, Program};

/// A multiple of every device's alignment.
const GUARD_BYTES: usize = 64 << 10;
const GUARD_RANGE: [f64; 2] = [1.0, 100.0];
/// Adding 1 to a larger fp8 number can round back to that number.
const FP8_GUARD_RANGE: [f64; 2] = [1.0, 4.0];

/// A device with one problem's data.
pub(super) struct Harness {
    pub(super) backend: Box<dyn Backend>,
    bindings: Vec<Binding>,
    buffers: Vec<GuardedBuffer>,
    /// Receives the data that is read back. It is reused, so that its pages are mapped only once.
    scratch: Vec<u8>,
}

struct GuardedBuffer {
    id: BufferId,
    name: String,
    element: Element,
    /// The contents before any run, with both guards.
    initial: Vec<u8>,
    tolerance: Option<Tolerance>,
    expected: Option<Expected>,
}

impl GuardedBuffer {
    fn exposed(&self) -> Range<usize> {
        GUARD_BYTES..self.initial.len() - GUARD_BYTES
    }

    /// The parts that no kernel may change.
    fn protected(&self) -> impl Iterator<Item = Range<usize>> {
        let exposed = self.exposed();
        let guards = [0..exposed.start, exposed.end..self.initial.len()];
        guards
            .into_iter()
            .chain(self.tolerance.is_none().then_some(exposed))
    }

    fn describe_write(&self, offset: usize) -> String {
        let size = self.element.bytes() as isize;
        let index = (offset as isize - GUARD_BYTES as isize).div_euclid(size);
        let (name, length) = (&self.name, self.exposed().len() as isize / size);
        if self.exposed().contains(&offset) {
            format!("wrote {name}[{index}], and `{name}` is not an output")
        } else {
            format!("wrote {name}[{index}], and `{name}` has {length} elements")
        }
    }
}

impl Harness {
    pub(super) fn new(backend: Box<dyn Backend>) -> Self {
        Self {
            backend,
            bindings: Vec::new(),
            buffers: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// Replaces the arguments. An argument's index is the seed for its random data.
    pub(super) fn prepare(&mut self, arguments: &[Argument]) -> Result<(), DeviceError> {
        self.backend.free_buffers();
        self.buffers.clear();
        self.bindings.clear();
        for (seed, argument) in (1..).zip(arguments) {
            let binding = match &argument.contents {
                Contents::Scalar(parts) => Binding::Scalar(scalar(argument.element, parts)),
                Contents::Buffer(buffer) => {
                    Binding::Buffer(self.add_buffer(argument, buffer, seed)?)
                }
            };
            self.bindings.push(binding);
        }
        Ok(())
    }

    fn add_buffer(
        &mut self,
        argument: &Argument,
        buffer: &Buffer,
        seed: u64,
    ) -> Result<BufferId, DeviceError> {
        let element = argument.element;
        let bytes = buffer.length * element.bytes();
        let (total, exposed) = (bytes + 2 * GUARD_BYTES, GUARD_BYTES..GUARD_BYTES + bytes);
        let id = self.backend.allocate(total, exposed)?;
        let mut random = fastrand::Rng::with_seed(seed);
        let mut initial = Vec::with_capacity(total);
        let guard = match element.component {
            Component::Fp8E4m3 | Component::Fp8E5m2 => (FP8_GUARD_RANGE, GUARD_BYTES),
            _ => (GUARD_RANGE, GUARD_BYTES),
        };
        for (range, length) in [guard, (buffer.range, bytes), guard] {
            data::fill(element.component, range, length, &mut random, &mut initial);
        }
        self.backend.write(id, &initial)?;
        self.scratch
            .resize(self.scratch.len().max(initial.len()), 0);
        let (name, tolerance) = (argument.name.clone(), buffer.output);
        self.buffers.push(GuardedBuffer {
            id,
            name,
            element,
            initial,
            tolerance,
            expected: None,
        });
        Ok(id)
    }

    /// Resets the output buffers to their initial contents, and runs `program` once.
    pub(super) fn run_on_fresh_outputs(
        &mut self,
        program: &Program,
    ) -> Result<Vec<f64>, DeviceError> {
        self.backend.load(program, &self.bindings)?;
        for buffer in &self.buffers {
            if buffer.tolerance.is_some() {
                self.backend.write(buffer.id, &buffer.initial)?;
            }
        }
        self.backend.run(1)
    }

    pub(super) fn run_again(&mut self, count: u32) -> Result<Vec<f64>, DeviceError> {
        self.backend.run(count)
    }

    /// Records the outputs as the correct ones. Returns the reason if they are useless as a check.
    pub(super) fn record_reference_outputs(&mut self) -> Result<Option<String>, DeviceError> {
        let mut wrote_any = false;
        for buffer in &mut self.buffers {
            let Some(tolerance) = buffer.tolerance else {
                continue;
            };
            let mut bytes = vec![0; buffer.exposed().len()];
            self.backend.read(buffer.id, GUARD_BYTES, &mut bytes)?;
            wrote_any |= bytes != buffer.initial[buffer.exposed()];
            let expected = buffer
                .expected
                .insert(Expected::new(buffer.element, bytes, tolerance));
            if !expected.is_meaningful() {
                return Ok(Some(format!("left no finite number in `{}`", buffer.name)));
            }
        }
        Ok((!wrote_any).then(|| "changed none of its outputs".to_owned()))
    }

    pub(super) fn compare_outputs(&mut self) -> Result<Option<String>, DeviceError> {
        for buffer in &self.buffers {
            let Some(expected) = &buffer.expected else {
                continue;
            };
            let found = &mut self.scratch[buffer.exposed()];
            self.backend.read(buffer.id, GUARD_BYTES, found)?;
            if let Some(mismatch) = expected.first_mismatch(found) {
                return Ok(Some(format!("{}{mismatch}", buffer.name)));
            }
        }
        Ok(None)
    }

    pub(super) fn find_stray_write(&mut self) -> Result<Option<String>, DeviceError> {
        for buffer in &self.buffers {
            for part in buffer.protected() {
                let original = &buffer.initial[part.clone()];
                let found = &mut self.scratch[part.clone()];
                self.backend.read(buffer.id, part.start, found)?;
                if original != found {
                    let same = original
                        .iter()
                        .zip(&*found)
                        .take_while(|(old, new)| old == new);
                    return Ok(Some(buffer.describe_write(part.start + same.count())));
                }
            }
        }
        Ok(None)
    }
}

fn scalar(element: Element, parts: &[f64; 2]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for part in &parts[..element.parts()] {
        data::encode(element.component, *part, &mut bytes);
    }
    bytes
}
