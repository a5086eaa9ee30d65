//! Commands that work on a manifest.

mod arguments;
mod build;
mod chores;
mod install;
mod progress;
mod runs;
mod targets;

pub(crate) use arguments::{ProjectArgs, fail, show};
use gpumake_project::Role;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Build the project's targets
    #[command(after_help = "Examples:\n  gpumake build\n  \
                      gpumake build blas --profile debug --archs 90 --set verbose=true")]
    Build(build::BuildArguments),

    /// Build a program, then run it
    #[command(after_help = "Example:\n  gpumake run sample -- --size 1024")]
    Run(build::RunArguments),

    /// Build the tests, then run them in parallel
    #[command(
        after_help = "Examples:\n  gpumake test\n  gpumake test gemm --junit report.xml -- --full"
    )]
    Test(runs::Arguments),

    /// Build the benchmarks, then run them one at a time
    #[command(after_help = "Example:\n  gpumake bench gemm -- --runs 10")]
    Bench(runs::Arguments),

    /// Build what the tasks run, then run them one at a time
    #[command(after_help = "Example:\n  gpumake task 'tune_*_32'")]
    Task(runs::Arguments),

    /// Build, then install libraries, headers, programs, pkg-config files and a CMake package
    #[command(after_help = "Examples:\n  gpumake install --prefix ~/.local\n  \
                      DESTDIR=stage gpumake install --prefix /usr --libdir lib64")]
    Install(install::Arguments),

    /// List the project's options and targets, and those that are left out
    #[command(after_help = "Example:\n  gpumake targets --set tests=true")]
    Targets(targets::Arguments),

    /// Start a new project
    #[command(after_help = "Example:\n  gpumake init my-kernels")]
    Init(chores::InitArguments),

    /// Remove the output folder. The cache stays
    #[command(after_help = "Example:\n  gpumake clean")]
    Clean(ProjectArgs),

    /// Print the manifest's JSON Schema, for editors
    #[command(after_help = "Example:\n  gpumake schema > gpumake.schema.json")]
    Schema(chores::SchemaArguments),
}

impl Command {
    pub(crate) fn run(self) -> Outcome {
        match self {
            Self::Build(arguments) => arguments.run(),
            Self::Run(arguments) => arguments.run(),
            Self::Test(arguments) => arguments.run(Role::Test),
            Self::Bench(arguments) => arguments.run(Role::Bench),
            Self::Task(arguments) => arguments.run(Role::Task),
            Self::Install(arguments) => arguments.run(),
            Self::Targets(arguments) => arguments.run(),
            Self::Init(arguments) => arguments.run(),
            Self::Clean(project) => chores::clean(&project),
            Self::Schema(arguments) => arguments.run(),
        }
    }
}
