//! A remote as a build meets it: connected at first need, and left alone once it has failed.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::fault::{Fault, Reach};
use crate::health::{Health, Service};
use crate::protocol::Connection;
use crate::settings::Settings;

/// What the store and the executor share.
pub(crate) struct Server {
    settings: Arc<Settings>,
    connection: OnceLock<Option<Connection>>,
    health: Health,
    warn: fn(&str),
}

impl Server {
    pub(crate) fn new(settings: Settings, cache_directory: &Path, warn: fn(&str)) -> Self {
        Self {
            health: Health::new(cache_directory, &settings.name()),
            settings: Arc::new(settings),
            connection: OnceLock::new(),
            warn,
        }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn health(&self) -> &Health {
        &self.health
    }

    /// What `work` gives, unless `service` is paused or fails now.
    pub(crate) fn attempt<T>(
        &self,
        service: Service,
        work: impl FnOnce(&Connection) -> Result<T, Fault>,
    ) -> Option<T> {
        if self.health.is_paused(service) {
            return None;
        }
        let connect = || {
            let connection = Connection::new(self.settings.clone());
            connection
                .map_err(|fault| self.report(Service::Lookups, &fault))
                .ok()
        };
        let connection = self.connection.get_or_init(connect).as_ref()?;
        work(connection)
            .map_err(|fault| self.report(service, &fault))
            .ok()
    }

    /// Makes a lookup, which a compile waits for. A server that twice in a row takes half the
    /// time-out would slow a build down without ever reaching it.
    pub(crate) fn promptly<T>(&self, ask: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        let (was_slow, started) = (self.health.was_slow(), Instant::now());
        let answer = ask()?;
        match (was_slow, started.elapsed() > self.settings.timeout / 2) {
            (true, true) => return Err(Fault::Slow),
            (false, false) => {}
            (_, is_slow) => self.health.note_slow(is_slow),
        }
        Ok(answer)
    }

    /// Pauses what `fault` puts out of use, and warns unless this build has been warned.
    pub(crate) fn report(&self, service: Service, fault: &Fault) {
        let reason = self.settings.sanitize(&fault.to_string());
        log::warn!("remote {service:?}: {reason}");
        let reach = fault.reach(service);
        let service = if reach == Reach::Server {
            Service::Lookups
        } else {
            service
        };
        if fault.is_costly(service) {
            self.health.pause(service, &reason);
        } else if reach != Reach::Request {
            // Other processes lose no time by asking, and will see mended credentials at once.
            self.health.give_up(service);
        }
        if self.health.is_first_warning(&reason) {
            let consequence = match (reach, service) {
                (Reach::Request, _) => "some work is done here instead of on",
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
