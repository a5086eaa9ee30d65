//! The `gpumake` command: arguments in, text out.
//!
//! This crate is internal to gpumake: its API may change in any release. It is a library so that
//! the manual can be generated from, and tested against, the [`grammar`] and the [`variables`].

mod cli;
mod commands;
mod exit;
mod help;
mod output;
mod session;
pub mod variables;

pub use cli::{check_arguments, grammar};

/// Runs the command that this process's arguments name.
pub fn run() -> std::process::ExitCode {
    session::start_log();
    exit::finish(cli::run())
}
