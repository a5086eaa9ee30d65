//! The tables that declare targets.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::keys::{compiled_target, with_flags, with_settings};
use super::{
    ArchText, Located, Scalar, SettingKeys, SourceTable, Text, TextOrList, TextOrTable, UseTable,
};

/// Each variable of a repeated target, with a list's name or a list of values.
pub(crate) type ForEach = IndexMap<Text, Located<TextOrList<Scalar>>>;

with_settings! {
    /// Settings that come before those of every library, program, test and benchmark.
    #[derive(Default)]
    #[schemars(rename = "defaults")]
    pub(crate) struct DefaultsTable {
        /// Settings that are added under a condition.
        #[serde(default)]
        pub when: Vec<WhenTable>,
    }
}

with_settings! {
    /// Settings that are added to the table above if a condition holds.
    #[schemars(rename = "when")]
    pub(crate) struct WhenTable {
        /// The condition.
        #[serde(rename = "if")]
        pub condition: Text,
        /// For a library: replaces its `kind`.
        pub kind: Option<Text>,
        /// For a library: more headers to install.
        #[serde(default)]
        pub headers: Vec<Text>,
        /// For a test or a benchmark: more arguments.
        #[serde(default)]
        pub args: Vec<Located<Scalar>>,
        /// For a test or a benchmark: more environment variables.
        #[serde(default)]
        pub env: IndexMap<Text, Located<Scalar>>,
    }
}

compiled_target! {
    /// A shared, static or object library.
    #[schemars(rename = "library")]
    pub(crate) struct LibraryTable {
        /// The target's name. The file is `libNAME.so` or `libNAME.a`.
        pub name: Text,
        /// What stands for `NAME` in the file's name, if not the target's name.
        pub output_name: Option<Text>,
        /// `"static"` (the default), `"shared"` or `"object"`; or an option, `"${option.kind}"`.
        pub kind: Option<Text>,
        /// Headers to install. Each keeps its path below the `public-include` folder it is in.
        #[serde(default)]
        pub headers: Vec<Text>,
        /// A macro that marks the library's interface, defined in a generated `NAME_export.h`.
        pub export_macro: Option<Text>,
        /// Whether unmarked symbols are exported. `hidden` with an `export-macro`, else `default`.
        pub visibility: Option<Visibility>,
        /// The version in the SONAME. The default is the project's major version.
        pub soversion: Option<Located<Scalar>>,
        /// Whether `gpumake install` installs it. The default is true.
        pub install: Option<bool>,
    }
}

/// Whether a library exports the symbols that are not marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum Visibility {
    /// It does.
    Default,
    /// It does not.
    Hidden,
}

compiled_target! {
    /// A program.
    #[schemars(rename = "executable")]
    pub(crate) struct ExecutableTable {
        /// The name of the target and of its file.
        pub name: Text,
        /// The name of the program's file, if not the target's name.
        pub output_name: Option<Text>,
        /// Files to copy beside the program: paths, globs, or tables.
        #[serde(default)]
        pub data: Vec<Located<TextOrTable<DataTable>>>,
        /// Whether `gpumake install` installs it. The default is true.
        pub install: Option<bool>,
    }
}

/// Files to copy beside a program. It has either `path` or `target`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "data")]
pub(crate) struct DataTable {
    /// A path or a glob.
    pub path: Option<Text>,
    /// A `[[generate]]` whose outputs to copy, or an `[[embed]]` whose images to copy.
    pub target: Option<Text>,
    /// The folder to copy into, from the program's own.
    pub to: Option<Text>,
}

/// The keys of an executable, a test or a benchmark that say what its program is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProgramKeys<'a> {
    pub settings: SettingKeys<'a>,
    pub when: &'a [WhenTable],
    pub output_name: &'a Option<Text>,
    pub data: &'a [Located<TextOrTable<DataTable>>],
}

macro_rules! has_program_keys {
    ($($table:ty),*) => {$(
        impl $table {
            /// The table's keys that say what its program is.
            pub(crate) fn program_keys(&self) -> ProgramKeys<'_> {
                ProgramKeys {
                    settings: self.settings(),
                    when: &self.when,
                    output_name: &self.output_name,
                    data: &self.data,
                }
            }
        }
    )*};
}

has_program_keys!(ExecutableTable, TestTable);

compiled_target! {
    /// A test or a benchmark: a program, and how to run it. Exit status 0 is a pass.
    #[schemars(rename = "test")]
    pub(crate) struct TestTable {
        /// The name of the target and of its file.
        pub name: Text,
        /// Runs this program of the project, in place of one built from `sources`.
        pub run: Option<Text>,
        /// Any program and its arguments. `${program}` is the one built from `sources`, or named by
        /// `run`; without either, `uses` lists what to build first.
        pub command: Option<Located<Vec<Text>>>,
        /// The name of the program's file, if not the target's name.
        pub output_name: Option<Text>,
        /// Files to copy beside the program: paths, globs, or tables.
        #[serde(default)]
        pub data: Vec<Located<TextOrTable<DataTable>>>,
        /// The arguments. `${env.NAME}` is read at run time.
        #[serde(default)]
        pub args: Vec<Located<Scalar>>,
        /// Environment variables to set.
        #[serde(default)]
        pub env: IndexMap<Text, Located<Scalar>>,
        /// The folder to run in. The default is the manifest's.
        pub working_directory: Option<Text>,
        /// Seconds after which the run is killed. 1500 for a test; no limit for a benchmark.
        pub timeout: Option<Located<u32>>,
        /// Gives the run a GPU to itself. On a machine without one, it is skipped.
        #[serde(default)]
        pub gpu: bool,
        /// The exit status that means "skipped". The default is 77.
        pub skip_status: Option<u8>,
        /// Whether `gpumake install` installs it. The default is false.
        pub install: Option<bool>,
    }
}

