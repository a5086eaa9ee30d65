//! `gpumake completions`.

use std::process::ExitCode;

use crate::exit::Outcome;
use crate::output::print_text;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

impl Arguments {
    pub(crate) fn run(self, grammar: &clap::Command) -> Outcome {
        // The generator offers hidden commands too, and panics if its reader stops early.
        let visible = grammar.get_subcommands().filter(|it| !it.is_hide_set());
        let mut offered = clap::Command::new("gpumake")
            .version(env!("CARGO_PKG_VERSION"))
            .subcommands(visible.cloned());
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut offered, "gpumake", &mut script);
        print_text(script)?;
        Ok(ExitCode::SUCCESS)
    }
}
