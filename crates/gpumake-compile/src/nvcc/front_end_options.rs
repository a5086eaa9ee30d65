//! Tells whether the options that a user gives cudafe++ or cicc may name a file.
//!
//! No manual lists them, so any value counts as a file unless it is a number or names a diagnostic.

/// Reads those of one call in turn, since a value may come in an argument of its own.
#[derive(Debug, Default)]
pub(super) struct FrontEndOptions {
    is_in_diagnostics: bool,
}

impl FrontEndOptions {
    pub(super) fn may_name_a_file(&mut self, list: &str) -> bool {
        let mut words = list.split([',', ' ']).filter(|word| !word.is_empty());
        words.any(|word| self.may_be_a_file(word.trim_matches(['"', '\''])))
    }

    fn may_be_a_file(&mut self, word: &str) -> bool {
        let value = if word.starts_with('-') {
            self.is_in_diagnostics = word.starts_with("--diag_");
            // A listing and a cross reference have short forms, and a precompiled header has a default name.
            if word.starts_with("-L") || word.starts_with("-X") || word.starts_with("--pch") {
                return true;
            }
            word.split_once('=').map(|(_, value)| value)
        } else {
            Some(word)
        };
        !self.is_in_diagnostics && value.is_some_and(|it| it.parse::<u64>().is_err())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_and_diagnostics_are_no_files() {
        for (lists, expected) in [
            (
                &[
                    "--diag_suppress=177,set_but_not_used",
                    "--display_error_number",
                ][..],
                false,
            ),
            (
                &["--diag_suppress", "set_but_not_used", "--error_limit=5 -O1"],
                false,
            ),
            (&["--diag_suppress=177,--xref=a"], true),
            (&["--list", "a"], true),
            (&["-La"], true),
        ] {
            let mut options = FrontEndOptions::default();
            assert_eq!(
                lists.iter().any(|it| options.may_name_a_file(it)),
                expected,
                "{lists:?}"
            );
        }
    }
}