/// A run of a built program, or of any command. It is never cached.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "task")]
pub(crate) struct TaskTable {
    /// The task's name.
    pub name: Text,
    /// The program of the project to run.
    pub run: Option<Text>,
    /// Any program and its arguments. `${program}` is the one that `run` names.
    pub command: Option<Located<Vec<Text>>>,
    /// Targets to build first.
    #[serde(default)]
    pub uses: Vec<Located<TextOrTable<UseTable>>>,
    /// The arguments. `${env.NAME}` is read at run time.
    #[serde(default)]
    pub args: Vec<Located<Scalar>>,
    /// Environment variables to set.
    #[serde(default)]
    pub env: IndexMap<Text, Located<Scalar>>,
    /// The folder to run in. The default is the manifest's.
    pub working_directory: Option<Text>,
    /// Seconds after which the run is killed. The default is no limit.
    pub timeout: Option<Located<u32>>,
    /// Gives the run a GPU to itself. On a machine without one, it is skipped.
    #[serde(default)]
    pub gpu: bool,
    /// The exit status that means "skipped". The default is 77.
    pub skip_status: Option<u8>,
    /// Leaves the task out unless the condition holds.
    #[serde(rename = "if")]
    pub condition: Option<Text>,
    /// Repeats the task for each member of a list; several variables give their product.
    #[serde(default)]
    pub for_each: ForEach,
    /// Arguments and variables that are added under a condition.
    #[serde(default)]
    pub when: Vec<TaskWhenTable>,
}

/// Arguments and variables that are added to the task above if a condition holds.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "task.when")]
pub(crate) struct TaskWhenTable {
    /// The condition.
    #[serde(rename = "if")]
    pub condition: Text,
    /// More arguments.
    #[serde(default)]
    pub args: Vec<Located<Scalar>>,
    /// More environment variables.
    #[serde(default)]
    pub env: IndexMap<Text, Located<Scalar>>,
}

/// The keys of a test, a benchmark or a task that say how it runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunKeys<'a> {
    pub command: Option<&'a Located<Vec<Text>>>,
    pub args: &'a [Located<Scalar>],
    pub env: &'a IndexMap<Text, Located<Scalar>>,
    pub working_directory: Option<&'a Text>,
    pub timeout: Option<&'a Located<u32>>,
    pub gpu: bool,
    pub skip_status: Option<u8>,
}

macro_rules! has_run_keys {
    ($($table:ty),*) => {$(
        impl $table {
            /// The table's keys that say how it runs.
            pub(crate) fn run_keys(&self) -> RunKeys<'_> {
                RunKeys {
                    command: self.command.as_ref(),
                    args: &self.args,
                    env: &self.env,
                    working_directory: self.working_directory.as_ref(),
                    timeout: self.timeout.as_ref(),
                    gpu: self.gpu,
                    skip_status: self.skip_status,
                }
            }
        }
    )*};
}

has_run_keys!(TestTable, TaskTable);

with_flags! {
    /// Kernels or files that become arrays. A target that uses it can include `NAME.h`.
    #[schemars(rename = "embed")]
    pub(crate) struct EmbedTable {
        /// The name of the target and of its header.
        pub name: Text,
        /// Paths, globs, or tables with settings of their own.
        pub sources: Vec<Located<TextOrTable<SourceTable>>>,
        /// What each source becomes: `"fatbin"` (the default), `"ptx"`, `"cubin"` or `"code-object"`,
        /// `"optix-ir"`, `"source"` (its text, with local includes in place) or `"bytes"`.
        pub format: Option<Text>,
        /// What each array's name has before its file's stem. The default is `NAME_`.
        pub prefix: Option<Text>,
        /// Architectures to build for, in place of the build's.
        pub archs: Option<Located<ArchText>>,
        /// Folders to search for headers.
        #[serde(default)]
        pub include: Vec<Text>,
        /// Targets and dependencies whose headers the sources include.
        #[serde(default)]
        pub uses: Vec<Located<TextOrTable<UseTable>>>,
        /// Leaves the target out unless the condition holds.
        #[serde(rename = "if")]
        pub condition: Option<Text>,
        /// Repeats the target for each member of a list; several variables give their product.
        #[serde(default)]
        pub for_each: ForEach,
    }
}

/// Files made by a cached command, or from a template. A target that uses them finds them on its
/// include path, and compiles those that are sources.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "generate")]
pub(crate) struct GenerateTable {
    /// The target's name.
    pub name: Text,
    /// A program, which may be the project's own, and its arguments. `${out}` is the folder to
    /// write into.
    pub command: Option<Located<Vec<Text>>>,
    /// Every file that the command reads: paths or globs.
    #[serde(default)]
    pub inputs: Vec<Text>,
    /// Other generated files that the command reads, each in `${out.NAME}`, and programs that it
    /// starts, in `${bin}`.
    #[serde(default)]
    pub uses: Vec<Text>,
    /// A file to copy with each `@name@` replaced, in place of a command.
    pub template: Option<Text>,
    /// More names for the template.
    #[serde(default)]
    pub values: IndexMap<Text, Located<Scalar>>,
    /// The files made, below `${out}`. For a template, the default is its name without `.in`.
    #[serde(default)]
    pub outputs: Vec<Text>,
    /// Leaves the target out unless the condition holds.
    #[serde(rename = "if")]
    pub condition: Option<Text>,
    /// Repeats the target for each member of a list; several variables give their product.
    #[serde(default)]
    pub for_each: ForEach,
}
