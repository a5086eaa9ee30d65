//! Describes the tools that an action takes along to a remote worker.

use std::path::PathBuf;

/// What an action needs, beyond its inputs, to run on a machine that has none of our tools.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Portable {
    /// The program and the files that it loads, which find each other by relative paths.
    pub tools: Vec<PathBuf>,
    /// Variables that it needs, each with a folder that holds some of those tools.
    pub folder_variables: Vec<(&'static str, PathBuf)>,
}
