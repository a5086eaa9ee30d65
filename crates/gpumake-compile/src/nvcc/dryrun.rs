//! Reads what `nvcc --dryrun` prints: shell text, with variables and remarks between the commands.

use crate::{Reason, Stop};

/// One line of the plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Line {
    Command(Vec<String>),
    /// nvcc itself writes the depfile here.
    Dependencies,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Listing {
    /// nvcc's own warnings, which it prints before any stage runs.
    pub(crate) warnings: String,
    /// The variables that nvcc sets for its stages, in order.
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) lines: Vec<Line>,
}

impl Listing {
    pub(crate) fn read(text: &str) -> Result<Self, Stop> {
        let mut listing = Self::default();
        for line in text.lines() {
            let unknown = || Reason::UnknownPlan.of(line);
            let Some(line) = line.strip_prefix("#$ ") else {
                // Anything else, such as the rest of an argument with a line break, is not ours.
                if !line.starts_with("nvcc ") || !listing.lines.is_empty() {
                    return Err(unknown());
                }
                listing.warnings += &format!("{line}\n");
                continue;
            };
            if line.starts_with("NV_NVVM_VERSION=") {
                // nvcc only repeats what the stages inherit, and adds quotes.
                continue;
            }
            if let Some((name, value)) = line.split_once('=').filter(|(name, _)| is_name(name)) {
                listing.variables.push((name.to_owned(), value.to_owned()));
            } else if line.starts_with("-- Filter Dependencies -- > ") {
                listing.lines.push(Line::Dependencies);
            } else if !line.starts_with("rm ") {
                let words = listing.split(line).ok_or_else(unknown)?;
                listing.lines.push(Line::Command(words));
            }
        }
        Ok(listing)
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let set = self.variables.iter().rfind(|(set, _)| set == name);
        set.map(|(_, value)| value.as_str())
    }

    /// The words of a command, if a shell would do nothing to it but split it and remove quotes.
    /// The one expansion is nvcc's own, in the program's path.
    fn split(&self, line: &str) -> Option<Vec<String>> {
        let (program, rest) = match line.strip_prefix("\"$CICC_PATH/cicc\" ") {
            Some(rest) => (Some(format!("{}/cicc", self.variable("CICC_PATH")?)), rest),
            None => (None, line),
        };
        let words = is_literal(rest).then(|| shlex::split(rest))??;
        let words: Vec<_> = program.into_iter().chain(words).collect();
        (!words.is_empty()).then_some(words)
    }
}

fn is_name(text: &str) -> bool {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    !text.is_empty() && text.chars().all(allowed)
}

fn is_literal(line: &str) -> bool {
    let mut quote = None;
    let mut previous = ' ';
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(letters.next()),
            (_, '$' | '`') => return false,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(letter),
            (None, '#' | '~') if previous.is_whitespace() => return false,
            (None, _) if "|&;<>()*?[{".contains(letter) => return false,
            (None, _) => {}
        }
        previous = letter;
    }
    true
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn command(words: &[&str]) -> Line {
        Line::Command(words.iter().map(|word| (*word).to_owned()).collect())
    }

    #[test]
    fn tells_commands_from_everything_else() {
        let listing = Listing::read(
            "nvcc warning : old\n#$ CICC_PATH=/a b\n#$ \"/usr/bin\"/g++ -D \"X=\\\"\\$;\" k.cu \n\
             #$ -- Filter Dependencies -- > k.d\n#$ \"$CICC_PATH/cicc\" -ftz=0\n#$ rm k.fatbin\n",
        )
        .unwrap();
        assert_eq!(listing.warnings, "nvcc warning : old\n");
        let expected = [
            command(&["/usr/bin/g++", "-D", "X=\"$;", "k.cu"]),
            Line::Dependencies,
            command(&["/a b/cicc", "-ftz=0"]),
        ];
        assert_eq!(listing.lines, expected);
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
                Listing::read(line).unwrap_err().reason(),
                Reason::UnknownPlan,
                "{line}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(400))]

        #[test]
        fn an_accepted_line_has_the_words_that_a_shell_gives(text in "[aab=,é\"\"''\\\\$#~*;  ]{0,12}") {
            if let Ok(listing) = Listing::read(&format!("#$ tool {text}")) {
                let script = format!("printf '%s\\0' tool {text}");
                let shell = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
                let printed = String::from_utf8(shell.stdout).unwrap();
                let words: Vec<_> = printed.split_terminator('\0').collect();
                prop_assert_eq!(listing.lines, [command(&words)]);
            }
        }
    }
}
