//! Asks nvcc for a call's stages, and the host compiler how it is set up.

use std::collections::HashSet;
use std::env::consts::EXE_SUFFIX;
use std::path::Path;
use std::sync::Arc;

use gpumake_engine::{Cache, Command, Engine, Hasher, Job, Key, Moment, Observer, Scratch, search};
use gpumake_toolchain::program;

use super::arguments::Arguments;
use super::dry_run::DryRun;
use super::invocation::{Invocation, Paths, host_arguments};
use super::planner::Planner;
use super::{ptx_source, release, windows};
use crate::command_line::CommandLine;
use crate::headers::Installation;
use crate::pass_through::{Reason, Stop};
use crate::{cc, cl, identity, locate, scratch, stages, wrapper};

/// The answers. Wherever nvcc would run a wrapper, the invocation has the compiler behind it.
pub(super) struct Probe {
    /// A moment before the first question.
    pub(super) started: Moment,
    pub(super) scratch: Arc<Scratch>,
    pub(super) paths: Paths,
    pub(super) dry_run: DryRun,
    pub(super) planner: Planner,
    pub(super) installation: Installation,
    /// Each of nvcc's calls of a wrapper, and the compiler call that it amounts to.
    unwrapped: Vec<(Command, Command)>,
}

impl Probe {
    pub(super) fn run(
        job: &Job<'_>,
        nvcc: &Command,
        arguments: &Arguments,
        host_compiler: &Path,
    ) -> Result<Self, Stop> {
        let (started, scratch) = (Moment::after_all_writes(), scratch::for_command(nvcc)?);
        let question = nvcc.clone().args(["--dryrun", "--keep", "--keep-dir"]);
        let answer = job.execute(&stages::query(question.arg(scratch.path())))?;
        let (text, other, folder) = match cfg!(windows) {
            // With a separator at its end, the paths that are joined to it are spelled as nvcc's.
            true => (
                answer.stdout,
                answer.stderr,
                windows::dry_run::slashed(&scratch.path().join("")),
            ),
            false => (answer.stderr, answer.stdout, scratch.path().to_owned()),
        };
        let text = String::from_utf8(text).map_err(|_| Reason::NotText.of("the plan"))?;
        if !answer.status.success() || !other.is_empty() {
            return Err(Reason::Refused.of(text.lines().next_back().unwrap_or_default()));
        }
        let mut dry_run = match cfg!(windows) {
            true => windows::dry_run::read(&text, &folder)?,
            false => DryRun::read(&text)?,
        };
        if arguments.compiles_ptx() {
            dry_run.rename(arguments.source(), &ptx_source::copy_in(&folder, arguments));
        }
        let paths = Paths::new(
            &folder,
            arguments.output(),
            arguments.output_kind().extension(),
        );
        let mut unwrapped = Vec::new();
        let invocations = Invocation::read_all(&dry_run, nvcc, &paths, |command| {
            resolve(job.engine(), command, &mut unwrapped)
        })?;
        let mut hosts = invocations.iter().filter(|it| it.tool.is_host_compiler());
        let first_host = hosts.next().map(|it| it.action.command.without_args());
        let has_host_stage = first_host.is_some();
        // nvcc asks it for its properties even if no stage runs it.
        let host = first_host.unwrap_or_else(|| Command {
            program: host_compiler.into(),
            ..nvcc.without_args()
        });
        let plan = |all| Planner::new((nvcc, arguments), &dry_run, all, &paths);
        let (installation, planner) = if cfg!(windows) {
            windows::check_setup((nvcc, arguments), release::of(&invocations), &host.program)?;
            let planner = plan(invocations)?;
            let calls = planner.msvc.iter().flat_map(windows::MsvcHost::arguments);
            (
                cl::microsoft_installation(job.engine().cache(), &host, calls)?,
                planner,
            )
        } else if has_host_stage {
            (
                installation(job, &invocations, !unwrapped.is_empty())?,
                plan(invocations)?,
            )
        } else {
            let setup = cc::Arguments::default().setup_flags();
            (Installation::of(job, &host, &setup)?, plan(invocations)?)
        };
        Ok(Self {
            started,
            scratch: scratch.into(),
            installation,
            planner,
            paths,
            dry_run,
            unwrapped,
        })
    }

    pub(super) fn has_wrapper(&self) -> bool {
        !self.unwrapped.is_empty()
    }

