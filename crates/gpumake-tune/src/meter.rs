//! Checks and times programs on one device, through a worker that is replaced whenever it may
//! have come to harm.

use std::io;
use std::time::Duration;

use gpumake_engine::{CacheFolder, Command, Lock};
use gpumake_project::tuning::{Argument, Problem};
use gpumake_toolchain::Language;

use crate::device::Program;
use crate::trial::Finding;
use crate::worker::{Lost, Reply, Request, Worker};
use crate::{Device, Error, Status};

/// How long a driver may take to start, and a worker to make the data or run the reference.
const SETUP_DEADLINE: Duration = Duration::from_secs(600);
const LIST_DEADLINE: Duration = Duration::from_secs(60);

/// A candidate is timed this often, and then that often more unless it is clearly slow.
const FIRST_RUNS: u32 = 2;
const MORE_RUNS: u32 = 5;
const CLEARLY_SLOW: f64 = 1.5;

/// A first, cold run is believed only if it is this slow, and too long for a start-up cost.
const HOPELESS: f64 = 3.0;
const LONG_MICROSECONDS: f64 = 5_000.0;

/// How often a program runs.
#[derive(Clone, Copy)]
pub(crate) enum Effort {
    /// Less often if it is clearly slower than this best time so far.
    Screen(Option<f64>),
    Runs(u32),
}

/// One device, for this process alone.
pub(crate) struct Meter<'a> {
    pub(crate) device: Device,
    command: &'a Command,
    /// An unharmed worker that has the data of `setup`.
    ready: Option<Worker>,
    /// An unharmed worker that has other data, or none.
    spare: Option<Worker>,
    setup: Option<Setup>,
    _lock: Lock,
}

struct Setup {
    arguments: Vec<Argument>,
    reference: Program,
    timeout: Duration,
}

/// A worker with the devices for `language`, or the reason that there are none.
pub(crate) fn discover(
    command: &Command,
    language: Language,
) -> io::Result<Result<(Worker, Vec<Device>), String>> {
    let mut worker = Worker::start(command)?;
    let reply = worker.ask(&Request::List(language), LIST_DEADLINE);
    Ok(reply
        .map(|reply| (worker, reply.devices))
        .map_err(|lost| lost.to_string()))
}

impl<'a> Meter<'a> {
    /// Takes `device`, calling `waiting` first if another process that shares `cache` has it.
    pub(crate) fn claim(
        device: Device,
        worker: Worker,
        command: &'a Command,
        cache: &CacheFolder,
        waiting: impl FnOnce(&Device),
    ) -> io::Result<Self> {
        let path = (cache.subfolder("devices")?).join(format!("{}.in-use", device.hardware_id()));
        let lock = Lock::exclusive(&path, || waiting(&device))?;
        Ok(Self {
            device,
            command,
            ready: None,
            spare: Some(worker),
            setup: None,
            _lock: lock,
        })
    }

    /// Turns to `problem`, whose right answer `reference` gives.
    pub(crate) fn set_up(&mut self, problem: &Problem, reference: Program) {
        let (arguments, timeout) = (problem.arguments.clone(), problem.timeout);
        self.setup = Some(Setup {
            arguments,
            reference,
            timeout,
        });
        self.spare = self.ready.take().or(self.spare.take());
    }

    /// Puts the data on the device and runs the reference, unless that is done.
    pub(crate) fn make_ready(&mut self) -> Result<(), Error> {
        self.ready = Some(self.take_ready()?);
        Ok(())
    }

    pub(crate) fn measure(&mut self, program: Program, effort: Effort) -> Result<Finding, Error> {
        let mut worker = self.take_ready()?;
        let deadline = self.setup().timeout;
        let finding = Examination {
            worker: &mut worker,
            deadline,
        }
        .of(program, effort);
        let finding = finding.unwrap_or_else(|lost| failure(&lost));
        // Only a fresh process is sure to hold no damage that the next candidate would be blamed for.
        let is_harmed = matches!(
            finding.status,
            Status::Crashed | Status::TimedOut | Status::OutOfBounds
        );
        self.ready = (!is_harmed).then_some(worker);
        Ok(finding)
    }

