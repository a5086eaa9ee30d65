//! Runs a program under a tool, such as compute-sanitizer or ncu.

use std::str::FromStr;

use gpumake_engine::Command;

use super::runner::started_by;
use crate::manifest::Mistake;
use crate::{Configured, Error};

const SANITIZER: &str = "compute-sanitizer";

/// Without these, compute-sanitizer passes a program in which it has found errors, and fails one
/// that makes no CUDA call.
const SANITIZER_OPTIONS: [(&str, &str); 2] =
    [("--error-exitcode", "1"), ("--require-cuda-init", "no")];

/// A tool with its own arguments, after which it takes a program to run.
#[derive(Clone, Debug)]
pub struct Under {
    tool: String,
    args: Vec<String>,
}

impl FromStr for Under {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        let mut words = shlex::split(line)
            .ok_or("a quote is never closed")?
            .into_iter();
        let tool = words
            .next()
            .ok_or("name a program, such as compute-sanitizer")?;
        let mut args = Vec::from_iter(words);
        if tool.rsplit('/').next() == Some(SANITIZER) {
            for (option, value) in SANITIZER_OPTIONS {
                if !args.iter().any(|arg| arg.starts_with(option)) {
                    args.splice(..0, [option, value].map(str::to_owned));
                }
            }
        }
        Ok(Self { tool, args })
    }
}

impl Configured<'_> {
    /// `command` as the tool runs it, if there is one. That is looked for on `PATH`, and then in the
    /// toolkit. In a cross build the tool runs `GPUMAKE_RUNNER`, and that the program.
    pub fn run_under(&self, under: Option<&Under>, command: Command) -> Result<Command, Error> {
        let command = (self.for_this_machine(command)).map_err(|it| self.project.locate(it))?;
        let Some(Under { tool, args }) = under else {
            return Ok(command);
        };
        let in_toolkit = || {
            let file = self.tools.toolkit().ok()?.root().join("bin").join(tool);
            which::which(file).ok()
        };
        let program = which::which(tool).ok().or_else(in_toolkit).ok_or_else(|| {
            let mistake = Mistake::of_machine(format!("cannot find the program `{tool}`"));
            (self.project).locate(mistake.hint("install it, or give its path to --under"))
        })?;
        Ok(started_by(program, args, command))
    }
}
