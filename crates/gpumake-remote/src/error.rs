//! The errors of a remote, and how much of it each one disables.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use tonic::{Code, Status};

/// The kinds of request, each of which can be paused separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Service {
    /// Pausing lookups pauses the other two as well.
    Lookups,
    Uploads,
    Execution,
}

/// Why a request failed. The text may quote the server, so it must pass through
/// `Settings::sanitize` before it is shown.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the connection failed ({0})")]
    Connection(String),
    #[error("it gave no answer for {0:.0?}")]
    TimedOut(Duration),
    #[error("it is too slow to help")]
    TooSlow,
    #[error("it answered {:?}{}", .0.code(), in_brackets(.0.message()))]
    Refused(Box<Status>),
    #[error("it does not {0}")]
    Unsupported(&'static str),
    #[error("no worker took a stage within {0:.0?}")]
    NoWorker(Duration),
    #[error("a stage did not finish within {0:.0?}")]
    ExecutionTimedOut(Duration),
    #[error("{program} gave status {exit_code} on a worker, but works here{}", in_brackets(message.trim()))]
    Worker {
        program: &'static str,
        exit_code: i32,
        message: String,
    },
    #[error("it sent {0}")]
    Invalid(&'static str),
    #[error("a file is larger than it accepts")]
    TooLarge,
    #[error(transparent)]
    Local(#[from] io::Error),
}

/// How much of the remote an error disables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Impact {
    /// Other requests may well succeed.
    Request,
    /// Requests of the same kind will fail too.
    Service,
    /// Nothing gets through.
    Server,
}

impl Error {
    pub(crate) fn connection(error: &(dyn std::error::Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        Self::Connection(causes.last().unwrap_or(error).to_string())
    }

    /// The status code, if the server gave one.
    pub(crate) fn code(&self) -> Option<Code> {
        match self {
            Self::Refused(status) => Some(status.code()),
            _ => None,
        }
    }

    /// Whether the same request may succeed a moment later.
    pub(crate) fn is_transient(&self) -> bool {
        use Code::{Aborted, Internal, ResourceExhausted, Unavailable, Unknown};
        matches!(self, Self::Connection(_))
            || matches!(
                self.code(),
                Some(Aborted | Internal | ResourceExhausted | Unavailable | Unknown)
            )
    }

    /// Whether other processes would lose time by meeting the same error in `service`. Most
    /// rejections are immediate, but that of an execution may come after a whole run.
    pub(crate) fn is_slow_to_fail(&self, service: Service) -> bool {
        match (self, self.code()) {
            (Self::Unsupported(_), _)
            | (_, Some(Code::Unauthenticated | Code::PermissionDenied)) => false,
            (_, Some(code)) => {
                service == Service::Execution
                    || self.is_transient()
                    || code == Code::FailedPrecondition
            }
            (_, None) => self.impact(service) != Impact::Request,
        }
    }

    pub(crate) fn hint(&self) -> &'static str {
        match (self, self.code()) {
            (_, Some(Code::Unauthenticated | Code::PermissionDenied)) => {
                "check the credentials, in `headers` or the cloud's variables, and what they may do"
            }
            (Self::Connection(_), _) => {
                "check the address, whether it needs TLS, and the certificates; without credentials, set `anonymous`"
            }
            (Self::TimedOut(_) | Self::TooSlow, _) => {
                "check the network, or raise `timeout` or GPUMAKE_REMOTE_TIMEOUT"
            }
            (Self::Unsupported(_), _) => {
                "check the server's configuration, or choose a lesser mode"
            }
            (Self::NoWorker(_) | Self::ExecutionTimedOut(_) | Self::Worker { .. }, _) => {
                "check that `platform` selects Linux workers with this machine's processor and a C library"
            }
            _ => "check the instance's name, the platform, and the server's log",
        }
    }

    pub(crate) fn impact(&self, service: Service) -> Impact {
        match self {
            Self::Connection(_) | Self::TimedOut(_) => Impact::Server,
            Self::Refused(_)
            | Self::TooSlow
            | Self::Unsupported(_)
            | Self::NoWorker(_)
            | Self::Worker { .. } => Impact::Service,
            Self::ExecutionTimedOut(_) => Impact::Request,
            // Each further attempt would upload the tools, or wait for a run, and fail again.
            Self::Invalid(_) | Self::TooLarge if service == Service::Execution => Impact::Service,
            Self::Invalid(_) | Self::TooLarge | Self::Local(_) => Impact::Request,
        }
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        // A status has a source only if tonic made it locally from a transport error.
        match status.source() {
            Some(source) => Self::connection(source),
            None => Self::Refused(Box::new(status)),
        }
    }
}

fn in_brackets(message: &str) -> String {
    if message.is_empty() {
        String::new()
    } else {
        format!(" ({message})")
    }
}
