//! The Remote Execution API and object stores, as one more store and executor for the engine.
//!
//! [`attach`] reads the user's settings and gives the engine its remote. Nothing here can fail a
//! build: trouble is reported once, and the work is done on this machine.
//!
//! This crate is internal to gpumake: its API may change in any release.

mod backend;
mod diagnosis;
mod error;
mod executor;
mod health;
mod protocol;
mod runtime;
mod server;
mod settings;
mod store;

use std::sync::Arc;

use gpumake_engine::Engine;
use gpumake_engine::remote::Remote;

pub use diagnosis::{Diagnosis, Summary};
pub use settings::{Mode, Settings, SettingsError};

use executor::Executor;
use health::Health;
use server::Server;
use store::{Bucket, Store};

/// Gives `engine` the remote that the user has set, if any. Of all the processes of a build, only
/// the first to meet trouble calls `warn`.
///
/// No thread starts and no connection opens until the engine first needs the remote.
pub fn attach(engine: Engine, warn: fn(&str)) -> Engine {
    let config = engine.config();
    if config.disabled {
        return engine;
    }
    let settings = match Settings::from_env() {
        Ok(Some(settings)) => settings,
        Ok(None) => return engine,
        Err(error) => {
            let message = format!("building without the remote: {error}");
            if Health::new(&config.cache_directory, &message).is_first_warning(&message) {
                warn(&message);
            }
            return engine;
        }
    };
    if settings.address.is_object_store() {
        let server = Server::<Bucket>::new(settings, &config.cache_directory, warn);
        return engine.with_remote(Remote {
            executor: None,
            store: Some(Box::new(Store::new(server.into()))),
        });
    }
    let server = Arc::new(Server::new(settings, &config.cache_directory, warn));
    let executes = server.settings.mode == Mode::Execute;
    let executor = executes.then(|| Executor::new(server.clone(), config.verify));
    engine.with_remote(Remote {
        executor: executor.map(|executor| Box::new(executor) as _),
        store: Some(Box::new(Store::new(server))),
    })
}
