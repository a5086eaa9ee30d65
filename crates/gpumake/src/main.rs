//! The `gpumake` command: arguments in, text out.

mod cli;
mod commands;
mod exit;

fn main() -> std::process::ExitCode {
    exit::finish(cli::run())
}
