//! Plans the steps of the host side.

use std::path::Path;

use gpumake_engine::Action;

use super::assemble;
use super::compile::HostCompile;
use super::early::EarlyStart;
use crate::command_line::CommandLine;
use crate::nvcc::artifacts::{Fatbin, FatbinWrapper, Registration, Stub};
use crate::nvcc::cutoff::Run;
use crate::nvcc::device_tools::DeviceTools;
use crate::nvcc::invocation::{Cicc, Fatbinary, Invocation, Tool, host_arguments};
use crate::nvcc::module_id::ModuleIdPolicy;
use crate::nvcc::tool_options::{FATBIN, STUB, WRAPPER};
use crate::pass_through::{Reason, Stop};
use crate::plan::{Artifact, Step};
use crate::stages;

/// The host compile of a call that has device code.
pub(crate) struct Host {
    compile: HostCompile,
    fatbin: Artifact<Fatbin>,
    wrapper: Artifact<FatbinWrapper>,
    /// What the host code includes: a stub, or in a device link the registration.
    stub: Option<Artifact<Stub>>,
    registration: Option<Artifact<Registration>>,
    early: Option<EarlyStart>,
}

impl Host {
    /// `None` if the call has no host compile, or no device code.
    pub(crate) fn of(
        all: &[Invocation],
        scratch: &Path,
        module_ids: &ModuleIdPolicy,
    ) -> Result<Option<Self>, Stop> {
        let (mut compilers, mut fatbins) = (Vec::new(), Vec::new());
        let (mut cudafe, mut registration) = (None, None);
        for Invocation { action, tool } in all {
            match tool {
                Tool::HostCompiler(code, object) => {
                    compilers.push((&action.command, code.clone(), object))
                }
                Tool::Fatbinary(it) => fatbins.push(it.fatbin.clone().zip(it.wrapper.clone())),
                Tool::Cudafe(files) => cudafe = Some(files),
                Tool::Nvlink(_, file) => registration.clone_from(file),
                _ => {}
            }
        }
        let ((command, code, object), (fatbin, wrapper)) = match (&compilers[..], &fatbins[..]) {
            ([], _) | ([(_, None, _)], []) => return Ok(None),
            ([compiler], [Some(files)]) => (compiler.clone(), files.clone()),
            _ => return Err(Reason::UnknownPlan.of("not one host compile and one fatbin")),
        };
        if crate::cc::asks_for_lto(command.text_args()) {
            return Err(Reason::HostIr.of("-flto"));
        }
        let stub = cudafe.and_then(|cudafe| cudafe.stub.clone());
        Ok(Some(Self {
            compile: HostCompile {
                arguments: host_arguments(command)?,
                code,
                assembly: Artifact::at(scratch.join("+host.s")),
                object: object.clone(),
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
    /// stub of that pass's run of the `front_end`. cicc then writes to a file of its own.
    pub(crate) fn start_early(
        &mut self,
        action: &mut Action,
        cicc: &mut Cicc,
        front_end: Artifact<Run>,
    ) {
        let written = cicc.stub.as_ref().map(Artifact::path);
        if let Some(included) = self.stub.take_if(|stub| Some(stub.path()) == written) {
            let early = EarlyStart::new(included.path(), front_end);
            action.command = action.command.clone().with(STUB, early.stub.path());
            (cicc.stub, self.early) = (Some(early.stub.clone()), Some(early));
        }
    }

    /// Makes the fatbin and its wrapper apart, so that the wrapper waits for no device code.
    pub(crate) fn fatbinary_steps<'a>(
        &'a self,
        action: &Action,
        files: &Fatbinary,
        tools: &'a DeviceTools,
    ) -> Vec<Step<'a>> {
        let without =
            |starts: &[&str]| action.with_command(action.command.clone().without_starting(starts));
        let wrapper = without(&["--image", "--ident=", FATBIN]).as_stage(stages::QUERY);
        vec![
            tools.fatbinary_step(&without(&[WRAPPER]), files),
            assemble::wrapper_step(&wrapper, &self.wrapper, tools),
        ]
    }

    /// The steps that stand for nvcc's host compile.
    pub(crate) fn steps<'a>(&'a self, action: &Action) -> Vec<Step<'a>> {
        let compile = &self.compile;
        let declare = |name| {
            let step = Step::new(name, action).reads(&compile.code);
            step.reads([&self.wrapper]).after(&compile.module_id)
        };
        let host = declare("host").writes([&compile.assembly]);
        let mut steps = match &self.early {
            Some(early) => early.steps(declare("early host"), host, compile),
            None => {
                let host = host.reads(&self.stub).reads(&self.registration);
                vec![host.does(|context, action| Ok(compile.run(context, action)?))]
            }
        };
        steps.push(assemble::step(action, compile, &self.fatbin));
        steps
    }
}
