//! Asks clang for a call's stages, and how it is set up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpumake_engine::{Command, Hasher, Job, Key, Moment, Observer, Scratch};
use gpumake_toolchain::Dialect;

use super::dry_run::DryRun;
use super::invocation::{Invocation, Paths};
use super::{sdk, tools};
use crate::cc::{self, Call, GpuLanguage};
use crate::headers::Installation;
use crate::pass_through::{Reason, Stop};
use crate::{locate, scratch, stages};

/// The answers.
pub(super) struct Probe {
    /// A moment before the first question.
    pub(super) started: Moment,
    pub(super) scratch: Arc<Scratch>,
    pub(super) dry_run: DryRun,
    pub(super) invocations: Vec<Invocation>,
    /// It has the search paths of all passes.
    pub(super) installation: Installation,
}

impl Probe {
    /// clang makes the compilation unit's id from the source's path and all arguments. The dry run has
    /// every one of the call's, so its id differs from another call's whenever clang's own would.
    pub(super) fn run(job: &Job<'_>, call: &Call, language: GpuLanguage) -> Result<Self, Stop> {
        let (clang, arguments) = (&call.command, &call.arguments);
        let (started, scratch) = (Moment::after_all_writes(), scratch::for_command(clang)?);
        let mut installation = cc::installation(job, clang, arguments)?;
        if installation.dialect != Dialect::Clang {
            return Err(Reason::UnknownLanguage.of(arguments.source.display()));
        }
        let lists_rocm = (language == GpuLanguage::Hip).then_some("--print-rocm-search-dirs");
        let added = Vec::from_iter(
            [call.colour_option(), Some("-###"), lists_rocm]
                .into_iter()
                .flatten(),
        );
        let question = (clang.clone().args(&added)).with_variable("TMPDIR", scratch.path());
        let answer = job.execute(&stages::query(question))?;
        let text = String::from_utf8(answer.stderr).map_err(|_| Reason::NotText.of("the plan"))?;
        // They would be in any record of the command line, as with -grecord-gcc-switches.
        let dry_run = DryRun::read(&text.replace(&format!(" {}", added.join(" ")), ""))?;
        if !answer.status.success() || dry_run.commands.is_empty() {
            return Err(Reason::Refused.of(text.lines().next_back().unwrap_or_default()));
        }

        let paths = Paths {
            source: &arguments.source,
            output: &arguments.output(),
            scratch: scratch.path(),
        };
        let mut invocations = Invocation::read_all(&dry_run.commands, clang, &paths)?;
        for Invocation { action, cc1, .. } in &mut invocations {
            locate(job, &mut action.command)?;
            for folder in cc1.iter().flat_map(|cc1| cc1.include_folders()) {
                if !installation.include_folders.contains(&folder) {
                    installation.include_folders.push(folder);
                }
            }
        }
        Ok(Self {
            started,
            scratch: scratch.into(),
            dry_run,
            invocations,
            installation,
        })
    }

    /// Adds the answers that no file shows, such as this machine's GPU and processor.
    pub(super) fn facts(&self, key: Key) -> Key {
        let mut commands = Hasher::default();
        for Invocation { action, .. } in &self.invocations {
            let args = action.command.args.iter().map(|arg| action.relative(arg));
            args.for_each(|arg| commands.add(arg.as_encoded_bytes()));
        }
        key.setting("plan of clang's stages", commands.finish().to_string())
    }

    /// Notes the tools and libraries of the stages, and where others could take their place.
    pub(super) fn observe(
        &self,
        observer: &mut Observer<'_>,
        job: &Job<'_>,
        (call, language): (&Call, GpuLanguage),
    ) {
        let (clang, cache) = (&call.command, job.engine().cache());
        let mut candidates = self.dry_run.rocm_candidates.clone();
        for invocation in &self.invocations {
            tools::observe(observer, invocation, cache);
            if invocation.action.stage == stages::PTXAS {
                let toolkit = invocation.action.command.program.ancestors().nth(2);
                candidates.extend(toolkit.map(PathBuf::from));
            }
        }
        candidates.extend(
            call.arguments
                .values("--cuda-")
                .filter_map(|it| it.strip_prefix("path="))
                .map(PathBuf::from),
        );
        let candidates = Vec::from_iter(candidates.iter().map(|it| clang.directory.join(it)));

        let real = clang.program.canonicalize().unwrap_or_default();
        let own = [&clang.program, &real]
            .into_iter()
            .filter_map(|it| it.parent());
        let named = call.arguments.setup_flags().folders_of_tools(clang);
        let folders = Vec::from_iter(own.chain(named.iter().map(PathBuf::as_path)));
        sdk::observe(observer, language, &candidates, &folders);
    }
}

/// Gives a stage's program its path, and makes sure that it is no wrapper.
fn locate(job: &Job<'_>, command: &mut Command) -> Result<(), Stop> {
    let name: &Path = &command.program;
    let found = locate::locate(job.engine().cache(), command, name);
    command.program = found.ok_or_else(|| Reason::Refused.of(format!("no {}", name.display())))?;
    locate::check_tool(job.engine(), &command.program)
}
