//! The engine's settings, and the variables that they come from.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use bytesize::ByteSize;

use crate::{Error, Result};

/// Set for every program that gpumake starts. A gpumake below it works within its parent's share
/// of the budget, since waiting for another share could wait for ever.
pub(crate) const NESTED_VARIABLE: &str = "GPUMAKE_NESTED";

const DEFAULT_CACHE_SIZE: ByteSize = ByteSize::gib(10);
const SIZE_FORMS: &str = "a size with a unit, such as 500MB, 8G or 16GiB";

/// How an [`Engine`](crate::Engine) works.
#[derive(Clone, Debug)]
pub struct Config {
    /// The cache's folder.
    pub cache_directory: PathBuf,
    /// The bound on the disk space that the cache takes, in bytes.
    pub cache_size: u64,
    /// How many programs all users of the cache run at once. `None` is the number of cores.
    pub machine_jobs: Option<NonZeroUsize>,
    /// How many bytes those programs use together. `None` is the available memory.
    pub machine_memory: Option<u64>,
    /// How many programs this process runs at once. It also stands for an unset `machine_jobs`.
    pub jobs: Option<NonZeroUsize>,
    /// Reuse nothing and store nothing.
    pub disabled: bool,
    /// Run whatever would have been reused, and fail if the result differs.
    pub verify: bool,
    /// Whether another gpumake started this process.
    pub nested: bool,
}

impl Config {
    /// The variables that [`Self::from_env`] reads.
    pub const VARIABLES: [&str; 6] = [
        "GPUMAKE_CACHE_DIR",
        "GPUMAKE_CACHE_SIZE",
        "GPUMAKE_DISABLE",
        "GPUMAKE_JOBS",
        "GPUMAKE_MEMORY",
        "GPUMAKE_VERIFY",
    ];

    /// The defaults, with the cache in `cache_directory`.
    pub fn new(cache_directory: impl Into<PathBuf>) -> Self {
        Self {
            cache_directory: cache_directory.into(),
            cache_size: DEFAULT_CACHE_SIZE.as_u64(),
            machine_jobs: None,
            machine_memory: None,
            jobs: None,
            disabled: false,
            verify: false,
            nested: false,
        }
    }

    /// The settings that this process's variables ask for. An empty variable counts as unset.
    pub fn from_env() -> Result<Self> {
        let directory = match std::env::var_os("GPUMAKE_CACHE_DIR") {
            Some(directory) if !directory.is_empty() => std::path::absolute(directory)?,
            _ => default_cache_directory(),
        };
        let defaults = Self::new(directory);
        Ok(Self {
            cache_size: Self::variable("GPUMAKE_CACHE_SIZE", SIZE_FORMS, size)?
                .unwrap_or(defaults.cache_size),
            machine_jobs: Self::variable("GPUMAKE_JOBS", "a whole number from 1", |text| {
                text.parse().ok()
            })?,
            machine_memory: Self::variable("GPUMAKE_MEMORY", SIZE_FORMS, size)?,
            disabled: Self::variable("GPUMAKE_DISABLE", "1 or 0", switch)?.unwrap_or(false),
            verify: Self::variable("GPUMAKE_VERIFY", "1 or 0", switch)?.unwrap_or(false),
            nested: std::env::var_os(NESTED_VARIABLE).is_some(),
            ..defaults
        })
    }

    /// The value of the variable `name` as `parse` reads it, or an error that shows `expected`.
    fn variable<T>(
        name: &'static str,
        expected: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        parse_variable(name, std::env::var_os(name), expected, parse)
    }
}

pub(crate) fn default_cache_directory() -> PathBuf {
    let parent = dirs::cache_dir().unwrap_or_else(std::env::temp_dir);
    parent.join("gpumake")
}

pub(crate) fn parse_variable<T>(
    name: &'static str,
    value: Option<OsString>,
    expected: &'static str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>> {
    let value = value.unwrap_or_default();
    let value = value.to_string_lossy();
    if value.trim().is_empty() {
        return Ok(None);
    }
    parse(value.trim()).map(Some).ok_or(Error::Variable {
        name,
        value: value.into_owned(),
        expected,
    })
}

fn size(text: &str) -> Option<u64> {
    let bytes = text.parse::<ByteSize>().ok()?.as_u64();
    (bytes > 0).then_some(bytes)
}

/// What a word such as `1`, `yes` or `OFF` says.
pub fn switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}
