//! The manifest's top-level keys.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::project::{CudaTable, HipTable, ProjectTable};
use super::python::{PythonModuleTable, PythonTable};
use super::targets::{DefaultsTable, ExecutableTable, TaskTable};
use super::{
    DependencyTable, EmbedTable, GenerateTable, LibraryTable, Located, OptionTable, ProfileTable,
    Scalar, TestTable, Text, tune,
};

/// The name of the manifest's file.
pub(crate) const FILE_NAME: &str = "gpumake.toml";

/// A gpumake manifest.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "gpumake.toml")]
pub(crate) struct Manifest {
    /// The project as a whole.
    pub project: ProjectTable,
    /// The CUDA toolkit, the architectures, and switches for all CUDA code.
    #[serde(default)]
    pub cuda: CudaTable,
    /// The architectures of HIP code, and whether `.cu` sources are HIP too.
    #[serde(default)]
    pub hip: HipTable,
    /// The stable ABI, and the packages that go into a wheel.
    #[serde(default)]
    pub python: PythonTable,
    /// Profiles of the project's own, and changes to `release` and `debug`.
    #[serde(default)]
    pub profile: IndexMap<Text, ProfileTable>,
    /// Choices that a user makes with `--set NAME=VALUE`.
    #[serde(default)]
    pub options: IndexMap<Text, OptionTable>,
    /// Named lists, for `${name}` and `for-each`.
    #[serde(default)]
    pub lists: IndexMap<Text, Vec<Located<Scalar>>>,
    /// Libraries from outside the project.
    #[serde(default)]
    pub dependencies: IndexMap<Text, DependencyTable>,
    /// Settings that come before those of every library, program, test and benchmark.
    #[serde(default)]
    pub defaults: DefaultsTable,
    /// Kernels or files that become arrays, declared in the header `NAME.h`.
    #[serde(default)]
    pub embed: Vec<EmbedTable>,
    /// Files made by a cached command, or from a template.
    #[serde(default)]
    pub generate: Vec<GenerateTable>,
    /// Shared, static and object libraries.
    #[serde(default)]
    pub library: Vec<LibraryTable>,
    /// Programs.
    #[serde(default)]
    pub executable: Vec<ExecutableTable>,
    /// Extension modules for Python.
    #[serde(default)]
    pub python_module: Vec<PythonModuleTable>,
    /// Programs or commands that `gpumake test` runs, in parallel.
    #[serde(default)]
    pub test: Vec<TestTable>,
    /// Programs or commands that `gpumake bench` runs, one at a time.
    #[serde(default)]
    pub bench: Vec<TestTable>,
    /// Runs of built programs or other commands, for `gpumake task`. They are never cached.
    #[serde(default)]
    pub task: Vec<TaskTable>,
    /// Kernels whose parameters `gpumake tune` searches.
    #[serde(default)]
    pub tune: Vec<tune::TuneTable>,
}
