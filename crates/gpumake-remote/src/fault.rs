//! The ways in which a remote can let a build down.

use std::error::Error;
use std::io;
use std::time::Duration;

use tonic::{Code, Status};

use crate::health::Service;

/// Why the remote could not be used. Its text may hold a server's words: sanitize it to show it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("the connection failed ({0})")]
    Connection(String),
    #[error("it gave no answer for {0:.0?}")]
    Silent(Duration),
    #[error("it is too slow to help")]
    Slow,
    #[error("it answered {:?}{}", .0.code(), in_brackets(.0.message()))]
    Refused(Box<Status>),
    #[error("it does not {0}")]
    Unsupported(&'static str),
    #[error("no worker took a stage within {0:.0?}")]
    NoWorker(Duration),
    #[error("a stage did not finish within {0:.0?}")]
    Overdue(Duration),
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

/// How much of the remote a fault puts out of use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Other requests may well succeed.
    Request,
    /// Requests of the same kind will fail too.
    Service,
    /// Nothing gets through.
    Server,
}

impl Fault {
    pub(crate) fn connection(error: &(dyn Error + 'static)) -> Self {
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

    /// Whether meeting it again in `service` would waste time, as a refusal that comes at once
    /// does not. That of an execution may come after a whole run.
    pub(crate) fn is_costly(&self, service: Service) -> bool {
        match (self, self.code()) {
            (Self::Unsupported(_), _)
            | (_, Some(Code::Unauthenticated | Code::PermissionDenied)) => false,
            (_, Some(code)) => {
                service == Service::Execution
                    || self.is_transient()
                    || code == Code::FailedPrecondition
            }
            (_, None) => self.reach(service) != Reach::Request,
        }
    }

    pub(crate) fn hint(&self) -> &'static str {
        match (self, self.code()) {
            (_, Some(Code::Unauthenticated | Code::PermissionDenied)) => {
                "check the credentials in `headers` or GPUMAKE_REMOTE_HEADERS, and what they may do"
            }
            (Self::Connection(_), _) => {
                "check the address, whether it is grpc:// or grpcs://, and the certificates"
            }
            (Self::Silent(_) | Self::Slow, _) => {
                "check the network, or raise `timeout` or GPUMAKE_REMOTE_TIMEOUT"
            }
            (Self::Unsupported(_), _) => {
                "check the server's configuration, or choose a lesser mode"
            }
            (Self::NoWorker(_) | Self::Overdue(_) | Self::Worker { .. }, _) => {
                "check that `platform` selects Linux workers with this machine's processor and a C library"
            }
            _ => "check the instance's name, the platform, and the server's log",
        }
    }

    pub(crate) fn reach(&self, service: Service) -> Reach {
        match self {
            Self::Connection(_) | Self::Silent(_) => Reach::Server,
            Self::Refused(_)
            | Self::Slow
            | Self::Unsupported(_)
            | Self::NoWorker(_)
            | Self::Overdue(_)
            | Self::Worker { .. } => Reach::Service,
            // Each further try would send the tools, or wait for a run, in vain.
            Self::Invalid(_) | Self::TooLarge if service == Service::Execution => Reach::Service,
            Self::Invalid(_) | Self::TooLarge | Self::Local(_) => Reach::Request,
        }
    }
}

impl From<Status> for Fault {
    fn from(status: Status) -> Self {
        // Only a status that this side made from a transport error has a source.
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