    fn setup(&self) -> &Setup {
        self.setup
            .as_ref()
            .expect("a problem is set up before it is measured")
    }

    fn take_ready(&mut self) -> Result<Worker, Error> {
        match (self.ready.take(), self.spare.take()) {
            (Some(ready), _) => Ok(ready),
            (None, Some(spare)) => self.prepare(spare),
            (None, None) => self.prepare(Worker::start(self.command)?),
        }
    }

    fn prepare(&self, mut worker: Worker) -> Result<Worker, Error> {
        let Setup {
            arguments,
            reference,
            timeout,
        } = self.setup();
        let prepared = worker.ask(
            &Request::Prepare(self.device.selector, arguments.clone()),
            SETUP_DEADLINE,
        );
        prepared
            .map_err(|lost| Error::Problem(format!("cannot put the data on the device: {lost}")))?;
        // A plain reference may well be ten times slower than any candidate worth having.
        let learned = worker.ask(&Request::Learn(reference.clone()), *timeout * 10);
        let flaws = learned.and_then(|learned| {
            Ok((
                worker.ask(&Request::Inspect, SETUP_DEADLINE)?.flaw,
                learned.flaw,
            ))
        });
        match flaws.map_err(|lost| no_reference(&failure(&lost)))? {
            (None, None) => Ok(worker),
            (Some(flaw), _) | (_, Some(flaw)) => Err(Error::Problem(format!(
                "the reference {flaw}\nhint: check each buffer's `length`, `fill` and `output`"
            ))),
        }
    }
}

/// The error for a reference that failed as `finding` says.
pub(crate) fn no_reference(finding: &Finding) -> Error {
    Error::Problem(format!(
        "the reference {}: {}",
        finding.status, finding.message
    ))
}

fn failure(lost: &Lost) -> Finding {
    let status = match lost {
        Lost::Refused(_) => Status::CannotLaunch,
        Lost::Crashed(_) => Status::Crashed,
        Lost::TimedOut(_) => Status::TimedOut,
    };
    Finding::failure(status, lost.to_string())
}

struct Examination<'a> {
    worker: &'a mut Worker,
    /// For one run.
    deadline: Duration,
}

impl Examination<'_> {
    /// Stray writes are looked for last, so that those of every run are seen.
    fn of(mut self, program: Program, effort: Effort) -> Result<Finding, Lost> {
        let Reply {
            microseconds, flaw, ..
        } = self.worker.ask(&Request::Try(program), self.deadline)?;
        let finding = match (flaw, effort) {
            (Some(mismatch), _) => Finding::failure(Status::Wrong, mismatch),
            (None, Effort::Runs(count)) => Finding::timed(Status::Correct, self.time(count)?),
            (None, Effort::Screen(best)) => {
                self.screen(microseconds[0], best.unwrap_or(f64::INFINITY))?
            }
        };
        let stray = self.worker.ask(&Request::Inspect, SETUP_DEADLINE)?.flaw;
        Ok(stray.map_or(finding, |stray| {
            Finding::failure(Status::OutOfBounds, stray)
        }))
    }

    fn screen(&mut self, cold: f64, best: f64) -> Result<Finding, Lost> {
        if cold > (HOPELESS * best).max(LONG_MICROSECONDS) {
            return Ok(Finding::timed(Status::Dropped, vec![cold]));
        }
        let mut times = self.time(FIRST_RUNS)?;
        if times.iter().all(|time| *time > CLEARLY_SLOW * best) {
            return Ok(Finding::timed(Status::Dropped, times));
        }
        times.extend(self.time(MORE_RUNS)?);
        Ok(Finding::timed(Status::Correct, times))
    }

    fn time(&mut self, count: u32) -> Result<Vec<f64>, Lost> {
        let reply = self
            .worker
            .ask(&Request::Time(count), self.deadline * count);
        // It has run before, so a refusal now is a failure on the device.
        reply
            .map(|reply| reply.microseconds)
            .map_err(|lost| match lost {
                Lost::Refused(message) => Lost::Crashed(message),
                other => other,
            })
    }
}
