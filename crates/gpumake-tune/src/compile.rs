//! Compiles one kernel's candidates through the engine, cached and within its budget.
//!
//! CUDA goes through nvcc with the build's own flags, so the code that is timed is the code that
//! the build will make. OpenCL's compiler is part of the driver, and runs in a worker: for a GPU
//! the one that measures, and for a processor a new one each time.

use std::path::Path;
use std::thread;

use gpumake_compile::CUTOFF_VARIABLE;
use gpumake_engine::{Action, Command, Engine, Output, Product, Scratch, Stage, search};
use gpumake_project::tuning::{Configuration, Kernel, Problem, Tunable, Values};
use gpumake_toolchain::commands::INCREMENTAL_VARIABLE;

use crate::device::Program;
use crate::prelude::Prelude;
use crate::threads::join;
use crate::trial::TrialResult;
use crate::worker::{ContextCompiler, Source};
use crate::{Device, Error, Status, symbol};

const OPENCL_STAGE: Stage = Stage::new("opencl", 1000, 512);

/// The most lines of a compiler's messages that a trial keeps.
const MESSAGE_LINES: usize = 20;

/// A compiled program, or the result of a trial that failed before it could run.
pub(crate) type Candidate = Result<Program, TrialResult>;

/// The command that compiles for a device.
#[derive(Clone, Copy)]
pub(crate) enum Tool<'a> {
    /// nvcc with the project's flags, the recipe's, and the device's architecture.
    Nvcc(&'a Command),
    /// The command that starts a worker, and for a GPU the compiler that takes its place.
    OpenCl(&'a Command, Option<&'a ContextCompiler>),
}

/// Everything that the candidates of one kernel share.
pub(crate) struct Compiler<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) device: &'a Device,
    pub(crate) tool: Tool<'a>,
    pub(crate) tunable: &'a Tunable,
    pub(crate) problem: &'a Problem,
    /// The tuned kernel, or the reference.
    pub(crate) kernel: &'a Kernel,
    /// The kernel's text: for OpenCL with its includes in place, as the build embeds it.
    pub(crate) text: Vec<u8>,
}

