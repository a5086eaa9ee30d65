//! Reads what `nvcc --dryrun` prints: shell text, with variables and remarks between the commands.

use std::path::Path;

use crate::pass_through::{Reason, Stop};

/// One line of the dry run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Line {
    /// A program and its arguments.
    Command(String, Vec<String>),
    /// nvcc itself writes the depfile here.
    Dependencies,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct DryRun {
    /// Whether it is that of nvcc.exe.
    pub(crate) is_for_windows: bool,
    /// nvcc's own warnings, and on Windows the name of its source.
    pub(crate) warnings: String,
    /// The variables that nvcc sets for its stages, in order.
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) lines: Vec<Line>,
}

impl DryRun {
    pub(crate) fn read(text: &str) -> Result<Self, Stop> {
        let mut dry_run = Self::default();
        for line in text.lines() {
            let unknown = || Reason::UnknownPlan.of(line);
            let Some(line) = line.strip_prefix("#$ ") else {
                // Anything else, such as the rest of an argument with a line break, is not ours.
                if !line.starts_with("nvcc ") || !dry_run.lines.is_empty() {
                    return Err(unknown());
                }
                dry_run.warnings += &format!("{line}\n");
                continue;
            };
            if !dry_run.take_remark(line) && !line.starts_with("rm ") {
                dry_run
                    .lines
                    .push(dry_run.command(line).ok_or_else(unknown)?);
            }
        }
        Ok(dry_run)
    }

    /// Takes a line that sets a variable or stands for the depfile, and says whether it was one.
    pub(super) fn take_remark(&mut self, line: &str) -> bool {
        match line.split_once('=').filter(|(name, _)| is_name(name)) {
            // nvcc only repeats what the stages inherit, and adds quotes.
            Some(("NV_NVVM_VERSION", _)) => {}
            Some((name, value)) => self.variables.push((name.to_owned(), value.to_owned())),
            None if line.starts_with("-- Filter Dependencies -- > ") => {
                self.lines.push(Line::Dependencies);
            }
            None => return false,
        }
        true
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let set = self.variables.iter().rfind(|(set, _)| set == name);
        set.map(|(_, value)| value.as_str())
    }

    /// Has the commands take the file `new` wherever they take `old`.
    pub(super) fn rename(&mut self, old: &Path, new: &Path) {
        let [old, new] = [old, new].map(|path| path.display().to_string());
        for line in &mut self.lines {
            let Line::Command(_, args) = line else {
                continue;
            };
            for arg in args {
                if let Some(start) = arg
                    .strip_suffix(&old)
                    .filter(|it| it.is_empty() || it.ends_with(",file="))
                {
                    *arg = format!("{start}{new}");
                }
            }
        }
    }

    /// A command, if a shell would do nothing to it but split it and remove quotes.
    /// The one expansion is nvcc's own, in the program's path.
    fn command(&self, line: &str) -> Option<Line> {
        let (program, rest) = match line.strip_prefix("\"$CICC_PATH/cicc\" ") {
            Some(rest) => (Some(format!("{}/cicc", self.variable("CICC_PATH")?)), rest),
            None => (None, line),
        };
        let words = is_literal(rest).then(|| shlex::split(rest))??;
        let mut words = program.into_iter().chain(words);
        Some(Line::Command(words.next()?, words.collect()))
    }
}

fn is_name(text: &str) -> bool {
    let allowed =
        |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-');
    !text.is_empty() && text.chars().all(allowed)
}

fn is_literal(line: &str) -> bool {
    let mut quote = None;
    let mut previous = ' ';
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (_, '$' | '`') => return false,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(character),
            (None, '#' | '~') if previous.is_whitespace() => return false,
            (None, _) if "|&;<>()*?[{".contains(character) => return false,
            (None, _) => {}
        }
        previous = character;
    }
    true
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn command(words: &[&str]) -> Line {
        Line::Command(
            words[0].into(),
            words[1..].iter().map(|word| (*word).into()).collect(),
        )
    }

    #[test]
    fn tells_commands_from_everything_else() {
        let dry_run = DryRun::read(
            "nvcc warning : old\n#$ CICC_PATH=/a b\n#$ \"/usr/bin\"/g++ -D \"X=\\\"\\$;\" k.cu \n\
             #$ -- Filter Dependencies -- > k.d\n#$ \"$CICC_PATH/cicc\" -ftz=0\n#$ rm k.fatbin\n",
        )
        .unwrap();
        assert_eq!(dry_run.warnings, "nvcc warning : old\n");
        let expected = [
            command(&["/usr/bin/g++", "-D", "X=\"$;", "k.cu"]),
            Line::Dependencies,
            command(&["/a b/cicc", "-ftz=0"]),
        ];
        assert_eq!(dry_run.lines, expected);
    }

    #[test]
    fn refuses_whatever_a_shell_would_act_on() {
        for line in [
            "#$ gcc \"-DH=$HOME\"",
            "#$ gcc k > log",
            "#$ gcc *.c",
            "#$ gcc \"",
            "stray",
        ] {
            assert_eq!(
                DryRun::read(line).unwrap_err().reason(),
                Reason::UnknownPlan,
                "{line}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(400))]

        #[test]
        fn an_accepted_line_has_the_words_that_a_shell_gives(text in "[aab=,é\"\"''\\\\$#~*;  ]{0,12}") {
            if let Ok(dry_run) = DryRun::read(&format!("#$ tool {text}")) {
                let script = format!("printf '%s\\0' tool {text}");
                let shell = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
                let printed = String::from_utf8(shell.stdout).unwrap();
                let words: Vec<_> = printed.split_terminator('\0').collect();
                prop_assert_eq!(dry_run.lines, [command(&words)]);
            }
        }
    }
}
