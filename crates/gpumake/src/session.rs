//! Sets up what every command that builds needs: the engine, the log and clean-up on a signal.

use std::num::NonZeroUsize;

use gpumake_engine::{Config, Engine, clean_up_on_interrupt};

use crate::output::warn;

/// The engine that this process's variables ask for, running at most `jobs` programs at once.
pub(crate) fn engine(jobs: Option<NonZeroUsize>) -> anyhow::Result<Engine> {
    let config = Config::from_env()?;
    let engine = Engine::new(Config { jobs, ..config }).with_warnings(|message| warn(message));
    clean_up_on_interrupt();
    Ok(gpumake_remote::attach(engine, |message| warn(message)))
}

/// The engine for a command that builds nothing and only caches its probes of compilers. Such a
/// command works without one if a variable is invalid.
pub(crate) fn engine_for_probes() -> Option<Engine> {
    Config::from_env().ok().map(Engine::new)
}

/// Sends what `GPUMAKE_LOG` selects to standard error.
pub(crate) fn start_log() {
    env_logger::init_from_env(env_logger::Env::new().filter_or("GPUMAKE_LOG", "off"));
}
