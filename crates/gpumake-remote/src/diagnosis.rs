//! The state of the remote, for `cache stats` and `doctor`.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use uuid::Uuid;

use crate::backend::Backend;
use crate::error::Error;
use crate::executor::system_root;
use crate::health::Health;
use crate::protocol::{ActionSpec, Connection, Lookup};
use crate::settings::{Mode, Settings};
use crate::store::Bucket;

/// Shorter than a build's limit, since a user is waiting for `doctor`.
const LONGEST_WAIT_FOR_WORKER: Duration = Duration::from_secs(30);

/// Which remote is set, and what trouble the current build has had with it. No secret is in it.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The server.
    pub address: String,
    /// The instance, which may be empty.
    pub instance: String,
    /// What gpumake may do there.
    pub mode: Mode,
    /// What went wrong.
    pub trouble: Option<String>,
}

impl Summary {
    /// The summary of the remote that is set. It does not ask the server, and leaves settings
    /// that cannot be read for a [`Diagnosis`] to explain.
    pub fn current(cache_directory: &Path) -> Option<Self> {
        Some(Self::of(&Settings::from_env().ok()??, cache_directory))
    }

    fn of(settings: &Settings, cache_directory: &Path) -> Self {
        Self {
            address: settings.address.to_string(),
            instance: settings.instance.clone(),
            mode: settings.mode,
            trouble: Health::new(cache_directory, &settings.name()).trouble(),
        }
    }
}

/// Such as `grpcs://cache.example.com:443, instance main, mode read`.
impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.address)?;
        if !self.instance.is_empty() {
            write!(formatter, ", instance {}", self.instance)?;
        }
        write!(formatter, ", mode {}", self.mode)
    }
}

/// The outcome of trying all that the mode allows.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// The remote, with the error that this check met as its `trouble`.
    #[serde(flatten)]
    pub summary: Summary,
    /// What was seen to work, in words.
    pub working: Vec<String>,
    /// What to do about the trouble.
    #[serde(skip)]
    pub hint: Option<&'static str>,
    /// Whether headers, which may be credentials, travel unencrypted.
    #[serde(skip)]
    pub exposes_headers: bool,
}

impl Diagnosis {
    /// Tries the remote. If it works, builds that had paused their use of it resume.
    pub fn run(settings: &Settings, cache_directory: &Path) -> Self {
        let mut working = Vec::new();
        let error = try_all(settings, &mut working).err();
        if error.is_none() {
            Health::new(cache_directory, &settings.name()).reset();
        }
        Self {
            summary: Summary {
                trouble: error
                    .as_ref()
                    .map(|error| settings.sanitize(&error.to_string())),
                ..Summary::of(settings, cache_directory)
            },
            working,
            hint: error.as_ref().map(Error::hint),
            exposes_headers: !settings.headers.is_empty() && !settings.address.is_encrypted(),
        }
    }
}

fn try_all(settings: &Settings, working: &mut Vec<String>) -> Result<(), Error> {
    let shorter = Arc::new(Settings {
        queue_timeout: settings.queue_timeout.min(LONGEST_WAIT_FOR_WORKER),
        execution_timeout: settings.execution_timeout.min(2 * LONGEST_WAIT_FOR_WORKER),
        ..settings.clone()
    });
    if settings.address.is_object_store() {
        return try_cache(&Bucket::connect(shorter)?, settings, working);
    }
    let connection = Connection::connect(shorter)?;
    connection.capabilities()?;
    try_cache(&connection, settings, working)?;
    if settings.mode >= Mode::Execute {
        try_worker(&connection, settings)?;
        working.push("a worker ran a command".into());
    }
    Ok(())
}

fn try_cache(
    cache: &impl Backend,
    settings: &Settings,
    working: &mut Vec<String>,
) -> Result<(), Error> {
    // The key is unique, so that the result of an earlier check cannot answer this one.
    let probe = format!("probe-{}", Uuid::new_v4());
    let started = Instant::now();
    cache.get_entry(&probe)?;
    working.push(format!("a lookup took {:.0?}", started.elapsed()));
    if settings.mode >= Mode::Write {
        cache.put_entry(&probe, probe.as_bytes(), &[], Vec::new())?;
        (cache
            .get_entry(&probe)?
            .filter(|entry| entry == probe.as_bytes()))
        .ok_or(Error::Unsupported("keep what it is given"))?;
        working.push("it stores results".into());
    }
    Ok(())
}

fn try_worker(connection: &Connection, settings: &Settings) -> Result<(), Error> {
    const PROGRAM: &str = "/bin/sh";
    connection.require_execution()?;
    let spec = ActionSpec {
        arguments: vec![PROGRAM.into(), "-c".into(), ": > done".into()],
        inputs: system_root(),
        outputs: ["done".into()].into(),
        platform: settings.platform.clone(),
        ..ActionSpec::default()
    };
    let result = connection.execute(&spec.encode(), Lookup::Skipped)?.result;
    match result.exit_code {
        0 => Ok(()),
        exit_code => Err(Error::Worker {
            program: PROGRAM,
            exit_code,
            message: String::from_utf8_lossy(&connection.messages(&result)?.1).into_owned(),
        }),
    }
}
