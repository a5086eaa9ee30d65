//! The tuner's entry point: chooses a device for each language, and tunes every problem on it.

use gpumake_engine::{Command, Engine};
use gpumake_project::Tuning;
use gpumake_project::tuning::{Argument, Problem, Tunable};
use gpumake_toolchain::Language;

use crate::benchmarker::{Benchmarker, discover_devices};
use crate::compile::Tool;
use crate::task::Task;
use crate::{Device, Error, Event, Outcome, ProblemSummary, Settings};

const LANGUAGES: [Language; 2] = [Language::Cuda, Language::OpenCl];

/// A language's devices, or the reason that it has none.
pub type Devices = Result<Vec<Device>, String>;

/// Tunes a project's kernels.
pub struct Tuner<'a> {
    /// Compiles the candidates.
    pub engine: &'a Engine,
    /// The project.
    pub tuning: &'a Tuning<'a>,
    /// Starts a process that calls [`crate::run_worker`] with any further arguments.
    pub worker: &'a Command,
    /// The user's choices.
    pub settings: Settings,
    /// Receives progress events.
    pub notify: &'a dyn Fn(Event<'_>),
}

/// The devices of each language.
pub fn list_devices(worker: &Command) -> Result<Vec<(Language, Devices)>, Error> {
    let list = |language| {
        let found = discover_devices(worker, language)?;
        Ok((language, found.map(|(_, devices)| devices)))
    };
    LANGUAGES.into_iter().map(list).collect()
}

impl Tuner<'_> {
    /// Tunes every problem. One that fails does not stop the others.
    pub fn run(&self) -> Result<Vec<ProblemSummary>, Error> {
        let mut entries = Vec::new();
        // One device at a time: holding one while waiting for another could deadlock two tuners.
        for language in LANGUAGES {
            let tunables = self.tuning.tunables.iter().copied();
            let tunables = Vec::from_iter(tunables.filter(|each| each.recipe.language == language));
            if tunables.is_empty() {
                continue;
            }
            let mut benchmarker = self.claim_device(language)?;
            for tunable in tunables {
                for problem in &tunable.problems {
                    let outcome = match &mut benchmarker {
                        Ok(benchmarker) => self.tune(tunable, problem, benchmarker)?,
                        Err(reason) => Outcome::Skipped {
                            reason: reason.clone(),
                        },
                    };
                    let entry = ProblemSummary {
                        name: tunable.name.to_string(),
                        size: problem.size.clone(),
                        outcome,
                    };
                    (self.notify)(Event::Ended(&entry));
                    entries.push(entry);
                }
            }
        }
        Ok(entries)
    }

    /// The device for `language`, or the reason to skip its kernels.
    fn claim_device(&self, language: Language) -> Result<Result<Benchmarker, String>, Error> {
        let wanted = self.settings.device;
        if let Some(other) = wanted.filter(|wanted| wanted.language() != language) {
            return Ok(Err(format!("it is {language}, and the device is {other}")));
        }
        let found = discover_devices(self.worker, language)?.and_then(|(worker, devices)| {
            let reason = format!("{language} has {} here", devices.len());
            let mut devices = devices.into_iter();
            let device =
                devices.find(|device| wanted.is_none_or(|wanted| wanted == device.selector));
            Ok((device.ok_or(reason)?, worker))
        });
        match (found, wanted) {
            (Ok((device, worker)), _) => {
                let cache = self.engine.cache_folder();
                let waiting = |device: &Device| (self.notify)(Event::Waiting(device));
                let claimed = Benchmarker::claim(device, worker, self.worker, cache, waiting)?;
                Ok(Ok(claimed))
            }
            (Err(reason), Some(selector)) => Err(Error::NoDevice { selector, reason }),
            (Err(reason), None) => Ok(Err(format!("there is no {language} device: {reason}"))),
        }
    }

    fn tune(
        &self,
        tunable: &Tunable,
        problem: &Problem,
        benchmarker: &mut Benchmarker,
    ) -> Result<Outcome, Error> {
        let device = benchmarker.device.clone();
        if let Some(reason) = reason_to_skip(tunable, problem, &device) {
            return Ok(Outcome::Skipped { reason });
        }
        let gpu = device.architecture.parse().ok();
        let nvcc = gpu.and_then(|gpu| self.tuning.nvcc(tunable, gpu));
        let context_compiler = benchmarker.context_compiler.clone();
        let tool = match (tunable.recipe.language, &nvcc) {
            (Language::OpenCl, _) => Tool::OpenCl(self.worker, context_compiler.as_ref()),
            (_, Some(nvcc)) => Tool::Nvcc(nvcc),
            (_, None) => {
                let reason = format!("the project cannot be built for {}", device.architecture);
                return Ok(Outcome::Failed { reason });
            }
        };
        let task = Task {
            engine: self.engine,
            tuning: self.tuning,
            settings: &self.settings,
            notify: self.notify,
            tunable,
            problem,
            device: &device,
            tool,
        };
        match task.run(benchmarker) {
            Ok(tuned) => Ok(Outcome::Tuned(Box::new(tuned))),
            Err(Error::Problem(reason)) => Ok(Outcome::Failed { reason }),
            Err(Error::Formula(mistake)) => Err(self.tuning.project.locate(mistake).into()),
            Err(other) => Err(other),
        }
    }
}

/// Why `device` cannot run the problem in any configuration.
fn reason_to_skip(tunable: &Tunable, problem: &Problem, device: &Device) -> Option<String> {
    let name = &device.name;
    if let Some(precision) = tunable.recipe.precision
        && !device.supports(precision)
    {
        return Some(format!("{name} has no {precision} precision"));
    }
    let needed: u64 = problem.arguments.iter().map(Argument::buffer_bytes).sum();
    let [needed_size, size] = [needed, device.memory_bytes].map(bytesize::ByteSize);
    (needed > device.memory_bytes)
        .then(|| format!("the buffers take {needed_size}, and {name} has {size}"))
}
