//! Turns the invocations of nvcc's dry run into steps. It starts nothing and reads no file.

use gpumake_engine::{Action, Command};

use super::arguments::Arguments;
use super::command_line::CommandLine;
use super::cutoff::{CiccSupport, Cutoff, CutoffPolicy};
use super::device_tools::DeviceTools;
use super::dry_run::DryRun;
use super::host::Host;
use super::invocation::{Cudafe, Invocation, Paths, Tool};
use super::module_id::{LinkedOutput, ModuleIdPolicy};
use super::options::OutputKind;
use super::tool_options::{FOR_DEVICE_LINK, MAKES_IR, RECORDS_LINES, SOURCE_PATH};
use super::{device_link, preprocess};
use crate::cc;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Artifact, Step};

/// All that is known of a call once nvcc has answered.
pub(super) struct Call<'a> {
    pub(super) nvcc: &'a Command,
    pub(super) arguments: &'a Arguments,
    pub(super) dry_run: &'a DryRun,
    pub(super) invocations: &'a [Invocation],
    pub(super) paths: &'a Paths,
}

impl Call<'_> {
    pub(super) fn plan(&self) -> Result<Vec<Step>, Stop> {
        let has_depfile = self
            .invocations
            .iter()
            .any(|it| matches!(it.tool, Tool::Depfile));
        if has_depfile != self.arguments.depfile_scope.is_some() {
            return Err(Reason::UnknownPlan.of("a depfile that the arguments do not explain"));
        }
        let tools = DeviceTools::new(self.dry_run, self.records_lines());
        let module_ids = self.module_id_policy();
        let cutoff = Cutoff {
            support: CiccSupport::of(self.invocations),
            policy: CutoffPolicy::of(self.nvcc)?,
            tools: tools.clone(),
            module_ids: module_ids.clone(),
        };
        let mut host = Host::of(self.invocations, &self.paths.scratch, &module_ids)?;

        let mut steps = Vec::new();
        let mut remaining = self.invocations.iter();
        while let Some(Invocation { mut action, tool }) = remaining.next().cloned() {
            match tool {
                Tool::Preprocessor(source) => {
                    let reads_it = |it: &&Invocation| {
                        it.cicc()
                            .is_some_and(|cicc| cicc.source.path() == source.path())
                    };
                    let pass = self.invocations.iter().find(reads_it);
                    action.variant = pass.map_or("host", |pass| &pass.action.variant).to_owned();
                    steps.push(preprocess::step(
                        action,
                        source,
                        pass.is_some() && cutoff.is_on(),
                    ));
                }
                Tool::Depfile => {
                    let depfile = Artifact::at(&self.paths.staged_depfile);
                    steps.push(preprocess::depfile_step(
                        action,
                        self.arguments,
                        &module_ids.sources,
                        depfile,
                    ));
                }
                Tool::Cudafe(cudafe) => {
                    steps.push(cudafe_step(action, cudafe, &tools, &module_ids))
                }
                Tool::Cicc(mut cicc) => {
                    if let Some((host, speculation)) = host.as_mut().zip(cutoff.speculation(&cicc))
                    {
                        action.command = host.start_early(action.command, &mut cicc, speculation);
                    }
                    steps.extend(cutoff.steps(action, cicc, &self.paths.scratch));
                }
                Tool::Ptxas(ptx, cubin) => steps.push(tools.ptxas_step(action, ptx, cubin)),
                Tool::Nvlink(cubin, registration) => {
                    let is_last = !remaining
                        .clone()
                        .any(|it| matches!(it.tool, Tool::Nvlink(..)));
                    steps.push(device_link::step(
                        action,
                        cubin,
                        registration,
                        is_last,
                        &tools,
                    ));
                }
                Tool::Fatbinary(fatbinary) => match &host {
                    Some(host) => steps.extend(host.fatbinary_steps(action, fatbinary, &tools)),
                    None => steps.push(tools.fatbinary_step(action, fatbinary)),
                },
                Tool::HostCompiler(_, object) => match &host {
                    Some(host) => steps.extend(host.steps(action, object)),
                    None => {
                        let source = action.command.clone().without_options(["-o"]);
                        steps.extend(cc::steps::compile(action.command, source, &object));
                    }
                },
            }
        }
        Ok(steps)
    }

    /// Whether the device code records the files and lines that it came from. IR holds them for the
    /// optimiser that runs later.
    fn records_lines(&self) -> bool {
        self.any_pass_has(&RECORDS_LINES) || self.any_pass_has(&MAKES_IR)
    }

    fn any_pass_has(&self, options: &[&str]) -> bool {
        (self.invocations.iter())
            .any(|it| it.cicc().is_some() && it.action.command.has_any(options))
    }

    fn module_id_policy(&self) -> ModuleIdPolicy {
        let is_relocatable = self.any_pass_has(&FOR_DEVICE_LINK);
        let is_linked = is_relocatable || self.arguments.output_kind() == OutputKind::Object;
        let source = |invocation: &Invocation| match &invocation.tool {
            Tool::Preprocessor(source) => Some(source.clone()),
            _ => None,
        };
        let uses_id = |it: &&Invocation| matches!(it.tool, Tool::Cudafe(_) | Tool::Cicc(_));
        let users = Vec::from_iter(self.invocations.iter().filter(uses_id));
        ModuleIdPolicy {
            spans_checkouts: !(is_relocatable
                || self.records_lines()
                || self.any_pass_has(&["--frandom-seed"])),
            linked: is_linked.then(|| LinkedOutput {
                path: self.nvcc.directory.join(&self.paths.output),
                arguments: self.arguments.canonical.join(" "),
            }),
            has_several_users: users.len() > 1,
            source_path: users
                .iter()
                .find_map(|it| it.action.command.path(SOURCE_PATH)),
            sources: self.invocations.iter().filter_map(source).collect(),
        }
    }
}

fn cudafe_step(
    action: Action,
    cudafe: Cudafe,
    tools: &DeviceTools,
    module_ids: &ModuleIdPolicy,
) -> Step {
    let (tools, policy, files) = (tools.clone(), module_ids.clone(), cudafe.clone());
    let step = Step::new("cudafe++", action, move |context, action| {
        let action = tools.keyed(context.job, action)?;
        Ok(policy.run(
            context,
            action,
            &files.module_id,
            Some(files.host_code.path()),
        )?)
    });
    let step = step.reads([&cudafe.source]).writes([&cudafe.host_code]);
    module_ids.declare(step, &cudafe.module_id)
}
