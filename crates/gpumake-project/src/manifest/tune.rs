//! The `[[tune]]` table and the tables inside it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ForEach, Located, Number, Scalar, Text, TextOrTable};

/// A whole number, or a formula in a string.
pub(crate) type FormulaText = Located<Scalar>;

/// A kernel whose parameters `gpumake tune` searches. A target that uses it can include `NAME.h`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "tune")]
pub(crate) struct TuneTable {
    /// The name of the target and of its header. Repeats that differ only in `size` share it.
    pub name: Text,
    /// The file that holds the kernel. Each parameter reaches it as a macro.
    pub source: Text,
    /// The kernel's function. The default is the source's stem.
    pub kernel: Option<Text>,
    /// `"cuda"` or `"opencl"`. The default follows the source's extension.
    pub language: Option<Text>,
    /// `"half"`, `"single"`, `"double"`, `"complex-single"` or `"complex-double"`. It defines
    /// `PRECISION` as 16, 32, 64, 3232 or 6464; and `"bfloat16"`, `"fp8-e4m3"` or `"fp8-e5m2"` as
    /// 1687, 843 or 852.
    pub precision: Option<Located<Scalar>>,
    /// The problem's dimensions, which formulas can name.
    #[serde(default)]
    pub size: IndexMap<Text, FormulaText>,
    /// The values that each parameter may take: whole numbers, or words such as `"float"`.
    pub parameters: IndexMap<Text, Vec<Located<Scalar>>>,
    /// Formulas that a configuration must make true.
    #[serde(default)]
    pub constraints: Vec<Text>,
    /// Configurations with names, which are tried first. `default` serves where there is no result.
    #[serde(default)]
    pub configurations: IndexMap<Text, IndexMap<Text, Located<Scalar>>>,
    /// The threads of a block or work-group, in up to three dimensions.
    pub block: Located<Vec<FormulaText>>,
    /// The number of blocks or work-groups, in up to three dimensions.
    pub grid: Located<Vec<FormulaText>>,
    /// Bytes of dynamic shared memory. An OpenCL kernel takes it as a last, `local` argument.
    pub shared_memory: Option<FormulaText>,
    /// The kernel's arguments, in order.
    pub arguments: Located<Vec<ArgumentTable>>,
    /// What gives the right answer: a configuration's name, or another kernel. The default is
    /// `"default"`.
    pub reference: Option<Located<TextOrTable<ReferenceTable>>>,
    /// How far an output may be from the reference's.
    pub tolerance: Option<Located<ToleranceTable>>,
    /// Seconds after which a run of the kernel counts as hanging. The default is 30.
    pub timeout: Option<Located<u32>>,
    /// Macros to define, as `NAME` or `NAME=VALUE`.
    #[serde(default)]
    pub defines: Vec<Text>,
    /// Folders to search for headers.
    #[serde(default)]
    pub include: Vec<Text>,
    /// Flags for nvcc.
    #[serde(default)]
    pub cuda_flags: Vec<Text>,
    /// Options for the OpenCL compiler.
    #[serde(default)]
    pub opencl_flags: Vec<Text>,
    /// Leaves the target out unless the condition holds.
    #[serde(rename = "if")]
    pub condition: Option<Text>,
    /// Repeats the table for each member of a list; several variables give their product.
    #[serde(default)]
    pub for_each: ForEach,
}

/// An argument of a tuned kernel: a scalar with a `value`, or a buffer with a `length`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "tune.argument")]
pub(crate) struct ArgumentTable {
    /// What messages call it.
    pub name: Text,
    /// A precision, or an integer type from `"int8"` and `"uint8"` to `"int64"` and `"uint64"`.
    #[serde(rename = "type")]
    pub element: Text,
    /// For a scalar: a number, a formula, or `[REAL, IMAGINARY]`.
    pub value: Option<Located<Number>>,
    /// For a buffer: how many elements it has.
    pub length: Option<FormulaText>,
    /// For a buffer: a number for every element, or `[LOW, HIGH]` for seeded random ones. The
    /// default is `[-1, 1]`; for `int8` and `int16`, `[-100, 100]`; for other integers, `[0, 100]`.
    pub fill: Option<Located<Number>>,
    /// For a buffer: whether the kernel writes it. Any other buffer must stay as it is.
    #[serde(default)]
    pub output: bool,
    /// For an output: its own tolerance, in place of the table's. It holds for integers too.
    pub tolerance: Option<Located<ToleranceTable>>,
}

/// A kernel that takes the same arguments as the tuned one, and gives the right answer.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "tune.reference")]
pub(crate) struct ReferenceTable {
    /// The kernel's function.
    pub kernel: Text,
    /// Its file, compiled with the default configuration. The default is the tuned kernel's.
    pub source: Option<Text>,
    /// The threads of a block or work-group.
    pub block: Located<Vec<FormulaText>>,
    /// The number of blocks or work-groups.
    pub grid: Located<Vec<FormulaText>>,
}

/// An element is right if it is within `absolute + relative * |expected|`. Integers must be equal,
/// unless their argument has a tolerance of its own.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "tune.tolerance")]
pub(crate) struct ToleranceTable {
    /// The default is 0.125 for fp8-e4m3, 0.25 for fp8-e5m2, 2e-2 for bfloat16, 1e-2 for half, 1e-4
    /// for single and 1e-10 for double precision.
    pub relative: Option<f64>,
    /// The default is `relative` times the median magnitude of the expected elements.
    pub absolute: Option<f64>,
}
