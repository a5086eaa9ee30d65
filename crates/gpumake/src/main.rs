//! The `gpumake` program.

fn main() -> std::process::ExitCode {
    gpumake::run()
}
