//! Sets up what every command that builds needs: the engine, the log and a tidy end on a signal.

use std::num::NonZeroUsize;
use std::sync::Once;

use gpumake_engine::{Config, Engine, is_signal_ignored};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::output::warn;

/// The engine that this process's variables ask for, running at most `jobs` programs at once.
pub(crate) fn engine(jobs: Option<NonZeroUsize>) -> anyhow::Result<Engine> {
    static SIGNALS: Once = Once::new();
    let config = Config::from_env()?;
    let engine = Engine::new(Config { jobs, ..config }).with_warnings(|message| warn(message));
    SIGNALS.call_once(tidy_on_signals);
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

fn tidy_on_signals() {
    // `nohup`, and a shell that starts a background job, rely on an ignored signal staying so.
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter();
    let Ok(mut signals) = Signals::new(fatal.filter(|signal| !is_signal_ignored(*signal))) else {
        return;
    };
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            gpumake_project::runs::abandon_runs();
            gpumake_engine::abandon_work();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}
