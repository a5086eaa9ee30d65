//! A remote that is connected on first use, and paused once it has failed.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::backend::Backend;
use crate::error::{Error, Impact, Service};
use crate::health::Health;
use crate::protocol::Connection;
use crate::settings::Settings;

/// What the store and the executor share.
pub(crate) struct Server<C = Connection> {
    pub(crate) settings: Arc<Settings>,
    connection: OnceLock<Option<C>>,
    pub(crate) health: Health,
    warn: fn(&str),
}

impl<C: Backend> Server<C> {
    pub(crate) fn new(settings: Settings, cache_directory: &Path, warn: fn(&str)) -> Self {
        Self {
            health: Health::new(cache_directory, &settings.name()),
            settings: Arc::new(settings),
            connection: OnceLock::new(),
            warn,
        }
    }

    /// Runs `work`. Returns `None` if `service` is paused, or if `work` fails, which is reported.
    pub(crate) fn attempt<T>(
        &self,
        service: Service,
        work: impl FnOnce(&C) -> Result<T, Error>,
    ) -> Option<T> {
        if self.health.is_paused(service) {
            return None;
        }
        let connect = || {
            let connection = C::connect(self.settings.clone());
            connection
                .map_err(|error| self.report(Service::Lookups, &error))
                .ok()
        };
        let connection = self.connection.get_or_init(connect).as_ref()?;
        work(connection)
            .map_err(|error| self.report(service, &error))
            .ok()
    }

    /// Makes a lookup, and fails if it is the second in a row to take over half the time-out.
    /// Compiles wait for lookups, so such a server would slow a build without ever timing out.
    pub(crate) fn timed_lookup<T>(
        &self,
        ask: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (was_slow, started) = (self.health.was_slow(), Instant::now());
        let answer = ask()?;
        match (was_slow, started.elapsed() > self.settings.timeout / 2) {
            (true, true) => return Err(Error::TooSlow),
            (false, false) => {}
            (_, is_slow) => self.health.note_slow(is_slow),
        }
        Ok(answer)
    }

    /// Pauses the services that `error` disables, and warns once for each build.
    pub(crate) fn report(&self, service: Service, error: &Error) {
        let reason = self.settings.sanitize(&error.to_string());
        log::warn!("remote {service:?}: {reason}");
        let impact = error.impact(service);
        let service = if impact == Impact::Server {
            Service::Lookups
        } else {
            service
        };
        if error.is_slow_to_fail(service) {
            self.health.pause(service, &reason);
        } else if impact != Impact::Request {
            // Other processes fail quickly too, and will notice corrected credentials at once.
            self.health.pause_locally(service);
        }
        if self.health.is_first_warning(&reason) {
            let consequence = match (impact, service) {
                (Impact::Request, _) => "some work is done here instead of on",
                (_, Service::Lookups) => "building without",
                (_, Service::Uploads) => "not sharing results with",
                (_, Service::Execution) => "running all stages here instead of on",
            };
            (self.warn)(&format!(
                "{consequence} the remote {}: {reason}\n\
                 hint: `gpumake doctor` checks the remote, and resumes its use if it works",
                self.settings.address
            ));
        }
    }
}
