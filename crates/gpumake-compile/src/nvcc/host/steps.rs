//! Plans the steps of the host side.

use std::path::Path;

use gpumake_engine::{Action, Command, Product};

use super::assemble;
use super::compile::HostCompile;
use super::stub::EarlyStub;
use crate::cc::steps::Object;
use crate::nvcc::artifacts::{Fatbin, FatbinWrapper, Registration, Stub};
use crate::nvcc::command_line::CommandLine;
use crate::nvcc::cutoff::FrontEndRun;
use crate::nvcc::device_tools::DeviceTools;
use crate::nvcc::invocation::{Cicc, Fatbinary, Invocation, Tool, host_arguments};
use crate::nvcc::module_id::ModuleIdPolicy;
use crate::nvcc::tool_options::{FATBIN, STUB, WRAPPER};
use crate::pass_through::{Reason, Stop};
use crate::plan::{Artifact, Step};
use crate::stages;

/// The result of a host compile that started from a speculative stub.
struct EarlyCompile(Product);

/// The host compile of a call that has device code.
pub(in crate::nvcc) struct Host {
    compile: HostCompile,
    fatbin: Artifact<Fatbin>,
    wrapper: Artifact<FatbinWrapper>,
    /// What the host code includes: a stub, or in a device link the registration.
    stub: Option<Artifact<Stub>>,
    registration: Option<Artifact<Registration>>,
    early: Option<EarlyStub>,
}

impl Host {
    /// `None` if the call has no host compile, or no device code.
    pub(in crate::nvcc) fn of(
        invocations: &[Invocation],
        scratch: &Path,
        module_ids: &ModuleIdPolicy,
    ) -> Result<Option<Self>, Stop> {
        let (mut compilers, mut fatbinaries) = (Vec::new(), Vec::new());
        let (mut cudafe, mut registration, mut has_device_code) = (None, None, false);
        for Invocation { action, tool } in invocations {
            match tool {
                Tool::HostCompiler(code, _) => compilers.push((&action.command, code.clone())),
                Tool::Fatbinary(files) => {
                    fatbinaries.push(files.fatbin.clone().zip(files.wrapper.clone()))
                }
                Tool::Cudafe(files) => cudafe = Some(files),
                Tool::Nvlink(_, file) => registration.clone_from(file),
                _ => {}
            }
            has_device_code |= !matches!(
                tool,
                Tool::Preprocessor(_) | Tool::Depfile | Tool::HostCompiler(..)
            );
        }
        let ((command, code), (fatbin, wrapper)) = match (&compilers[..], &fatbinaries[..]) {
            ([], _) => return Ok(None),
            ([_], _) if !has_device_code => return Ok(None),
            ([compiler], [Some(files)]) => (compiler.clone(), files.clone()),
            _ => return Err(Reason::UnknownPlan.of("not one host compile and one fatbin")),
        };
        if command.text_args().any(|arg| arg.starts_with("-flto")) {
            return Err(Reason::HostIr.of("-flto"));
        }
        let stub = cudafe.and_then(|cudafe| cudafe.stub.clone());
        Ok(Some(Self {
            compile: HostCompile {
                arguments: host_arguments(command)?,
                code,
                assembly: Artifact::at(scratch.join("+host.s")),
                module_id: cudafe.map(|cudafe| cudafe.module_id.artifact.clone()),
                module_ids: module_ids.clone(),
            },
            fatbin,
            wrapper,
            registration: registration.filter(|_| stub.is_none()),
            stub,
            early: None,
        }))
    }

    /// If `cicc` writes the stub that the host code includes, lets the host compile start from the
    /// stub of that pass's `speculation`. It gives cicc's command, which then has a file of its own.
    pub(in crate::nvcc) fn start_early(
        &mut self,
        command: Command,
        cicc: &mut Cicc,
        speculation: Artifact<FrontEndRun>,
    ) -> Command {
        let is_written =
            |stub: &mut Artifact<Stub>| cicc.stub.as_ref().map(Artifact::path) == Some(stub.path());
        let Some(included) = self.stub.take_if(is_written) else {
            return command;
        };
        let early = self
            .early
            .insert(EarlyStub::new(included.path(), speculation));
        cicc.stub = Some(early.written.clone());
        command.with(STUB, early.written.path())
    }

    /// Makes the fatbin and its wrapper apart, so that the wrapper waits for no device code.
    pub(in crate::nvcc) fn fatbinary_steps(
        &self,
        action: Action,
        files: Fatbinary,
        tools: &DeviceTools,
    ) -> [Step; 2] {
        let without_images = action.command.clone().without_starting("--image");
        let wrapper = Action {
            stage: stages::QUERY,
            command: without_images
                .without_starting("--ident=")
                .without_starting(FATBIN),
            ..action.clone()
        };
        let fatbin = Action {
            command: action.command.without_starting(WRAPPER),
            ..action
        };
        [
            tools.fatbinary_step(
                fatbin,
                Fatbinary {
                    wrapper: None,
                    ..files
                },
            ),
            assemble::wrapper_step(wrapper, &self.wrapper, tools),
        ]
    }

    /// The steps that stand for nvcc's host compile.
    pub(in crate::nvcc) fn steps(&self, action: Action, object: Artifact<Object>) -> Vec<Step> {
        let compile = self.compile.clone();
        let assemble = assemble::step(action.clone(), compile.clone(), &self.fatbin, object);
        let (early, last) = match &self.early {
            Some(stub) => {
                let result = Artifact::at(compile.assembly.path().with_extension("early"));
                let early = self.early_step(action.clone(), stub, &result);
                (Some(early), self.step_after_early(action, stub, &result))
            }
            None => {
                let step = Step::new("host", action, move |context, action| {
                    Ok(compile.run(context, action)?)
                });
                (None, step.reads(&self.stub).reads(&self.registration))
            }
        };
        let last = self.reading_code(last).writes([&self.compile.assembly]);
        early.into_iter().chain([last, assemble]).collect()
    }

    /// Compiles while cicc still runs, if the speculation had the right module id.
    fn early_step(
        &self,
        action: Action,
        stub: &EarlyStub,
        result: &Artifact<EarlyCompile>,
    ) -> Step {
        let (compile, early, given) = (self.compile.clone(), stub.clone(), result.clone());
        let step = Step::new("early host", action, move |context, mut action| {
            if let Some(run) = context.values.get(&early.speculation)
                && compile
                    .module_id(context)
                    .is_some_and(|id| *id == run.module_id)
                && let Some(text) = &run.stub
            {
                early.install(text, &mut action)?;
                context
                    .values
                    .set(&given, EarlyCompile(compile.run(context, action)?));
            }
            Ok(())
        });
        self.reading_code(step)
            .after([&stub.speculation])
            .gives(result)
    }

    /// Takes the early result if cicc's final stub is the one that it was made from.
    fn step_after_early(
        &self,
        action: Action,
        stub: &EarlyStub,
        result: &Artifact<EarlyCompile>,
    ) -> Step {
        let (compile, early, earlier) = (self.compile.clone(), stub.clone(), result.clone());
        let step = Step::new("host", action, move |context, mut action| {
            let is_unchanged = early.install(&fs_err::read(early.written.path())?, &mut action)?;
            Ok(match context.values.get(&earlier) {
                Some(result) if is_unchanged => result.0.clone(),
                _ => compile.run(context, action)?,
            })
        });
        step.after([&stub.written]).after([result])
    }

    fn reading_code(&self, step: Step) -> Step {
        step.reads(&self.compile.code)
            .reads([&self.wrapper])
            .after(&self.compile.module_id)
    }
}
