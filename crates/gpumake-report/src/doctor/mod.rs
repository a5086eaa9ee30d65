//! Examines this machine: what is installed, whether it fits together, and how to mend it.

mod hip;
mod opencl;
mod problem;
mod trial;

use gpumake_engine::{Config, Engine};
use gpumake_remote::Settings;
use gpumake_toolchain::arch::{ArchList, Archs};
use gpumake_toolchain::clang::{Clang, ClangError, Rocm};
use gpumake_toolchain::gpu::{Driver, DriverError, amd};
use gpumake_toolchain::host::{HostCompiler, HostRequest, Limits};
use gpumake_toolchain::toolkit::{FoundToolkit, Toolkit, ToolkitError};
use gpumake_toolchain::{Environment, Notice};
use serde::Serialize;

pub use hip::Hip;
pub use opencl::Platform;
pub use problem::Problem;
pub use trial::Trial;

/// Everything that `gpumake doctor` reports.
#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// The working toolkits, in the order of precedence.
    pub toolkits: Vec<FoundToolkit>,
    /// The host compilers.
    pub compilers: Vec<Compiler>,
    /// NVIDIA's driver and its GPUs.
    pub driver: Option<Driver>,
    /// The clang that `[cuda] compiler = "clang"` chooses, if one fits the toolkit.
    pub cuda_clang: Option<Clang>,
    /// ROCm, if it is installed.
    pub hip: Option<Hip>,
    /// The OpenCL platforms, if there is an OpenCL library.
    pub opencl: Option<Vec<Platform>>,
    /// The architectures that a build targets by default.
    pub archs: Option<Archs>,
    /// How far the trial program got, if it did not fail.
    pub trial: Option<Trial>,
    /// The remote, if one is set.
    pub remote: Option<gpumake_remote::Diagnosis>,
    /// What keeps CUDA or HIP code from building, or from running on the GPUs here.
    pub problems: Vec<Problem>,
    /// What is missing, although building does not need it.
    pub notes: Vec<Problem>,
}

/// A host compiler, and whether the chosen toolkit accepts it.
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

impl Diagnosis {
    /// Examines this machine, which takes a small compile.
    pub fn of_this_machine(environment: &Environment) -> Self {
        let (toolkits, broken) = FoundToolkit::all(environment);
        let mut diagnosis = Self {
            toolkits,
            compilers: Vec::new(),
            driver: None,
            cuda_clang: None,
            hip: None,
            opencl: opencl::platforms(),
            archs: None,
            trial: None,
            remote: None,
            problems: Vec::new(),
            notes: broken.into_iter().map(Problem::from).collect(),
        };
        diagnosis.examine_driver(environment);
        diagnosis.examine_opencl();
        diagnosis.examine_hip(environment);
        let toolkit = match Toolkit::find(None, environment, &|_| ()) {
            // A machine for AMD's GPUs is sound without CUDA.
            Err(error @ ToolkitError::NotFound) if has_amd_gpu() => {
                diagnosis.notes.push(error.into());
                None
            }
            found => diagnosis.record(found),
        };
        let clang_for = |toolkit| {
            (Clang::for_cuda(environment).ok()).filter(|it| it.check_toolkit(toolkit).is_ok())
        };
        diagnosis.cuda_clang = toolkit.as_ref().and_then(clang_for);
        let host = diagnosis.examine_compilers(toolkit.as_ref(), environment);
        if let Some((toolkit, host)) = toolkit.zip(host) {
            let trial = diagnosis.try_building(&toolkit, &host, environment);
            diagnosis.trial = diagnosis.record(trial);
        }
        diagnosis.examine_cache();
        diagnosis.remote = diagnosis.examine_remote();
        diagnosis
            .notes
            .retain(|note| !diagnosis.problems.contains(note));
        diagnosis
    }

