//! Examines this machine: what is installed, whether it fits together, and how to mend it.

mod trial;

use std::error::Error;

use serde::Serialize;

pub use trial::Trial;

use crate::arch::ArchList;
use crate::gpu::{Driver, DriverError, opencl};
use crate::host::{HostCompiler, HostRequest, Limits};
use crate::toolkit::{Listing, Toolkit};
use crate::{Environment, Notice};

/// All that an examination finds.
#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// The working toolkits, in the order of precedence.
    pub toolkits: Vec<Listing>,
    /// The host compilers.
    pub compilers: Vec<Compiler>,
    /// NVIDIA's driver and its GPUs.
    pub driver: Option<Driver>,
    /// The OpenCL platforms, if there is an OpenCL library.
    pub opencl: Option<Vec<opencl::Platform>>,
    /// The code that a build gets by default.
    pub archs: Option<String>,
    /// How far a tiny program got, if it did not fail.
    pub trial: Option<Trial>,
    /// What keeps CUDA code from building, or from running on the GPUs here.
    pub problems: Vec<Problem>,
    /// What is missing, although building does not need it.
    pub notes: Vec<Problem>,
}

/// A host compiler, and how it stands with the chosen toolkit.
#[derive(Debug, Serialize)]
pub struct Compiler {
    /// The compiler.
    #[serde(flatten)]
    pub compiler: HostCompiler,
    /// Whether the chosen toolkit accepts it.
    pub accepted: bool,
    /// Whether a build uses it.
    pub chosen: bool,
}

/// Something wrong, and its remedy.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// What is wrong.
    pub problem: String,
    /// What to do.
    pub fix: String,
}

impl Diagnosis {
    /// Examines this machine, which takes a small compile.
    pub fn of_this_machine(environment: &Environment) -> Self {
        let (toolkits, broken) = Listing::all(environment);
        let mut diagnosis = Self {
            toolkits,
            compilers: Vec::new(),
            driver: None,
            opencl: opencl::platforms(),
            archs: None,
            trial: None,
            problems: Vec::new(),
            notes: broken.into_iter().map(Problem::from).collect(),
        };
        diagnosis.examine_driver(environment);
        diagnosis.examine_opencl();
        let toolkit = diagnosis.record(Toolkit::find(None, environment, &|_| ()));
        let host = diagnosis.examine_compilers(toolkit.as_ref(), environment);
        if let Some((toolkit, host)) = toolkit.zip(host) {
            let trial = diagnosis.try_building(&toolkit, &host, environment);
            diagnosis.trial = diagnosis.record(trial);
        }
        diagnosis
            .notes
            .retain(|note| !diagnosis.problems.contains(note));
        diagnosis
    }

    fn examine_driver(&mut self, environment: &Environment) {
        match Driver::probe(environment) {
            Ok(driver) => {
                let no_gpu = "the driver shows no GPU\nhint: check CUDA_VISIBLE_DEVICES, and start containers with `--gpus all`";
                self.notes.extend(driver.gpus.is_empty().then(|| Problem::read(no_gpu)));
                self.driver = Some(driver);
            }
            Err(error @ DriverError::Absent) => self.notes.push(Problem {
                problem: error.to_string(),
                fix: "building needs none; to run kernels, install it from your distribution".to_owned(),
            }),
            Err(error) => self.problems.push(Problem {
                problem: error.to_string(),
                fix: "reboot if the driver was updated, and keep any `stubs` folder off LD_LIBRARY_PATH".to_owned(),
            }),
        }
    }

    fn examine_opencl(&mut self) {
        self.notes.push(Problem::read(match self.opencl.as_deref() {
            Some([_, ..]) => return,
            Some([]) => "OpenCL has no platform\nhint: to run OpenCL code, install your GPU's driver, or pocl-opencl-icd for the CPU",
            None => "OpenCL is not installed\nhint: for OpenCL code, install ocl-icd-opencl-dev",
        }));
    }

    fn examine_compilers(
        &mut self,
        toolkit: Option<&Toolkit>,
        environment: &Environment,
    ) -> Option<HostCompiler> {
        let request = HostRequest {
            toolkit,
            ..HostRequest::default()
        };
        let host = self.record(HostCompiler::choose(&request, environment));
        let limits = toolkit.map(Limits::of).unwrap_or_default();
        let file = |compiler: &HostCompiler| compiler.cxx().canonicalize().ok();
        let others = HostCompiler::installed(toolkit, environment);
        let others =
            others.filter(|other| host.as_ref().is_none_or(|host| file(host) != file(other)));
        let entry = |compiler: HostCompiler| Compiler {
            accepted: limits.accept(&compiler),
            chosen: host.as_ref() == Some(&compiler),
            compiler,
        };
        self.compilers = host.clone().into_iter().chain(others).map(entry).collect();
        host
    }

    fn try_building(
        &mut self,
        toolkit: &Toolkit,
        host: &HostCompiler,
        environment: &Environment,
    ) -> Result<Trial, Problem> {
        let has_gpu = self
            .driver
            .as_ref()
            .is_some_and(|driver| !driver.gpus.is_empty());
        let warnings = std::cell::RefCell::new(Vec::new());
        let notify = |notice| {
            // That there is no GPU has been noted already.
            if let (Notice::Warning(text), true) = (notice, has_gpu) {
                warnings.borrow_mut().push(Problem::read(&text));
            }
        };
        let archs =
            ArchList::choose(None, None, environment)?.resolve(toolkit, environment, &notify)?;
        self.notes.append(&mut warnings.borrow_mut());
        self.archs = Some(archs.to_string());
        let misfits = self
            .driver
            .iter()
            .flat_map(|driver| archs.problems_on(driver, toolkit.version()));
        let misfits: Vec<_> = misfits.map(|text| Problem::read(&text)).collect();
        let can_launch = has_gpu && misfits.is_empty();
        self.problems.extend(misfits);
        trial::run(toolkit, host, &archs, can_launch, environment)
    }

    fn record<T>(&mut self, result: Result<T, impl Into<Problem>>) -> Option<T> {
        result
            .map_err(|error| self.problems.push(error.into()))
            .ok()
    }
}

impl Problem {
    /// Splits one of gpumake's messages at its hint.
    fn read(message: &str) -> Self {
        let (problem, fix) = message
            .split_once("\nhint: ")
            .unwrap_or((message, "check the files that it names"));
        Self {
            problem: problem.to_owned(),
            fix: fix.to_owned(),
        }
    }
}

impl<E: Error> From<E> for Problem {
    fn from(error: E) -> Self {
        let cause = error.source().map(|cause| format!(": {cause}"));
        Self::read(&format!("{error}{}", cause.unwrap_or_default()))
    }
}