impl Compiler<'_> {
    pub(crate) fn compile(
        &self,
        configuration: &Configuration,
        prelude: Prelude,
    ) -> Result<Candidate, Error> {
        let space = &self.problem.space;
        let launch = self.kernel.launch(space, configuration)?;
        if let Some(reason) = self.device.exceeded_limit(&launch) {
            return Ok(Err(TrialResult::failure(Status::CannotLaunch, reason)));
        }
        let scratch = Scratch::for_series()?;
        let binary = scratch.path().join(self.binary_name(prelude));
        let output = match self.tool {
            Tool::Nvcc(nvcc) => self.run_nvcc(nvcc, prelude, configuration, &binary)?,
            Tool::OpenCl(worker, shared) => {
                self.run_opencl(worker, shared, configuration, &scratch, &binary)?
            }
        };
        if !output.status.success() {
            return Ok(Err(TrialResult::failure(
                Status::CompileError,
                messages(&output),
            )));
        }
        let code = fs_err::read(&binary)?;
        let function = match self.tool {
            Tool::Nvcc(_) => symbol::find(&code, &self.kernel.function, &self.problem.arguments),
            Tool::OpenCl(..) => Ok(self.kernel.function.to_string()),
        };
        Ok(match function {
            Ok(function) => Ok(Program {
                code,
                function,
                launch,
            }),
            Err(reason) => Err(TrialResult::failure(Status::CannotLaunch, reason)),
        })
    }

    /// Whether the device must not be timed while a candidate compiles.
    pub(crate) fn disturbs_timing(&self) -> bool {
        matches!(self.tool, Tool::OpenCl(..))
    }

    /// Compiles of one source that share this name cost much the same, so the engine expects of
    /// each the time and memory of the last.
    fn binary_name(&self, prelude: Prelude) -> String {
        let (name, architecture) = (&self.tunable.name, &self.device.architecture);
        format!("{name}.{architecture}.{prelude:?}.bin").to_lowercase()
    }

    /// The shortest prelude with which the default configuration compiles to the same code.
    pub(crate) fn shortest_prelude(&self) -> Result<Prelude, Error> {
        if !matches!(self.tool, Tool::Nvcc(_)) {
            return Ok(Prelude::Full);
        }
        let code = |prelude| {
            let candidate = self.compile(&self.problem.default, prelude);
            candidate.map(|candidate| candidate.as_ref().ok().map(Program::fingerprint))
        };
        let [types, functions, full] = thread::scope(|scope| {
            [Prelude::Types, Prelude::Functions, Prelude::Full]
                .map(|prelude| scope.spawn(move || code(prelude)))
                .map(join)
        });
        let full = full?;
        let shorter = [(Prelude::Types, types?), (Prelude::Functions, functions?)];
        let same = (shorter.into_iter()).find(|(_, code)| code.is_some() && *code == full);
        Ok(same.map_or(Prelude::Full, |(prelude, _)| prelude))
    }

    /// An OpenCL binary may record its options, so leaving out the macros that the source never
    /// mentions lets equal candidates share one binary.
    fn opencl_options(&self, configuration: &Configuration) -> String {
        let (recipe, macros) = (
            &self.tunable.recipe,
            self.problem.space.macros(configuration),
        );
        let mut others = recipe.options(&Values::default());
        others.extend(macros.words().map(str::to_owned));
        let others = others.join(" ");
        let mentions = |word: &str| {
            let mut texts = [&self.text[..], others.as_bytes()].into_iter();
            texts.any(|text| search::contains(text, word))
        };
        let sees_all = mentions("##") || mentions("#include");
        let seen = (macros.0.into_iter()).filter(|(name, _)| sees_all || mentions(name));
        recipe.options(&seen.collect()).join(" ")
    }

    fn run_nvcc(
        &self,
        nvcc: &Command,
        prelude: Prelude,
        configuration: &Configuration,
        cubin: &Path,
    ) -> Result<Output, Error> {
        let source = Path::new(".").join(&self.kernel.source);
        let command = (nvcc.clone().args(prelude.flags()))
            .args(self.tunable.candidate_flags(configuration))
            .args(["-x", "cu", "-cubin"])
            .args([source.as_path(), Path::new("-o"), cubin]);
        // Candidates always differ in their device code, so the cut-off would only cost time.
        let command = command.with_variable(CUTOFF_VARIABLE, "off");
        let command = command.with_variable(INCREMENTAL_VARIABLE, "0");
        Ok(gpumake_compile::compile(self.engine, &command, std::time::Duration::ZERO)?.output)
    }

    fn run_opencl(
        &self,
        worker: &Command,
        shared: Option<&ContextCompiler>,
        configuration: &Configuration,
        scratch: &Scratch,
        binary: &Path,
    ) -> Result<Output, Error> {
        let source = scratch.path().join("kernel.cl");
        fs_err::write(&source, &self.text)?;
        let options = self.opencl_options(configuration);
        let command = (worker.clone().arg(self.device.selector.to_string()))
            .args([source.as_path(), binary])
            .arg(&options);
        let mut action = Action::new(OPENCL_STAGE, command);
        action.context = self.device.add_to_key(action.context);
        action.inputs.push(source);
        action.outputs.push(binary.to_owned());
        action.scratch = Some(scratch.path().to_owned());
        let job = self
            .engine
            .job(&self.kernel.source, &worker.directory, &action.outputs);
        let execute = || match shared {
            Some(compiler) => job.execute_with(&action, || {
                let text = self.text.clone();
                Ok(as_program_output(
                    compiler.compile(Source { text, options }),
                    binary,
                )?)
            }),
            None => job.execute(&action),
        };
        let product = job.build(&action.key()?, || execute().map(Product::from));
        job.finish();
        Ok(product?.output)
    }
}

/// Does with a binary or with messages what a compiler in a process of its own does.
fn as_program_output(binary: Result<Vec<u8>, String>, path: &Path) -> std::io::Result<Output> {
    match binary {
        Ok(code) => fs_err::write(path, code).map(|()| Output::default()),
        Err(messages) => Ok(Output {
            stderr: messages.into_bytes(),
            ..Output::failure()
        }),
    }
}

fn messages(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let first_error = lines().position(|line| line.contains("error")).unwrap_or(0);
    let kept = Vec::from_iter(lines().skip(first_error).take(MESSAGE_LINES));
    if kept.is_empty() {
        format!("the compiler ended with {}", output.status)
    } else {
        kept.join("\n").trim_start_matches("error: ").to_owned()
    }
}
