//! Reads what `clang -###` prints.

use std::path::PathBuf;

use crate::pass_through::{Reason, Stop};

#[derive(Debug, Default)]
pub(crate) struct DryRun {
    /// Each program with its arguments, in the order in which clang runs them.
    pub(crate) commands: Vec<Vec<String>>,
    /// The warnings that clang itself gives.
    pub(super) warnings: String,
    /// The folders in which it looked for ROCm.
    pub(super) rocm_candidates: Vec<PathBuf>,
}

impl DryRun {
    pub(crate) fn read(text: &str) -> Result<Self, Stop> {
        let mut read = Self::default();
        for line in text.lines() {
            if line.starts_with(" \"") {
                let words = shlex::split(line).ok_or_else(|| Reason::UnknownPlan.of(line))?;
                read.commands.push(words);
            } else if let Some(folder) = line.strip_prefix("ROCm installation search path: ") {
                read.rocm_candidates.push(folder.into());
            } else if line.contains("error: ") {
                // Before release 17 it goes on, and ends as if all were well.
                return Err(Reason::Refused.of(line));
            } else if ["warning: ", "note: ", "remark: "]
                .iter()
                .any(|it| line.contains(it))
            {
                read.warnings.extend([line, "\n"]);
            }
        }
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separates_commands_from_warnings() {
        let text = "clang version 22\nclang: warning: unused\n (in-process)\n \"cc\" \"-DA=\\\"\\$b c\\\"\"\n";
        let read = DryRun::read(text).unwrap();
        assert_eq!(read.commands, [["cc", "-DA=\"$b c\""]]);
        assert_eq!(read.warnings, "clang: warning: unused\n");
    }

    #[test]
    fn refuses_an_error_and_an_argument_with_a_line_break() {
        let reason = |text| DryRun::read(text).unwrap_err().reason();
        assert_eq!(reason("clang: error: no ROCm\n \"cc\"\n"), Reason::Refused);
        assert_eq!(reason(" \"cc\" \"-DA=\nb\"\n"), Reason::UnknownPlan);
    }
}
