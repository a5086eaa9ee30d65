//! Which server to use and how, from the user's configuration file and variables.
//!
//! A project's manifest cannot set these: a checkout must not be able to send sources or
//! credentials anywhere.

mod address;
mod source;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};

pub(crate) use address::{Address, Scheme};
pub use source::SettingsError;
use source::Source;

/// Path segments that the protocol keeps for itself in the names of resources.
const RESERVED_SEGMENTS: [&str; 7] = [
    "actionResults",
    "actions",
    "blobs",
    "capabilities",
    "compressed-blobs",
    "operations",
    "uploads",
];

/// What gpumake may do on the server. Each mode includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Take results, and send nothing but keys.
    #[default]
    Read,
    /// Also store what was built here.
    Write,
    /// Also run the expensive stages there.
    Execute,
}

impl Mode {
    fn parse(text: &str) -> Result<Self, String> {
        let mut all = [Self::Read, Self::Write, Self::Execute].into_iter();
        all.find(|mode| text.eq_ignore_ascii_case(&mode.to_string()))
            .ok_or_else(|| "it must be `read`, `write` or `execute`".into())
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "execute",
        })
    }
}

/// A header for every request. Its value is marked sensitive, so `Debug` hides it.
pub(crate) type Header = (AsciiMetadataKey, AsciiMetadataValue);

/// The files that prove who this client is.
#[derive(Clone, Debug)]
pub(crate) struct ClientIdentity {
    pub(crate) certificate: PathBuf,
    pub(crate) key: PathBuf,
}

/// The user's configuration of the remote.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) address: Address,
    pub(crate) mode: Mode,
    pub(crate) instance: String,
    pub(crate) headers: Vec<Header>,
    /// Whether requests to a cloud's store go unsigned.
    pub(crate) is_anonymous: bool,
    pub(crate) ca_certificate: Option<PathBuf>,
    pub(crate) identity: Option<ClientIdentity>,
    pub(crate) platform: BTreeMap<String, String>,
    /// How many actions one process keeps on the server.
    pub(crate) jobs: usize,
    /// How long the server may leave a request unanswered, or a transfer stalled.
    pub(crate) timeout: Duration,
    /// How long a stage may wait for a worker.
    pub(crate) queue_timeout: Duration,
    /// How long a stage may take in all.
    pub(crate) execution_timeout: Duration,
}

impl Settings {
    /// The user's settings, or `None` if they name no server.
    pub fn from_env() -> Result<Option<Self>, SettingsError> {
        let file = dirs::config_dir().map(|folder| folder.join("gpumake/remote.toml"));
        let variable = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        Self::read(&Source::load(file, &variable)?)
    }

    fn read(source: &Source) -> Result<Option<Self>, SettingsError> {
        let Some(address) = source.value("address", Address::parse)?.flatten() else {
            return Ok(None);
        };
        let seconds = |key, default| {
            let given = source.value(key, parse_seconds)?;
            Ok::<_, SettingsError>(given.unwrap_or(Duration::from_secs(default)))
        };
        let settings = Self {
            address,
            mode: source.value("mode", Mode::parse)?.unwrap_or_default(),
            instance: source
                .value("instance", parse_instance)?
                .unwrap_or_default(),
            headers: source.pairs("headers", parse_header)?,
            is_anonymous: source.value("anonymous", parse_switch)?.unwrap_or_default(),
            ca_certificate: source.path("ca-certificate")?,
            identity: read_identity(source)?,
            platform: source
                .pairs("platform", |name, value| Ok((name.into(), value.into())))?
                .into_iter()
                .collect(),
            jobs: source.value("jobs", parse_jobs)?.unwrap_or(64),
            timeout: seconds("timeout", 3)?,
            queue_timeout: seconds("queue-timeout", 120)?,
            execution_timeout: seconds("execution-timeout", 3600)?,
        };
        let has_certificates = settings.ca_certificate.is_some() || settings.identity.is_some();
        if has_certificates && !settings.address.is_encrypted() {
            return Err(source.error(
                "address",
                "certificates are set, so it must be grpcs:// or https://",
            ));
        } else if settings.address.is_object_store() && settings.mode == Mode::Execute {
            return Err(source.error(
                "mode",
                "an object store has no workers, so it must be `read` or `write`",
            ));
        } else if settings.address.is_object_store() && settings.identity.is_some() {
            return Err(source.error("client-certificate", "it works only with grpcs://"));
        }
        Ok(Some(settings))
    }