    fn examine_driver(&mut self, environment: &Environment) {
        match Driver::probe(environment) {
            Ok(driver) => {
                if driver.gpus.is_empty() {
                    self.notes.push(Problem::new(
                        "the driver shows no GPU",
                        "check CUDA_VISIBLE_DEVICES, and start containers with `--gpus all`",
                    ));
                }
                self.driver = Some(driver);
            }
            Err(error @ DriverError::Absent) => self.notes.push(Problem::new(
                error,
                "building needs none; to run kernels, install it from your distribution",
            )),
            Err(error) => self.problems.push(Problem::new(
                error,
                "reboot if the driver was updated, and keep any `stubs` folder off LD_LIBRARY_PATH",
            )),
        }
    }

    /// A fault of ROCm's is a problem only where something shows that HIP is wanted.
    fn examine_hip(&mut self, environment: &Environment) {
        let fault = match Rocm::find(environment) {
            Err(ClangError::NoRocm) if !has_amd_gpu() => return,
            Err(error) => error.into(),
            Ok(rocm) => match self.hip.insert(Hip::new(rocm)).examine(environment) {
                Ok(()) => return,
                Err(problem) => problem,
            },
        };
        let is_named = |name: &&str| environment.get(name).is_some();
        match has_amd_gpu() || ["ROCM_PATH", "HIP_PATH", "HIPCXX"].iter().any(is_named) {
            true => self.problems.push(fault),
            false => self.notes.push(fault),
        }
    }

    fn examine_opencl(&mut self) {
        self.notes.push(match self.opencl.as_deref() {
            Some([_, ..]) => return,
            Some([]) => Problem::new(
                "OpenCL has no platform",
                "to run OpenCL code, install your GPU's driver, or pocl-opencl-icd for the CPU",
            ),
            None => Problem::new(
                "OpenCL is not installed",
                "for OpenCL code, install ocl-icd-opencl-dev",
            ),
        });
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
            // The lack of a GPU has already been noted.
            if let (Notice::Warning(text), true) = (notice, has_gpu) {
                warnings.borrow_mut().push(Problem::from_message(&text));
            }
        };
        let archs =
            ArchList::choose(None, None, environment)?.resolve(toolkit, environment, &notify)?;
        self.notes.append(&mut warnings.borrow_mut());
        self.archs = Some(archs.clone());
        let on_gpus = |driver| archs.problems_on(driver, toolkit.version());
        let problems = self.driver.as_ref().map(on_gpus).unwrap_or_default();
        let can_launch = has_gpu && problems.is_empty();
        (self.problems).extend(problems.iter().map(|text| Problem::from_message(text)));
        trial::run(toolkit, host, &archs, can_launch, environment)
    }

    fn examine_cache(&mut self) {
        let config = Config::from_env().ok().filter(|config| !config.disabled);
        if let Some(trouble) = config.and_then(|config| Engine::new(config).cache_write_problem()) {
            self.notes.push(Problem::new(trouble.problem, &trouble.fix));
        }
    }

    fn examine_remote(&mut self) -> Option<gpumake_remote::Diagnosis> {
        let settings = self.record(Settings::from_env())??;
        let config = self.record(Config::from_env())?;
        let found = gpumake_remote::Diagnosis::run(&settings, &config.cache_directory);
        if let Some((trouble, hint)) = found.summary.trouble.as_ref().zip(found.hint) {
            let problem = format!(
                "the remote {} cannot be used: {trouble}",
                found.summary.address
            );
            self.problems.push(Problem::new(problem, hint));
        }
        if found.exposes_headers {
            let problem = "the remote's headers travel unencrypted";
            self.notes
                .push(Problem::new(problem, "use a grpcs:// or https:// address"));
        }
        Some(found)
    }

    fn record<T>(&mut self, result: Result<T, impl Into<Problem>>) -> Option<T> {
        result
            .map_err(|error| self.problems.push(error.into()))
            .ok()
    }
}

fn has_amd_gpu() -> bool {
    !amd::gpus().is_empty()
}
