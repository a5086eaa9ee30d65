//! A call of clang on HIP or CUDA: its key, and its plan.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use gpumake_engine::{Job, Key, Observer, Output, Staged};

use super::pass::Pass;
use super::probe::Probe;
use super::{sdk, tools};
use crate::cc::{Call, GpuLanguage};
use crate::cutoff_policy::CutoffPolicy;
use crate::driver::{Driver, source_digest};
use crate::formats::options_file::OptionsFiles;
use crate::identity;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Context, OwnMessages, Plan};

pub(crate) struct ClangDriver {
    call: Call,
    language: GpuLanguage,
    policy: CutoffPolicy,
    probe: OnceCell<Probe>,
}

impl ClangDriver {
    pub(crate) fn new(call: Call, language: GpuLanguage) -> Result<Self, Stop> {
        let arguments = &call.arguments;
        if arguments.discards_output() {
            return Err(Reason::SpecialOutput.of("no object"));
        } else if arguments.has("-emit-pch") {
            return Err(Reason::SideFiles.of("-emit-pch"));
        } else if arguments.is_compiled_in_place() {
            return Err(Reason::SideFiles.of(arguments.option_with_files().unwrap_or_default()));
        }
        Ok(Self {
            policy: CutoffPolicy::of(&call.command)?,
            call,
            language,
            probe: OnceCell::new(),
        })
    }

    /// clang's answers, for which it is asked once.
    fn probe(&self, job: &Job<'_>) -> Result<&Probe, Stop> {
        if let Some(probe) = self.probe.get() {
            return Ok(probe);
        }
        let probe = Probe::run(job, &self.call, self.language)?;
        Ok(self.probe.get_or_init(|| probe))
    }
}

impl Driver for ClangDriver {
    fn source(&self) -> &Path {
        &self.call.arguments.source
    }

    fn outputs(&self) -> Vec<PathBuf> {
        self.call.arguments.outputs()
    }

    fn options_files(&self) -> &OptionsFiles {
        &self.call.options_files
    }

    fn key(&self, job: &Job<'_>) -> Result<Key, Stop> {
        let (clang, cache) = (&self.call.command, job.engine().cache());
        let key = identity::host_facts(Key::new("clang call"), &clang.program, clang, cache);
        // The compilation unit's id comes from these, the output and the depfile among them.
        let key = sdk::facts(key, self.language, clang, cache)
            .arguments(&clang.args)
            .setting("source's real path", job.subject().canonicalize()?)
            .file(job.subject(), source_digest(job)?);
        Ok(match self.is_probed() {
            true => self.probe(job)?.facts(key),
            false => key,
        })
    }

    fn is_probed(&self) -> bool {
        let asks = |arg: &String| {
            arg.starts_with('-') && arg.split(['=', ',']).skip(1).any(|it| it == "native")
        };
        self.call.arguments.kept().any(asks)
    }

    fn plan(&self, job: &Job<'_>) -> Result<Plan<'_>, Stop> {
        let (probe, arguments) = (self.probe(job)?, &self.call.arguments);
        let passes = Vec::from_iter(probe.invocations.iter().map(|it| Pass::of(it, arguments)));
        let texts = Vec::from_iter(passes.iter().flatten().map(|it| it.preprocessed.clone()));
        let depfile = (arguments.depfile_path()).map(|_| probe.scratch.path().join("user.d"));

        let mut steps = Vec::from_iter(passes.iter().flatten().cloned().map(Pass::preprocess_step));
        for (invocation, pass) in probe.invocations.iter().zip(passes) {
            let texts = texts.clone();
            let is_repeatable = move |context: &Context<'_>| {
                (texts.iter()).all(|text| context.values.get(text).is_none_or(|it| it.is_ok()))
            };
            steps.push(match pass {
                Some(pass) => {
                    let depfile = pass.users_depfile().and(depfile.clone());
                    pass.compile_step(self.policy, depfile)
                }
                None => tools::step(invocation, is_repeatable),
            });
        }
        let object = probe
            .invocations
            .last()
            .map(|it| it.output.path().to_owned());
        Ok(Plan {
            steps,
            outputs: Staged {
                scratch: probe.scratch.clone(),
                files: object.into_iter().chain(depfile).collect(),
            },
            preprocessed: Vec::new(),
            own_messages: OwnMessages {
                stderr: probe.dry_run.warnings.clone(),
                ..OwnMessages::default()
            },
            is_split: true,
            installation: probe.installation.clone(),
            started: probe.started,
        })
    }

    fn present(&self, output: &mut Output) {
        self.call.present(output);
    }

    fn observe(&self, job: &Job<'_>, observer: &mut Observer<'_>) -> Result<(), Stop> {
        if self.call.arguments.has("-fuse-cuid=random") {
            observer.mark_uncacheable("each compile has an id of its own, by -fuse-cuid=random");
        }
        self.probe(job)?
            .observe(observer, job, (&self.call, self.language));
        Ok(())
    }
}
