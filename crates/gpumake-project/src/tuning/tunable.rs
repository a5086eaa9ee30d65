//! A `[[tune]]` table with its variables filled in and its formulas checked.

use std::path::PathBuf;
use std::time::Duration;

use gpumake_toolchain::Language;
use serde::{Deserialize, Serialize};

use super::formula::Formula;
use super::{Argument, Configuration, Element, Size, Space, Values};
use crate::manifest::{Mistake, Text};

/// A kernel to tune, at one or more sizes.
#[derive(Clone, Debug)]
pub struct Tunable {
    /// The target's name.
    pub name: Text,
    /// How it is compiled.
    pub recipe: Recipe,
    /// What is tuned and launched.
    pub kernel: Kernel,
    /// One for each size; never empty.
    pub problems: Vec<Problem>,
}

/// How a tunable's sources are compiled, apart from its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// CUDA or OpenCL.
    pub language: Language,
    /// The type that the device must have.
    pub precision: Option<Element>,
    /// Macros, as `NAME` or `NAME=VALUE`, with `PRECISION` among them.
    pub defines: Vec<String>,
    /// Folders to search for headers, from the project's root.
    pub include: Vec<PathBuf>,
    /// More flags for the language's compiler.
    pub flags: Vec<String>,
}

/// A kernel's function, and how it is launched.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// Its file, from the project's root.
    pub source: PathBuf,
    /// Its name in that file.
    pub function: Text,
    pub(super) block: Vec<Formula>,
    pub(super) grid: Vec<Formula>,
    pub(super) shared_bytes: Option<Formula>,
}

/// The shape of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The threads of a block.
    pub block: [u64; 3],
    /// The number of blocks.
    pub grid: [u64; 3],
    /// Dynamic shared memory, if the kernel takes any.
    pub shared_bytes: Option<u64>,
}

/// A tunable at one size.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The dimensions.
    pub size: Size,
    /// The configurations to choose from.
    pub space: Space,
    /// The configuration that serves where there is no result.
    pub default: Configuration,
    /// The configurations that the manifest names.
    pub named: Vec<Configuration>,
    /// The kernel's arguments.
    pub arguments: Vec<Argument>,
    /// What gives the right answer.
    pub reference: (Kernel, Configuration),
    /// How long one run may take.
    pub timeout: Duration,
}

impl Recipe {
    /// The compiler's options for a configuration's `macros`, apart from the include folders.
    pub fn options(&self, macros: &Values) -> Vec<String> {
        let defines = self.defines.iter().cloned().chain(macros.assignments());
        let defines = defines.map(|define| format!("-D{define}"));
        self.flags.iter().cloned().chain(defines).collect()
    }
}

impl Kernel {
    /// The launch that its formulas give for a configuration of `space`.
    pub fn launch(&self, space: &Space, configuration: &Configuration) -> Result<Launch, Mistake> {
        let values = space.values(configuration);
        let bindings = space.bind(&values);
        let dimensions = |formulas: &[Formula]| {
            let mut dimensions = [1; 3];
            for (dimension, formula) in dimensions.iter_mut().zip(formulas) {
                *dimension = formula.count(bindings, 1)?;
            }
            Ok(dimensions)
        };
        let shared_bytes = self.shared_bytes.as_ref();
        Ok(Launch {
            block: dimensions(&self.block)?,
            grid: dimensions(&self.grid)?,
            shared_bytes: shared_bytes
                .map(|bytes| bytes.count(bindings, 0))
                .transpose()?,
        })
    }
}

impl Launch {
    /// The threads of a block.
    pub fn threads(&self) -> u64 {
        self.block.into_iter().fold(1, u64::saturating_mul)
    }
}
