//! Checks and times programs on one device. The worker process is replaced after any failure that
//! may have corrupted its memory.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gpumake_engine::{CacheFolder, Command, Lock};
use gpumake_project::tuning::Problem;
use gpumake_toolchain::Language;

use crate::device::Program;
use crate::trial::TrialResult;
use crate::worker::{ContextCompiler, Occupant, Request, Worker, WorkerSlot};
use crate::{Device, Error, Status};

/// How long a driver may take to start, and a worker to make the data or run the reference.
const SETUP_DEADLINE: Duration = Duration::from_secs(600);
const LIST_DEADLINE: Duration = Duration::from_secs(60);

/// A candidate is timed `FIRST_RUNS` times. It is dropped if every time exceeds `DROP_SLOWDOWN`
/// times the best so far, and otherwise timed `MORE_RUNS` more times.
const FIRST_RUNS: u32 = 2;
const MORE_RUNS: u32 = 5;
const DROP_SLOWDOWN: f64 = 1.5;

/// The first run includes start-up costs, so it drops a candidate only if it is both this many
/// times slower than the best and longer than `LONG_MICROSECONDS`.
const FIRST_RUN_SLOWDOWN: f64 = 3.0;
const LONG_MICROSECONDS: f64 = 5_000.0;

/// How many times a program is timed.
#[derive(Clone, Copy)]
pub(crate) enum Repeats {
    /// Fewer times if the program is clearly slower than this best time so far.
    Adaptive(Option<f64>),
    Fixed(u32),
}

/// Measures programs on one device, which is locked against other tuners.
pub(crate) struct Benchmarker {
    pub(crate) device: Device,
    /// Set for an OpenCL device that is not the processor.
    pub(crate) context_compiler: Option<ContextCompiler>,
    slot: Arc<WorkerSlot>,
    workload: Option<Workload>,
    _lock: Lock,
}

struct Workload {
    problem: Problem,
    reference: Program,
}

/// Starts a worker and lists the devices for `language`, or gives the reason that there are none.
pub(crate) fn discover_devices(
    command: &Command,
    language: Language,
) -> io::Result<Result<(Worker, Vec<Device>), String>> {
    let mut worker = Worker::start(command)?;
    let reply = worker.ask(&Request::List(language), LIST_DEADLINE);
    Ok(reply
        .map(|reply| (worker, reply.devices))
        .map_err(|failure| failure.message))
}

impl Benchmarker {
    /// Locks `device`. Calls `waiting` first if another tuner that shares `cache` holds the lock.
    pub(crate) fn claim(
        device: Device,
        worker: Worker,
        command: &Command,
        cache: &CacheFolder,
        waiting: impl FnOnce(&Device),
    ) -> io::Result<Self> {
        let path = (cache.subfolder("devices")?).join(format!("{}.in-use", device.hardware_id()));
        let lock = Lock::exclusive(&path, || waiting(&device))?;
        let slot = Arc::new(WorkerSlot::new(worker, command));
        let compiles_here = device.selector.language() == Language::OpenCl && !device.is_cpu();
        let context_compiler =
            compiles_here.then(|| ContextCompiler::start(device.selector, &slot));
        Ok(Self {
            context_compiler: context_compiler.transpose()?,
            device,
            slot,
            workload: None,
            _lock: lock,
        })
    }

    /// Switches to `problem`, whose correct outputs are those of `reference`.
    pub(crate) fn set_workload(&mut self, problem: &Problem, reference: Program) {
        let problem = problem.clone();
        self.workload = Some(Workload { problem, reference });
        self.slot.lock().has_workload = false;
    }

    /// Puts the data on the device and runs the reference, unless that is done.
    pub(crate) fn make_ready(&mut self) -> Result<(), Error> {
        self.ready(&mut self.slot.lock()).map(drop)
    }

    pub(crate) fn measure(
        &mut self,
        program: Program,
        repeats: Repeats,
    ) -> Result<TrialResult, Error> {
        let mut occupant = self.slot.lock();
        let measurement = Measurement {
            worker: self.ready(&mut occupant)?,
            deadline: self.workload().problem.timeout,
        };
        let (Ok(result) | Err(result)) = measurement.run(program, repeats);
        // The next candidate must not be blamed for memory that this one has corrupted.
        let may_be_corrupt = matches!(
            result.status,
            Status::Crashed | Status::TimedOut | Status::OutOfBounds
        );
        if may_be_corrupt {
            occupant.discard();
        }
        Ok(result)
    }

