//! Commands that work on a manifest.

mod arguments;
mod build;
mod fetch;
mod housekeeping;
mod install;
mod kernel_changes;
mod owner;
mod progress;
mod runs;
mod saves;
mod targets;
mod watch;
mod watched_paths;
mod wheel_contents;

pub(crate) use arguments::ProjectArgs;
use gpumake_project::Role;

use crate::exit::Outcome;
use crate::help::examples;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Build the project's targets
    #[command(after_help = examples(["gpumake build", "gpumake build blas --profile debug --set verbose=true", "gpumake build --archs 80,90 --dry-run"]))]
    Build(build::BuildArguments),

    /// Build a program, then run it
    #[command(after_help = examples(["gpumake run sample -- --size 1024"]))]
    Run(build::RunArguments),

    /// Build the tests, then run them in parallel
    #[command(after_help = examples(["gpumake test", "gpumake test gemm --junit report.xml -- --full"]))]
    Test(runs::Arguments),

    /// Build the benchmarks, then run them one at a time
    #[command(after_help = examples(["gpumake bench gemm -- --runs 10"]))]
    Bench(runs::Arguments),

    /// Build what the tasks run, then run them one at a time
    #[command(after_help = examples(["gpumake task 'tune_*_32'"]))]
    Task(runs::Arguments),

    /// Build, run, test or benchmark again at each save, and show the kernels that changed
    #[command(after_help = examples(["gpumake watch", "gpumake watch test gemm"]))]
    Watch(Box<watch::Arguments>),

    /// Build, then install libraries, headers, programs, pkg-config files and a CMake package
    #[command(after_help = examples(["gpumake install --prefix ~/.local", "DESTDIR=stage gpumake install --prefix /usr --libdir lib64"]))]
    Install(install::Arguments),

    /// Download the project's dependencies, toolkit and libraries, and build nothing
    #[command(after_help = examples(["gpumake fetch && gpumake build --offline", "gpumake fetch --update"]))]
    Fetch(fetch::Arguments),

    #[command(hide = true)]
    WheelContents(wheel_contents::Arguments),

    /// List the project's options and targets, and those that are left out
    #[command(after_help = examples(["gpumake targets --set verbose=true"]))]
    Targets(targets::Arguments),

    /// Start a new project
    #[command(after_help = examples(["gpumake init my-kernels", "gpumake init --python my-ops"]))]
    Init(housekeeping::InitArguments),

    /// Remove the output folder, or one profile's or platform's part of it. The cache stays
    #[command(after_help = examples(["gpumake clean", "gpumake clean --profile debug"]))]
    Clean(ProjectArgs),

    /// Print the manifest's JSON Schema, for editors
    #[command(after_help = examples(["gpumake schema > gpumake.schema.json"]))]
    Schema,
}

impl Command {
    pub(crate) fn run(self) -> Outcome {
        match self {
            Self::Build(arguments) => arguments.run(),
            Self::Run(arguments) => arguments.run(),
            Self::Test(arguments) => arguments.run(Role::Test),
            Self::Bench(arguments) => arguments.run(Role::Bench),
            Self::Task(arguments) => arguments.run(Role::Task),
            Self::Watch(arguments) => arguments.run(),
            Self::Install(arguments) => arguments.run(),
            Self::Fetch(arguments) => arguments.run(),
            Self::WheelContents(arguments) => arguments.run(),
            Self::Targets(arguments) => arguments.run(),
            Self::Init(arguments) => arguments.run(),
            Self::Clean(project) => housekeeping::clean(&project),
            Self::Schema => housekeeping::schema(),
        }
    }
}
