//! The `gpumake` command: arguments in, text out.

mod cli;
mod commands;
mod exit;
mod session;

fn main() -> std::process::ExitCode {
    session::start_log();
    exit::finish(cli::run())
}