    /// Adds the answers that no file shows: the GPU, the processor, and what each wrapper runs.
    pub(super) fn facts(&self, mut key: Key, cache: &Cache) -> Key {
        let scratch = self.paths.scratch.as_os_str().as_encoded_bytes();
        let mut commands = Hasher::default();
        for arg in self.commands().flat_map(|command| &command.args) {
            commands.add(search::replace_bytes(arg.as_encoded_bytes(), scratch, b""));
        }
        key = key.setting("plan of nvcc's stages", commands.finish().to_string());
        for (_, real) in &self.unwrapped {
            key = identity::host_facts(key, &real.program, real, cache);
        }
        (key.setting("nvcc's warnings", &self.dry_run.warnings))
            .setting("processor", self.installation.processor.join(" "))
    }

    /// Asks each wrapper again now that its input exists, since it may look into that.
    pub(super) fn confirm_wrappers(&self, engine: &Engine) -> Result<(), Stop> {
        let facts = |real: &Command| {
            let key = Key::new("compiler call").arguments(&real.args);
            identity::host_facts(key, &real.program, real, engine.cache())
        };
        for (command, real) in &self.unwrapped {
            if facts(&wrapper::real_call(engine, &locate::entering(command))?) != facts(real) {
                let name = command.program.display();
                return Err(Reason::Wrapper.of(format!("{name} changed its answer")));
            }
        }
        Ok(())
    }

    /// Notes the toolkit's and the host compiler's files, and where others could take their place.
    pub(super) fn observe(&self, observer: &mut Observer<'_>, nvcc: &Command) {
        observer.include(&self.installation.observations);
        observer.ran(nvcc);
        if let Some(home) = self.dry_run.variable("_HERE_") {
            for name in [&format!("nvcc{EXE_SUFFIX}"), "nvcc.profile"] {
                observer.read(&nvcc.directory.join(home).join(name));
            }
        }
        let (tools, mut programs) = (&self.planner.tools, HashSet::new());
        for Invocation { action, .. } in &self.planner.invocations {
            if programs.insert(&action.command.program) {
                observer.ran(&action.command);
            }
            tools
                .files(action)
                .iter()
                .for_each(|file| observer.read(file));
        }

        // nvcc puts its own folders first on `PATH`, and users link a host compiler there to choose it.
        let users_path = nvcc.variable("PATH").unwrap_or_default();
        let whole_path = self.dry_run.variable("PATH").unwrap_or_default();
        let own_path = whole_path.strip_suffix(&*users_path.to_string_lossy());
        let folders = std::env::split_paths(own_path.unwrap_or(whole_path));
        for folder in folders.filter(|folder| !folder.as_os_str().is_empty()) {
            let names = self
                .commands()
                .filter_map(|command| command.program.file_name());
            for name in names.chain(["as".as_ref()]) {
                observer.probe(&nvcc.directory.join(&folder), Path::new(name));
            }
        }
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = &Command> {
        self.planner
            .invocations
            .iter()
            .map(|invocation| &invocation.action.command)
    }
}

/// The command with its program's path, or if that is a wrapper of the host compiler, the call that
/// it amounts to. Both are then added to `unwrapped`.
fn resolve(
    engine: &Engine,
    mut command: Command,
    unwrapped: &mut Vec<(Command, Command)>,
) -> Result<Command, Stop> {
    command.program = locate::locate(engine.cache(), &command, &command.program)
        .ok_or_else(|| Reason::Refused.of(format!("no {}", command.program.display())))?;
    if !command.has_any(&["-E", "-c"]) || program::is_plain(engine, &command.program) {
        return locate::check_tool(engine, &command.program).map(|()| command);
    }
    let real = wrapper::real_call(engine, &locate::entering(&command))?;
    identity::check_variables(&real)?;
    unwrapped.push((command, real.clone()));
    Ok(real)
}

/// The host compiler's set-up. A wrapper must give every stage the same one.
fn installation(
    job: &Job<'_>,
    invocations: &[Invocation],
    is_wrapped: bool,
) -> Result<Installation, Stop> {
    let of = |command| cc::installation(job, command, &host_arguments(command)?);
    let hosts = invocations
        .iter()
        .filter(|invocation| invocation.tool.is_host_compiler());
    let mut commands = hosts.map(|invocation| &invocation.action.command);
    let first = of(commands
        .next()
        .ok_or_else(|| Reason::UnknownPlan.of("no host compiler"))?)?;
    for command in commands {
        host_arguments(command)?;
        if is_wrapped && !of(command)?.is_same_as(&first) {
            return Err(Reason::Wrapper.of("the host compiler is set up anew for each stage"));
        }
    }
    Ok(first)
}