    /// The time-out for a request that transfers `bytes`.
    pub(crate) fn transfer_timeout(&self, bytes: u64) -> Duration {
        const SLOWEST_BYTES_PER_SECOND: u64 = 256 * 1024;
        self.timeout + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND)
    }

    /// Identifies this remote, without including any secret.
    pub(crate) fn name(&self) -> String {
        let Self {
            address,
            instance,
            ca_certificate,
            identity,
            platform,
            ..
        } = self;
        format!("{address} {instance:?} {ca_certificate:?} {identity:?} {platform:?}")
    }

    /// Makes a server's message safe to show: one short line, without any credential that it
    /// echoes.
    pub(crate) fn sanitize(&self, text: &str) -> String {
        const LONGEST: usize = 300;
        const SHORTEST_SECRET: usize = 8;
        let mut text = text.to_owned();
        for (_, value) in &self.headers {
            let Ok(value) = value.to_str() else { continue };
            let words = value
                .split([' ', '=', ':', ';', ',', '"'])
                .filter(|word| word.len() >= SHORTEST_SECRET);
            for secret in std::iter::once(value).chain(words) {
                text = text.replace(secret, "[hidden]");
            }
        }
        let printable = text.trim().replace(char::is_control, " ");
        printable.chars().take(LONGEST).collect()
    }
}

fn read_identity(source: &Source) -> Result<Option<ClientIdentity>, SettingsError> {
    let certificate = source.path("client-certificate")?;
    match (certificate, source.path("client-key")?) {
        (Some(certificate), Some(key)) => Ok(Some(ClientIdentity { certificate, key })),
        (Some(_), None) => Err(source.error("client-certificate", "it needs a client key too")),
        (None, Some(_)) => Err(source.error("client-key", "it needs a client certificate too")),
        (None, None) => Ok(None),
    }
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    const ONE_DAY: f64 = 86_400.0;
    match text.parse() {
        Ok(seconds) if seconds > 0.0 && seconds <= ONE_DAY => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(format!(
            "it must be a number of seconds, above 0 and at most {ONE_DAY}"
        )),
    }
}

fn parse_switch(text: &str) -> Result<bool, String> {
    gpumake_engine::switch(text).ok_or_else(|| "it must be 1, 0, true or false".into())
}

fn parse_jobs(text: &str) -> Result<usize, String> {
    // Each job takes a thread.
    const MOST: usize = 4096;
    let jobs = text.parse().ok().filter(|jobs| (1..=MOST).contains(jobs));
    jobs.ok_or_else(|| format!("it must be a whole number from 1 to {MOST}"))
}

fn parse_instance(text: &str) -> Result<String, String> {
    let name = text.trim_matches('/');
    match name
        .split('/')
        .find(|segment| RESERVED_SEGMENTS.contains(segment))
    {
        Some(segment) => Err(format!("the protocol reserves the word `{segment}`")),
        None => Ok(name.to_owned()),
    }
}

fn parse_header(name: &str, value: &str) -> Result<Header, String> {
    let name = name
        .parse()
        .map_err(|_| "a name is not that of an HTTP header")?;
    let parsed = value.parse::<AsciiMetadataValue>().ok();
    let mut value = parsed
        .filter(|_| value.is_ascii() && !value.is_empty())
        .ok_or("a value is empty, or is not printable ASCII")?;
    value.set_sensitive(true);
    Ok((name, value))
}

#[cfg(test)]
mod tests;