    fn workload(&self) -> &Workload {
        self.workload
            .as_ref()
            .expect("a problem is set up before it is measured")
    }

    fn ready<'a>(&self, occupant: &'a mut Occupant) -> Result<&'a mut Worker, Error> {
        if !occupant.has_workload {
            let prepared = self.prepare(occupant.worker()?);
            prepared.inspect_err(|_| occupant.discard())?;
            occupant.has_workload = true;
        }
        Ok(occupant.worker()?)
    }

    fn prepare(&self, worker: &mut Worker) -> Result<(), Error> {
        let Workload { problem, reference } = self.workload();
        let request = Request::Prepare(self.device.selector, problem.arguments.clone());
        let no_data = |TrialResult { message, .. }| {
            Error::Problem(format!("cannot put the data on the device: {message}"))
        };
        worker.ask(&request, SETUP_DEADLINE).map_err(no_data)?;
        let mut check = |request, deadline| match worker.ask(&request, deadline) {
            Ok(reply) => Ok(reply.failure),
            Err(failure) => Err(reference_error(&failure)),
        };
        // A naive reference can be ten times slower than any useful candidate.
        let bad_outputs = check(
            Request::RunReference(reference.clone()),
            problem.timeout * 10,
        )?;
        match check(Request::CheckGuards, SETUP_DEADLINE)?.or(bad_outputs) {
            None => Ok(()),
            Some(failure) => Err(Error::Problem(format!(
                "the reference {failure}\nhint: check each buffer's `length`, `fill` and `output`"
            ))),
        }
    }
}

/// The error for a reference kernel that failed.
pub(crate) fn reference_error(result: &TrialResult) -> Error {
    Error::Problem(format!(
        "the reference {}: {}",
        result.status, result.message
    ))
}

struct Measurement<'a> {
    worker: &'a mut Worker,
    /// The time limit for one launch.
    deadline: Duration,
}

impl Measurement<'_> {
    /// The guard zones are checked last, so that the check covers every launch.
    fn run(mut self, program: Program, repeats: Repeats) -> Result<TrialResult, TrialResult> {
        let request = Request::RunAndCompare(program);
        let reply = self.worker.ask(&request, self.deadline)?;
        let result = match (reply.failure, repeats) {
            (Some(mismatch), _) => TrialResult::failure(Status::Wrong, mismatch),
            (None, Repeats::Fixed(count)) => TrialResult::timed(Status::Correct, self.time(count)?),
            (None, Repeats::Adaptive(best)) => {
                self.time_adaptively(reply.microseconds[0], best.unwrap_or(f64::INFINITY))?
            }
        };
        let guards = self.worker.ask(&Request::CheckGuards, SETUP_DEADLINE)?;
        let out_of_bounds = |stray| TrialResult::failure(Status::OutOfBounds, stray);
        Ok(guards.failure.map_or(result, out_of_bounds))
    }

    fn time_adaptively(&mut self, cold: f64, best: f64) -> Result<TrialResult, TrialResult> {
        if cold > (FIRST_RUN_SLOWDOWN * best).max(LONG_MICROSECONDS) {
            return Ok(TrialResult::timed(Status::Dropped, vec![cold]));
        }
        let mut times = self.time(FIRST_RUNS)?;
        if times.iter().all(|time| *time > DROP_SLOWDOWN * best) {
            return Ok(TrialResult::timed(Status::Dropped, times));
        }
        times.extend(self.time(MORE_RUNS)?);
        Ok(TrialResult::timed(Status::Correct, times))
    }

    fn time(&mut self, count: u32) -> Result<Vec<f64>, TrialResult> {
        match (self.worker).ask(&Request::Time(count), self.deadline * count) {
            Ok(reply) => Ok(reply.microseconds),
            // The kernel has launched once, so a refusal now means that the device has failed.
            Err(refusal) if refusal.status == Status::CannotLaunch => {
                Err(TrialResult::failure(Status::Crashed, refusal.message))
            }
            Err(failure) => Err(failure),
        }
    }
}
