//! A call of gcc or clang whose arguments have been read, whatever its source's language.

use gpumake_engine::{Command, Output};
use gpumake_toolchain::program;

use super::arguments::Arguments;
use super::colour;
use crate::driver::text_args;
use crate::formats::options_file::OptionsFiles;
use crate::pass_through::{Reason, Stop};

pub(crate) struct Call {
    /// It has the contents of each `@file` in that argument's place.
    pub(crate) command: Command,
    pub(crate) arguments: Arguments,
    pub(crate) options_files: OptionsFiles,
    wants_colour: bool,
}

impl Call {
    /// Its messages are shown on a terminal if it `has_terminal`.
    pub(crate) fn read(command: &Command, has_terminal: bool) -> Result<Self, Stop> {
        let mut options_files = OptionsFiles::new(&command.directory);
        let mut expanded = Vec::new();
        expand(text_args(command)?, &mut options_files, &mut expanded)?;
        Arguments::check_mode(&expanded)?;
        let arguments = Arguments::read(&expanded, &command.directory)?.run_by(&command.program);
        let name = program::file_name(&command.program).to_ascii_lowercase();
        if cfg!(windows) && (!name.contains("clang") || arguments.gpu_language().is_some()) {
            return Err(Reason::NotOnWindows.of(name));
        }
        Ok(Self {
            command: command.without_args().args(expanded),
            wants_colour: colour::is_wanted(&arguments, command, has_terminal),
            arguments,
            options_files,
        })
    }

    /// The option that has the compiler colour its messages, if [`Self::present`] can undo that.
    pub(crate) fn colour_option(&self) -> Option<&'static str> {
        (self.arguments.can_remove_colours()).then_some(colour::ALWAYS)
    }

    /// Removes the colours that this caller does not want.
    pub(crate) fn present(&self, output: &mut Output) {
        if !self.wants_colour && self.arguments.can_remove_colours() {
            output.stderr = colour::removed(&output.stderr);
        }
    }
}

/// Adds `args` to `into`, with the contents of each `@file` in its place.
fn expand(args: Vec<String>, files: &mut OptionsFiles, into: &mut Vec<String>) -> Result<(), Stop> {
    for arg in args {
        match arg.strip_prefix('@') {
            Some(name) => files.expand(name, |files, args| expand(args, files, into))?,
            None => into.push(arg),
        }
    }
    Ok(())
}
